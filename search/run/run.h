/* The run's directory: its database, its model and its checkpoint. */
#pragma once

#include <limits.h>

#include "results/store/records.h"
#include "results/store/store.h"

struct run {
    const char *directory;
    char model_path[PATH_MAX], checkpoint_path[PATH_MAX];
    struct store *store;
    cJSON *facts;           /* what the database records of this search */
    uint64_t identity;      /* a hash of its data and settings */
    double last_checkpoint; /* on clock_seconds(); at first, when training started */
};

/* Commits each value of the object as a fact. */
adanet_status run_write_facts(struct run *run, const cJSON *facts, adanet_error *err);

/* The same, together with a struct out_of_fold unless those bytes are empty. */
adanet_status run_write_ending(struct run *run, const cJSON *facts, const struct buffer *held_out,
                               adanet_error *err);

/* Replaces the model. A search that overwrites another changes nothing of that one until it gets
 * here, and then commits what it has recorded together with the model. */
adanet_status run_write_model(struct run *run, const struct buffer *model, adanet_error *err);

void run_close(struct run *run);
