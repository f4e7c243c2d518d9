/* What a run's database is asked, answered as JSON. docs/results.md gives the keys. */
#pragma once

#include "results/store/reader.h"

/* What a search goes on from: every fact, and as "states" each finished iteration's, in order. */
adanet_status query_stored(struct database *db, cJSON **out, adanet_error *err);

adanet_status query_description(struct adanet_results *reader, cJSON **out, adanet_error *err);

struct leaderboard_options {
    bool subnetworks;
    const char *sort;
    bool reverse;
    int top, iteration; /* -1 for all */
    bool with_sort_key; /* each row gains SORT_KEY, by which runs can be merged, lowest first */
};
#define SORT_KEY "sort_key"
#define WHOLE_LEADERBOARD ((struct leaderboard_options){.sort = "rank", .top = -1, .iteration = -1})

/* Their text lies in `arena`. */
adanet_status leaderboard_options_read(const char *json, struct arena *arena,
                                       struct leaderboard_options *out, adanet_error *err);

/* Fills a list, which the caller checks as after json_add(). */
adanet_status query_listing(struct database *db, const struct leaderboard_options *listing,
                            cJSON *list, adanet_error *err);

/* Fills an object. `name` may also be an ensemble's rank, or its name without the usual
 * ensembler's. */
adanet_status query_candidate(struct database *db, const char *name, cJSON *candidate,
                              adanet_error *err);
