/* The errors of forecasts whose outcomes are known, beside those of seasonal naive forecasts. */
#pragma once

#include "ensemble/forecast/forecast.h"

struct scored_forecasts {
    const struct model *model;
    const struct panel *panel;
    const struct cut *cuts; /* series by series; those with no outcome are passed over */
    const double *outputs;  /* for each, the prediction and the quantiles */
    size_t count;
};

/* Adds "mase", "smape", "wql" and the rest, and the same under "seasonal_naive". */
void forecast_scores_add(const struct scored_forecasts *forecasts, cJSON *object);

/* The latest value at the step's place in the season, or else the latest of all. */
double seasonal_naive(const struct panel *panel, struct cut cut);
