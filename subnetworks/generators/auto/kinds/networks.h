/* The spec of a network's design. */
#pragma once

#include "subnetworks/generators/auto/design.h"

/* What one network may take. */
struct room {
    double flops, bytes;
};

/* Cuts it down to the room. Returns the work proposed. */
double network_propose(const struct situation *situation, struct idea idea, const char *name,
                       struct room room);
