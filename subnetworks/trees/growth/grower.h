/* Chooses the splits of one tree at a time. Idle threads take whole groups of columns, never parts
 * of a sum, so they change no bit. */
#pragma once

#include "subnetworks/trees/growth/histogram.h"

/* More outputs than this are summed, with random signs, into as many sketches to score splits. */
enum { MAX_SKETCHES = 4 };

static inline int forest_sketch_count(const struct forest *forest)
{
    return MIN(forest->outputs, MAX_SKETCHES);
}

/* What a tree is grown on. A typical row's gradient and curvature are both about 1 in size. */
struct tree_sample {
    struct row_list rows;              /* rising; growing reorders them */
    const struct gradient_pair *pairs; /* for each sketch, for each row of the table */
    float l2, noise;
    uint64_t key;
};

struct grower;

/* NULL means no memory. The arguments must outlive it. */
struct grower *grower_new(const struct forest *forest, const struct bin_table *bins,
                          size_t row_count, struct pool *pool, struct arena *arena);
double grower_bytes(const struct forest *forest);

/* The share of the groups that one tree sees. */
double grower_group_share(const struct forest *forest, int group_count);

/* `splits` must hold zeros. */
void grower_grow(struct grower *grower, const struct tree_sample *sample, float *splits);

/* Writes the leaf of each row of the table, in a tree that it has grown. */
void grower_route(struct grower *grower, const float *splits, uint16_t *leaves);
