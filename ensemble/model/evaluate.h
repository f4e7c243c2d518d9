/* A model's metrics on a table. */
#pragma once

#include "adanet/data/dataset.h"
#include "adanet/data/scan.h"
#include "ensemble/model/model.h"

/* Adds to `object` what adanet_model_evaluate() gives. If the request keeps a column, each of its
 * values is also scored apart. With `trained_on`, which may be NULL, a table that is mostly its
 * training rows is refused. */
adanet_status model_evaluate(const struct model *model, struct scan_request request,
                             const struct dataset *trained_on, struct pool *pool, cJSON *object,
                             adanet_error *err);
