/* Ordered target statistics, which turn a category of many levels into numbers. A training row gets
 * the statistic of the owners before it in a random order, so that it never sees its own target.
 * All other rows get that of every training row. */
#pragma once

#include "subnetworks/trees/tree_learner.h"

/* Fills the forest's "statistics" from the derivatives before the first tree, and adds their
 * columns to `bins`. A lack of memory shows in the arena. */
void statistics_fit(const struct tree_data *data, struct derivatives first, float *parameters,
                    struct bin_table *bins, struct arena *arena);
