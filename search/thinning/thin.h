/* Thinning: a model leaves out the folds and members that it would hardly miss, and so predicts
 * faster. */
#pragma once

#include "search/progress.h"

/* A copy of the leader's ensemble, with as few folds as the config's `thinning` and
 * `predict_microseconds` call for, and weights to suit. It is empty where every fold must stay, or
 * the deadline comes first. `logits` are the leader's on `sample`. Free `out` whatever the result.
 */
adanet_status leader_thin(const struct problem *problem, const struct leader *leader,
                          const struct sample *sample, const float *logits, double deadline,
                          struct ensemble *out, adanet_error *err);
