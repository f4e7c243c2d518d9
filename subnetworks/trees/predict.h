/* What a forest predicts. A row's leaves are added in the order of the trees, so its prediction is
 * the same in any batch. */
#pragma once

#include "subnetworks/trees/forest.h"

/* Any number of threads may share one. */
struct forest_predictor;

/* Checks the parameters, which must outlive the predictor and stay as they are. */
adanet_status forest_predictor_new(const struct forest *forest, const float *parameters,
                                   struct forest_predictor **out, adanet_error *err);
void forest_predictor_free(struct forest_predictor *predictor);

/* One thread's, for any forests. It starts as zeros, and `words` is released with free(). */
struct forest_scratch {
    float *words;
    size_t capacity;
};

/* `rows.items` picks the rows, or is NULL for the first `rows.count`. False means no memory. */
bool forest_predict(struct forest_predictor *predictor, const struct rows *table,
                    struct row_list rows, struct forest_scratch *scratch, float *out);
