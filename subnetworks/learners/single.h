/* A learner on one device. Learners that train together move into one group, whose memory holds
 * them at even strides, as a batched product needs. */
#pragma once

#include "subnetworks/learners/kind.h"

adanet_status single_new(const struct plan *plan, struct device *device, const struct feed *feed,
                         uint64_t key, struct learner **out, adanet_error *err);

/* These two take only what single_new() made. */
const struct plan_binding *single_binding(const struct learner *learner);
adanet_status single_train_group(struct learner *const *learners,
                                 const struct training_slice *slices, int count, adanet_error *err);
