/* The leaderboards of several runs, merged into one. docs/results.md gives the keys. */
#pragma once

#include "results/store/queries.h"

/* Whether two configs' losses compare. Weights and the targets' scale are part of the data. */
bool same_objective(const cJSON *a, const cJSON *b);

adanet_status rank_runs(struct adanet_results *const *readers, size_t count,
                        const struct leaderboard_options *options, cJSON **out, adanet_error *err);
