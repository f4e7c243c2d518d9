/* The leaderboards of one or more runs, merged into one list. */
#pragma once

#include "cli/json.h"

struct contender {
    const char *path;
    adanet_results *results;
    cJSON *about; /* from adanet_results_describe() */
    cJSON *rows;  /* those not yet merged */
    size_t group; /* the first run whose scores compare with this one's */
};

struct standings {
    struct contender *runs;
    size_t run_count;
    /* Group by group, in the order asked for. With several runs, each row also has "run", and
     * "comparable", which tells whether it is in the first run's group. */
    cJSON *rows;
    size_t left_out; /* rows past the limit */
};

/* Close `out` even after a failure. */
adanet_status standings_open(const char *const *paths, size_t count, struct standings *out,
                             adanet_error *err);

/* Reads the runs as they are now. `options` are adanet_results_leaderboard()'s. Each group gives at
 * most `limit` rows. */
adanet_status standings_read(struct standings *standings, const cJSON *options, size_t limit,
                             adanet_error *err);

void standings_close(struct standings *standings);

/* Both print to standard output. */
void standings_print_table(const struct standings *standings, const cJSON *options);
void standings_print_csv(const struct standings *standings, bool subnetworks);

/* How a run's scores differ from the first run's, in words; NULL if they compare. */
const char *standings_mismatch(const struct standings *standings, size_t run);

/* A row's value of a column or a metric. */
const cJSON *row_value(const cJSON *row, const char *key);
