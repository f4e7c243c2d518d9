/* A learner that grows a forest, a tree a step. It takes no batches, no taps and no device. */
#pragma once

#include "subnetworks/learners/learner.h"
#include "subnetworks/trees/tree_learner.h"

/* Copies `parameters`, and goes on after their first `trees` trees. */
adanet_status learner_of_trees(const struct plan *plan, const struct tree_data *data,
                               const float *parameters, int trees, struct learner **out,
                               adanet_error *err);
