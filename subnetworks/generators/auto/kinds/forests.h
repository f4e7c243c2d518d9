/* The spec of a forest's design. */
#pragma once

#include "subnetworks/generators/auto/design.h"

/* For all of a model's forests. It keeps the file small, and its C export quick to compile. */
#define MOST_FOREST_BYTES 28e6

/* Cuts it down to the work and the model's room, or proposes nothing if those are too small.
 * Returns the work of growing every tree. */
double forest_propose(const struct situation *situation, struct idea idea, const char *name,
                      double most_flops);
