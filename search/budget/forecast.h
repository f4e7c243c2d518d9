/* How long a search will take to close once it stops training. A time limit allows for it. */
#pragma once

#include "search/iteration.h"

/* Checks the test table, which may be NULL. Under a time limit, also learns its length. */
adanet_status closing_try_test_table(struct search *search, const adanet_table *test,
                                     adanet_error *err);

/* Under a time limit, learns how long scoring takes, which with many classes outweighs predicting.
 */
adanet_status closing_time_scoring(struct search *search, adanet_error *err);

/* These two update the forecasts in search->timing: during an iteration, and at its end. */
void closing_foresee(struct search *search, const struct iteration *iteration);
void closing_learn(struct search *search, const struct iteration *iteration);
