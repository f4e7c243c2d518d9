/* A weighted ensemble of members. */
#pragma once

#include "ensemble/member.h"

/* Holds a reference to each member, and owns the list and the mixture. Zeroed is empty. */
struct ensemble {
    struct member **members; /* one per term of the mixture */
    int count;
    struct mixture *mixture;
};

/* An ensemble of these members, with all weights zero. */
adanet_status ensemble_new(const struct objective *objective, enum mixture_type type,
                           struct member *const *members, int count, struct ensemble *out,
                           adanet_error *err);

/* A copy with the members for which `kept` is true; NULL keeps all. */
adanet_status ensemble_select(const struct ensemble *ensemble, const bool *kept,
                              struct ensemble *out, adanet_error *err);
void ensemble_free(struct ensemble *ensemble);

/* The members and all that they read, each once and after what it reads. Release the list with
 * free(); it holds no references. */
adanet_status ensemble_closure(const struct ensemble *ensemble, struct member ***out, int *count,
                               adanet_error *err);

/* The parameters of that closure, and its work in predicting one row with one fold, and with all.
 */
struct ensemble_size {
    int64_t parameters;
    double fold_flops, predict_flops;
};
adanet_status ensemble_measure(const struct ensemble *ensemble, struct ensemble_size *out,
                               adanet_error *err);
