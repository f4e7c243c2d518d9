/* What an iteration leaves for the next, as the JSON that the database keeps. A search that goes on
 * and one that resumes both take their progress from there, so they cannot differ. */
#pragma once

#include "search/iteration.h"
#include "search/run/run.h"

struct state {
    /* The winner, which is all that a replay needs. */
    const char *winner, *ensembler_label;
    const struct ensembler *ensembler; /* the config's of that label */
    enum strategy strategy;
    const cJSON *ensemble;
    const cJSON *specs; /* of its new members */
    double loss, penalty, metric;

    struct totals totals;      /* but for `iterations`; -1 in a last resort, which has none */
    const char *finished;      /* why the generator did, or NULL */
    struct text_list networks; /* the names of all the members that the winner needs */
    const cJSON *reports;
    double rows; /* only in a replay: how many the specs' lengths were chosen for */
};

/* The state after an iteration that has its winner. */
adanet_status state_after(const struct iteration *iteration, cJSON **out, adanet_error *err);

/* Just the winner's part. The tree may not be whole. */
cJSON *state_of_winner(const struct candidate *winner, int iteration);

/* `out` points into `json` and `arena`. A state that is damaged, or does not fit the config, is
 * ADANET_ERR_DATA. */
adanet_status state_read(const struct config *config, const cJSON *json, struct arena *arena,
                         struct state *out, adanet_error *err);

/* Adds the iteration to `progress`, given the state after it. */
adanet_status state_adopt(struct progress *progress, struct iteration *iteration, const cJSON *json,
                          adanet_error *err);

/* Likewise for a list of stored states. The leader's members come from the database. */
adanet_status state_restore(struct progress *progress, const struct problem *problem,
                            const struct run *run, const cJSON *states, adanet_error *err);
