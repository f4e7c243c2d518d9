/* A long table of series as a dataset, whose rows are a sample of its windows. */
#pragma once

#include "adanet/data/dataset.h"
#include "adanet/data/series/windows/backtest.h"

/* As dataset_load(), for options that have a horizon. */
adanet_status series_load(const struct dataset_request *request, struct backtest_request backtest,
                          struct dataset **out, adanet_error *err);
