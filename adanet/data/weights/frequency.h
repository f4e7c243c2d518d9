/* Frequency tables: few possible rows, each listed with a weight. They state rates, where other
 * tables sample them, so a row that a fold held out would be a fact that its network never learns.
 * Such a table is written out instead, and every fold gets its share of every row. */
#pragma once

#include "adanet/data/dataset.h"
#include "adanet/data/survey/survey.h"

enum tabulation {
    NOT_TABULATED,
    TABULATED_RATES, /* behind each cell are cases enough for its rates to count as exact */
    TABULATED_CASES, /* the weights show a small sample, which is written out as it was */
};

/* Each row of rates is written out a multiple of this often, which the usual numbers of folds
 * divide. */
enum { FREQUENCY_COPIES = 40 };

/* Takes a pass over a small table with weights, whose columns have been typed. */
adanet_status frequency_recognize(struct survey *survey, enum tabulation *out, adanet_error *err);

/* Writes the training rows out, each one's copies together. There may be no other rows yet. */
adanet_status frequency_write_out(const struct survey *survey, enum tabulation tabulation,
                                  struct dataset *dataset, adanet_error *err);
