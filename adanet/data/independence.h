/* How much evidence a table holds. Rows of one group that share their target say little more than
 * one of them would. */
#pragma once

#include "adanet/data/dataset.h"

/* The number of independent rows that would fix the first target's mean as well as the training
 * rows do: all of them without groups, and one per group if a group's targets are all alike. */
adanet_status count_independent_rows(const struct dataset *dataset, double *out, adanet_error *err);
