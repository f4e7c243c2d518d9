/* How a design that worked is changed into the next one to try. */
#pragma once

#include "subnetworks/generators/auto/design.h"

/* For each idea, picks a member of the ensemble by its weight, and a kind of change by how well it
 * suits that member's training and by what it has gained for its cost so far. */
void moves_choose(const struct situation *situation, struct idea *ideas, int count);
