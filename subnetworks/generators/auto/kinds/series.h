/* What the auto generator proposes for windows of series. */
#pragma once

#include "subnetworks/generators/auto/design.h"

/* `count` is the most proposals after the first iteration. */
void series_propose(const struct situation *situation, bool with_trees, int count);
