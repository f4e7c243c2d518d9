/* Where best to cut a tree's newest leaves. */
#pragma once

#include "subnetworks/trees/growth/state.h"

/* Looks through every group of columns, for the grower's `siblings`. */
void cuts_search(struct grower *grower);

/* What that found for the small leaf (0) or the large one (1); or for a whole level (0). */
struct tree_cut cuts_best(const struct grower *grower, int side);
