/* What the report shows of a model's fit, worked out while the data is at hand. */
#pragma once

#include "ensemble/model/model.h"

struct diagnostics_request {
    const struct model *model;
    const float *logits; /* the model's, for the labels' rows */
    struct labels labels;
};

/* Per target a confusion matrix, ROC, gains and calibration curves, or residuals. Its size is
 * bounded, and it holds no input values. */
adanet_status diagnostics_compute(const struct diagnostics_request *request, cJSON **out,
                                  adanet_error *err);
