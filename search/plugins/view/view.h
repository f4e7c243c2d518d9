/* What a generator is shown. docs/plugins.md lists the keys. */
#pragma once

#include "search/iteration.h"

/* The part that stays the same all through a search. */
adanet_status view_describe_table(const struct search *search, cJSON **out, adanet_error *err);

/* The view borrows the search's table description and reports. */
adanet_status view_make(const struct search *search, struct allowance allowance, cJSON **out,
                        adanet_error *err);

/* One entry of the view's "reports". */
cJSON *view_report(const struct search *search, const struct iteration *iteration,
                   const struct trial *trial);

const char *outcome_name(enum outcome outcome);
