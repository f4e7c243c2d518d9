/* Levels and numbers that are one group's, or one row's and its copies'. They name their owner, and
 * no other row has them, so they are as good as seen once. */
#pragma once

#include "adanet/data/dataset.h"

/* Pools such levels with those seen once, in the encoder and in the rows. `owners` has a number for
 * each training row; if it is NULL, each row is its own. */
adanet_status pool_owned_levels(struct dataset *dataset, const uint32_t *owners, adanet_error *err);

/* Takes out of the encoder the knots and centres that only one of the dataset's groups has, whose
 * rows were counted as many when it was fitted. The dataset may hold only training rows. */
adanet_status blur_owned_numbers(struct dataset *dataset, adanet_error *err);
