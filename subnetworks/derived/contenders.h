/* The formulas that a screen tests. */
#pragma once

#include "subnetworks/derived/sketches.h"

struct contender {
    struct formula formula;
    double evidence, first_evidence;
    int place; /* from 1, in the order of selection; 0 if it was not selected */
};

struct contender_list {
    struct contender *items;
    size_t count;
};

/* A lack of memory shows in the arena. */

/* Each column as it stands, and whether it is present if it may be missing. */
struct contender_list contenders_of_columns(const struct derived *derived, struct arena *arena);

enum { MOST_PAIRED_COLUMNS = 128 };

/* About `most` formulas of pairs of those columns, which come with the most telling first. */
struct contender_list contenders_of_pairs(const struct fold_data *data, struct row_list sample,
                                          struct contender_list columns, size_t most,
                                          struct arena *arena);
