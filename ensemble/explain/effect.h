/* A column's effect, or partial dependence: the mean prediction when every row is given one value
 * of it, for each of some values. */
#pragma once

#include "ensemble/explain/importance.h"
#include "ensemble/model/predict.h"

/* Over the rows of a table. Adds to `list` an object for each value, with the means. */
adanet_status effect_of_table(const struct predict_request *request, const char *column,
                              cJSON *list, adanet_error *err);

/* Over the model's background. Adds "effects" to `object`, for the first of the columns that
 * importance_describe() has ranked, as far as the halt allows. */
adanet_status effects_describe(const struct model *model, const struct importance *importance,
                               struct halt *halt, cJSON *object, adanet_error *err);
