/* Several runs' models side by side. */
#pragma once

#include "results/store/reader.h"

/* `metric` may be NULL for the one that the first run of each group shows. */
adanet_status compare_runs(struct adanet_results *const *readers, size_t count, const char *metric,
                           cJSON **out, adanet_error *err);
