/* The loop of every rank but the first. It writes no file, and never runs the generator. */
#pragma once

#include "search/placement/placement.h"

/* Does what rank 0's messages say. Ends with ADANET_CANCELLED when rank 0 dismisses it. */
adanet_status worker_serve(const struct problem *problem, struct placement *placement,
                           adanet_error *err);
