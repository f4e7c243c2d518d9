/* What a generator proposes, and the host table's functions for writing it. */
#pragma once

#include "adanet/base/fields.h"
#include "adanet/plugin.h"
#include "results/store/records.h"

struct proposal {
    cJSON *spec;
    struct text_list prune; /* the names of members that its candidates leave out */
};

/* Owns all that it points to. Zeroed is empty. */
struct proposals {
    struct proposal *items; /* with distinct, valid names */
    int count;
    size_t capacity;
    const char *finish_reason;
    struct summary_record *summaries;
    size_t summary_count;
    struct arena arena; /* holds text and pixels */
};

/* Takes over the proposal. False if memory ran out, here or in making its spec. */
bool proposals_add(struct proposals *proposals, struct proposal proposal);
void proposals_free(struct proposals *proposals);

/* Enters the functions in the table. */
void proposals_serve(adanet_host *host);

/* Moves what was proposed through the table to the call's output, and releases the rest. */
void proposals_collect(const adanet_host *host);
