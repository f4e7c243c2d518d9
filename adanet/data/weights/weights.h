/* Row weights. Only their ratios count, and a row of weight 0 is absent. */
#pragma once

#include "adanet/data/encode/encode.h"

/* Takes the rows of weight 0 out of the reader's block, and counts them. */
size_t weights_drop_zeros(struct reader *reader, int position,
                          const struct conventions *conventions);

/* The weight of a row of the block, as the file gives it; 1 if it lacks the column. */
adanet_status weights_read(const struct binding *binding, int column, size_t row, double *out,
                           adanet_error *err);

/* Scales positive weights to a mean of 1, which is what losses, penalties and rates assume. */
void weights_normalize(const double *weights, size_t count, float *out);

/* Centres and scales the encoded regression targets afresh, by their weighted mean and deviation,
 * where frames or light rows have put those far off. Penalties and rates assume a deviation near 1.
 * Counts keep their zero, and get the unit in which their variance is their mean. */
void weights_standardize_targets(struct encoder *encoder, struct rows *rows, bool are_counts);

/* Leaves them unscaled, for a run of format 1, whose recorded losses are on that scale. */
void weights_copy(const double *weights, size_t count, float *out);
