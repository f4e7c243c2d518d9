/* What a forecasting search tells of its held-out forecasts. */
#pragma once

#include "search/problem.h"
#include "search/progress.h"

/* Adds the scores on `sample` to `summary`, and the report's plots to `diagnostics`. */
adanet_status backtest_describe(const struct problem *problem, const struct leader *leader,
                                const struct model *model, const struct sample *sample,
                                cJSON *summary, cJSON *diagnostics, adanet_error *err);
