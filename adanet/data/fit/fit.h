/* From a surveyed table to its encoder and its description. */
#pragma once

#include "adanet/data/fit/schema.h"

/* Settles each target's task and labels, and tells the observer. Texts go in `arena`. */
adanet_status fit_targets(const struct survey *survey, bool prefer_regression, struct arena *arena,
                          struct target **out, adanet_error *err);

/* Fits an encoder, or takes the request's if that suits the table. The caller frees it,
 * even after a failure. */
adanet_status fit_encoder(const struct survey *survey, const struct dataset_request *request,
                          struct encoder **out, adanet_error *err);

/* Pools the levels whose rows all have one owner with those seen once, in the encoder and in the
 * rows. `owners` has a number for each training row. */
adanet_status pool_owned_levels(struct dataset *dataset, const uint32_t *owners, adanet_error *err);

/* What adanet_table_inspect() gives. */
adanet_status describe_table(const struct survey *survey, const struct target *targets, cJSON **out,
                             adanet_error *err);

/* Warns of inputs that give a target away. */
adanet_status audit_rows(const struct dataset *dataset, const adanet_observer *observer,
                         adanet_error *err);

/* Takes out of the encoder the knots and centres that only one of the dataset's groups has, whose
 * rows were counted as many when it was fitted. There may be no other rows than the training ones.
 */
adanet_status blur_owned_numbers(struct dataset *dataset, adanet_error *err);
