/* Shapley values by input column, from the model's outputs alone, so for members of any kind.
 *
 * From a background row, a walk takes on the explained row's inputs one by one, and each is
 * credited with the change that it makes. A second walk takes the reverse order, and the two
 * together are exact wherever no more than two inputs interact (antithetic sampling). The model is
 * a mean of folds, so each pair of walks needs to run only one. */
#pragma once

#include "adanet/base/system/pool.h"
#include "ensemble/model/model.h"

enum { MAX_WALKS = 4096 };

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
