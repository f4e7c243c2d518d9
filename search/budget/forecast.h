/* How long a search will take to finish once it stops training. A time limit allows for it. */
#pragma once

#include "search/budget/budget.h"

/* Checks the test table, which may be NULL. Under a time limit, also learns its length. */
adanet_status forecast_try_test_table(struct budget *budget, const adanet_table *test,
                                      adanet_error *err);

/* These two update the forecast: during an iteration, and once it has been recorded. */
void forecast_update(struct budget *budget, const struct iteration *iteration);
void forecast_learn(struct budget *budget, const struct iteration *iteration);
