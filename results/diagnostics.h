/* What the report shows of a model's fit, worked out while the data is at hand. */
#pragma once

#include "adanet/data/folds.h"
#include "ensemble/model/model.h"

/* Rows that one fold of the model has not trained on, or with ALL_FOLDS,
 * rows for the whole model. */
struct diagnostic_rows {
    int fold;
    struct row_list rows;
};

struct diagnostics_request {
    const struct model *model;
    const struct rows *rows;
    const struct diagnostic_rows *parts;
    int part_count;
    const float *logits;  /* the model's for the parts' rows, one part after another */
    struct labels labels; /* in that same order */
    double max_flops;     /* for permutation importance, which samples rows and columns to fit */
    double deadline;      /* on clock_seconds(), or infinity; importance is left out if it passes */
    struct pool *pool;
};

/* Per target a confusion matrix, ROC and calibration curves, or residuals; and the importance of
 * each column. Its size is bounded, and it holds no input values. */
adanet_status diagnostics_compute(const struct diagnostics_request *request, cJSON **out,
                                  adanet_error *err);
