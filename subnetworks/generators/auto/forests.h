/* The forests of the first two iterations. */
#pragma once

#include "subnetworks/generators/auto/design.h"

void forests_propose(const struct situation *situation);

/* Boosted trees that also read derived columns, for which there must be an ensemble. */
void forests_propose_derived(const struct situation *situation);
