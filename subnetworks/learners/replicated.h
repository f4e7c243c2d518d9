/* A learner with a copy on each device of each rank. Each copy finds the gradient of its share of a
 * batch, and all take the same step by the sum. */
#pragma once

#include "subnetworks/learners/kind.h"

adanet_status replicated_new(const struct plan *plan, const struct spread *spread,
                             const struct feed *feed, uint64_t key, struct learner **out,
                             adanet_error *err);
