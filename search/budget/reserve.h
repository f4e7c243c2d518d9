/* How long a search will take to finish once it stops training. A time limit allows for it. */
#pragma once

#include "search/budget/budget.h"

/* Checks the test table, which may be NULL. Under a time limit, also learns its length. */
adanet_status reserve_try_test_table(struct budget *budget, const adanet_table *test,
                                     adanet_error *err);

/* These two update the reserve: during an iteration, and once it has been recorded. */
void reserve_update(struct budget *budget, const struct iteration *iteration);
void reserve_learn(struct budget *budget, const struct iteration *iteration);
