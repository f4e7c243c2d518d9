/* What a finished run keeps so that it can be compared with others. */
#pragma once

#include "ensemble/model/model.h"
#include "search/problem.h"

/* Fills `object` with "rows", a text that is equal where runs' scores compare; the lists of
 * slices_score_all(); and "predict_seconds" for one row, unless the deadline has passed. */
adanet_status yardsticks_measure(const struct problem *problem, const struct model *model,
                                 const struct sample *sample, const float *logits, double deadline,
                                 cJSON *object, adanet_error *err);
