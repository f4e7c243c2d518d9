/* What a generator is shown. docs/plugins.md lists the keys. */
#pragma once

#include "search/iteration.h"

/* The part that stays the same all through a search. */
adanet_status view_describe_table(const struct problem *problem, cJSON **out, adanet_error *err);

/* The view borrows the problem's table description and the progress's reports. */
adanet_status view_make(const struct iteration *iteration, cJSON **out, adanet_error *err);

/* One entry of the view's "reports", once the iteration has its winner. */
cJSON *report_trial(const struct iteration *iteration, const struct trial *trial);
