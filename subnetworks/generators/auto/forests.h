/* The forests of the first iteration. */
#pragma once

#include "subnetworks/generators/auto/design.h"

void forests_propose(const struct situation *situation);
