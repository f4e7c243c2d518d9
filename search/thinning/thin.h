/* Thinning: a model leaves out the folds and members that it would hardly miss, and so predicts
 * faster. */
#pragma once

#include "search/progress.h"

/* A copy of the leader's ensemble that has lost folds until it takes the config's
 * `predict_microseconds`, or as many as its `thinning` allows. It is empty where every fold must
 * stay, or the deadline comes first. `logits` are the leader's on `sample`. Free `out` whatever the
 * result.
 */
adanet_status leader_thin(const struct problem *problem, const struct leader *leader,
                          const struct sample *sample, const float *logits, double deadline,
                          struct ensemble *out, adanet_error *err);
