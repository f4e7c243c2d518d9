/* How much evidence a table holds. Rows of one group that share their target say little
 * more than one of them would, and so do light rows beside heavy ones. */
#pragma once

#include "adanet/data/dataset.h"

/* A row's first target as something that has a mean: classes are put in two camps. May be NaN. */
double target_as_number(const struct dataset *dataset, size_t row);

/* Kish's count: how many training rows of equal weight would say as much. */
double count_effective_rows(const struct dataset *dataset);

/* The number of independent rows that would fix the first target's mean as well as the training
 * rows do: the effective rows, or as few as one per group. */
adanet_status count_independent_rows(const struct dataset *dataset, double *out, adanet_error *err);
