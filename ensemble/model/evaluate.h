/* A model's metrics on a table. */
#pragma once

#include "adanet/data/dataset.h"
#include "ensemble/model/model.h"

/* Adds to `object` what adanet_model_evaluate() gives. `reading` is as for struct scan_request.
 * With `trained_on`, which may be NULL, a table that is mostly its training rows is refused. */
adanet_status model_evaluate(const struct model *model, const adanet_table *table,
                             const cJSON *reading, bool strict, const struct dataset *trained_on,
                             struct pool *pool, const adanet_observer *observer, cJSON *object,
                             adanet_error *err);
