/* A learner whose layers lie on several devices, which take their turns in each step. */
#pragma once

#include "subnetworks/learners/kind.h"

adanet_status layer_split_new(const struct plan *plan, const struct spread *spread,
                              const struct feed *feed, uint64_t key, struct learner **out,
                              adanet_error *err);
