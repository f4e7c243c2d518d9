/* The spec of a forest's design. */
#pragma once

#include "subnetworks/generators/auto/design.h"

/* Cuts it down to the work and the model's room, or proposes nothing if those are too small.
 * Returns the work of growing every tree. */
double forest_propose(const struct situation *situation, struct idea idea, const char *name,
                      double most_flops);
