/* The leader's predictions of the rows that it was trained on, each by networks that were not. */
#pragma once

#include "search/progress.h"

/* Gives a predictor's outputs for each of the table's rows; release them with free(). A row that is
 * not in the held-out sample has NaN. The table must be one of columns. */
adanet_status out_of_fold_outputs(const struct problem *problem, const struct leader *leader,
                                  size_t table_rows, double **out, adanet_error *err);
