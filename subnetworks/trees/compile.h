/* A trained forest, laid out for predict.c to pass blocks of rows through it. */
#pragma once

#include "subnetworks/trees/forest.h"

enum { MOST_RUNGS = 255, SPLITS_AHEAD = 24 };

/* Thresholds that the trees hold one column to. A value's rank is the number of rungs below it. The
 * ladders take a block's answers in turn: one for each rank from 0 to `rung_count`. */
struct ladder {
    int column, rung_count;
    const float
        *rungs; /* as a binary search meets them: 2^r in its round r, padded with infinity */
};

/* Leaves are numbered from left to right. A leaf-wise split lies above those from `first` to
 * `last`, and `right` is the first on its right. */
struct compiled_split {
    uint32_t answer;
    uint16_t first, right, last;
};

struct compiled_tree {
    const struct compiled_split *splits; /* parents first */
    const float *leaves;
    int split_count, leaf_count;
};

/* MOST_LOOKUP_ENTRIES floats may be read from any rung or leaf, and SPLITS_AHEAD past any split. */
struct compiled_forest {
    struct arena arena;
    struct ladder *ladders;
    struct compiled_tree *trees;
    int ladder_count, tree_count;
    size_t answer_count;
    bool has_short_leaves; /* all are bfloat16 */
};

/* The bits of a positive number. */
static inline int digit_count(int number)
{
    return 32 - __builtin_clz((unsigned)number);
}

/* The parameters must have passed forest_check(). NULL means no memory. */
struct compiled_forest *forest_compile(const struct forest *forest, const float *parameters);
void compiled_forest_free(struct compiled_forest *compiled);
OWNABLE(compiled_forest_free)
