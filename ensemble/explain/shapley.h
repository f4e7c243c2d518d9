/* Shapley values by input column, from the model's outputs alone, so for members of any kind.
 *
 * From each background row, a walk takes on the explained row's inputs one by one, and then gives
 * them up in the same order. Each input is credited with the changes that its steps make. These add
 * up to the whole difference, and out and back they are exact wherever no more than two inputs
 * interact (antithetic sampling; Mitchell, Cooper, Frank and Holmes, 2022). */
#pragma once

#include "adanet/base/system/pool.h"
#include "ensemble/model/model.h"

enum { MAX_WALKS = 1024 };

struct shapley_request {
    const struct model *model;
    int target;
    int walks; /* or 0 for as many as suit the model's cost */
    struct pool *pool;
    struct halt *halt;
};

struct shapley;

/* What the request points to must outlive it. */
adanet_status shapley_new(const struct shapley_request *request, struct shapley **out,
                          adanet_error *err);
void shapley_free(struct shapley *shapley);
OWNABLE(shapley_free)

/* For each row, writes the base and then a value for each input. They sum to the prediction, or to
 * the logit of the positive or the predicted label. No row's values depend on another row. */
adanet_status shapley_explain(struct shapley *shapley, const struct rows *rows, double *out,
                              adanet_error *err);
