/* A model's metrics on a table. */
#pragma once

#include "ensemble/model/model.h"

/* Adds to `object` what adanet_model_evaluate() gives. `reading` is as for struct scan_request. */
adanet_status model_evaluate(const struct model *model, const adanet_table *table,
                             const cJSON *reading, bool strict, struct pool *pool,
                             const adanet_observer *observer, cJSON *object, adanet_error *err);
