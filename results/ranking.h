/* The leaderboards of several runs, merged into one. docs/results.md gives the keys. */
#pragma once

#include "results/store/queries.h"

adanet_status rank_runs(struct adanet_results *const *readers, size_t count,
                        const struct leaderboard_options *options, cJSON **out, adanet_error *err);
