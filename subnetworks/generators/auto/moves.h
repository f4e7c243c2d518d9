/* How a design that worked is changed into the next one to try. */
#pragma once

#include "subnetworks/generators/auto/design.h"

/* Picks a member of the ensemble by its weight, and a kind of change by how well it suits that
 * member's training and by what it has gained for its cost so far. */
struct idea moves_next(const struct situation *situation);
