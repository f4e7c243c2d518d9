/* The inside of a grower, which grower.c and cuts.c share. */
#pragma once

#include "subnetworks/trees/growth/grower.h"

enum {
    NONE = -1,
    NOISE_STARTS = 2048,     /* of the windows onto the table of normal numbers */
    WORK_TO_SHARE = 1 << 14, /* rows times groups */
};

struct tree_cut {
    int group, lane, bin; /* NONE in `group` for no cut */
    bool is_sampled;      /* a column outside the sample serves only if none within it can */
    float merit;          /* with noise */
    float gain;
};

struct leaf {
    struct row_list rows;
    int depth;
    int slot;    /* of its histograms */
    float *link; /* leaf-wise: its parent's entry for it */
    struct tree_cut best;
};

/* The two leaves that a split made, by size. The root is a `small` without a `large`. */
struct siblings {
    int small, large;
};

struct column_place {
    int group, lane;
};

struct grower {
    const struct forest *forest;
    const struct bin_table *bins;
    struct pool *pool;
    size_t row_count;
    int sketch_count;
    bool is_monotone;
    struct column_place *places; /* per column of the forest */
    float *normals;
    uint32_t *spare_rows, *routed_rows;
    struct gradient_pair *gathered;
    struct row_list *split_rows; /* while routing */

    /* The tree in hand. */
    const struct tree_sample *sample;
    uint32_t *groups;
    int group_count;
    double lane_share;
    struct bin_sums *histograms, **group_histograms;
    struct leaf *leaves;
    int leaf_count;
    int *heap, heap_size; /* of the leaves that can split, the greatest gain first */

    /* The search in hand. */
    struct siblings *siblings;
    int sibling_count;
    uint64_t key;
    struct tree_cut level_cut; /* of a symmetric tree */
    struct tree_cut (
        *cuts)[2]; /* per group: for the small and the large leaf, or one for all leaves */
};

static inline bool can_split(const struct grower *grower, int leaf)
{
    const struct forest_settings *settings = &grower->forest->settings;
    return leaf != NONE && grower->leaves[leaf].depth < settings->depth &&
           grower->leaves[leaf].rows.count >= 2 * (size_t)settings->min_rows;
}

/* NULL unless the work is worth sharing, and there is a thread to share it with. */
static inline struct pool *helpers(const struct grower *grower, size_t work)
{
    return work >= WORK_TO_SHARE && pool_has_idle(grower->pool) ? grower->pool : NULL;
}
