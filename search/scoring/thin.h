/* Thinning: a model leaves out the folds that it would hardly miss, and so predicts faster. */
#pragma once

#include "search/scoring/score.h"

/* A copy of the ensemble whose members keep as few folds as the config's `thinning` allows. It is
 * empty where every fold must stay, or the deadline comes first. `logits` are the ensemble's on
 * `sample`. Free `out` whatever the result. */
adanet_status ensemble_thin(const struct problem *problem, const struct ensemble *ensemble,
                            const struct sample *sample, const float *logits, double deadline,
                            struct ensemble *out, adanet_error *err);
