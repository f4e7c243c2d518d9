/* Keeping each tree monotone in the numbers that have a direction. Splits are scored with that in
 * mind, and the leaves are then pooled until it holds exactly. */
#pragma once

#include "subnetworks/trees/growth/histogram.h"

bool forest_is_monotone(const struct forest *forest);

/* After histogram_score(), takes back the gain of each cut whose sides would go the wrong way. */
void monotone_rescore(const struct forest *forest, const struct bin_group *group,
                      const struct bin_sums *histogram, int bin_count, float l2,
                      float (*scores)[BIN_LANES]);

struct leaf_pools;

/* A lack of memory shows in the arena. */
struct leaf_pools *leaf_pools_new(const struct forest *forest, struct arena *arena);

/* Takes one output of a leaf, and how firmly it is known. Every leaf must be given. */
void leaf_pools_set(struct leaf_pools *pools, int leaf, float value, double weight);

/* Where neighbouring leaves are in the wrong order, they take their weighted mean. Writes that one
 * output of each leaf, a whole leaf apart. */
void leaf_pools_settle(struct leaf_pools *pools, const float *splits, float *values);
