/* What a run's database is asked, answered as JSON. docs/results.md gives the keys. */
#pragma once

#include "results/store/reader.h"

/* NULL for an absent fact. */
adanet_status query_fact(struct database *db, const char *key, cJSON **out, adanet_error *err);
adanet_status query_states(struct database *db, cJSON **out, adanet_error *err);

adanet_status query_description(struct adanet_results *reader, cJSON **out, adanet_error *err);

struct leaderboard_options {
    bool subnetworks;
    const char *sort;
    bool reverse;
    int top, iteration; /* -1 for all */
};
#define WHOLE_LEADERBOARD ((struct leaderboard_options){.sort = "rank", .top = -1, .iteration = -1})

/* The second reads its listing from `options`, which may be NULL. */
adanet_status query_listing(struct database *db, const struct leaderboard_options *listing,
                            cJSON **out, adanet_error *err);
adanet_status query_leaderboard(struct database *db, const cJSON *options, cJSON **out,
                                adanet_error *err);
adanet_status query_candidate(struct database *db, const char *name, cJSON **out,
                              adanet_error *err);
