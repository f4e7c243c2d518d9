/* Prints what adanet_results_rank() gave, to standard output. */
#pragma once

#include "cli/json.h"

struct standings {
    const char *const *paths; /* of the runs, as they were typed */
    int run_count;
    const cJSON *options, *runs;
    cJSON *rows;
    double left_out;
};

void standings_print_table(const struct standings *standings);

/* Warns of each run whose scores do not compare with the first one's. */
void standings_warn(const struct standings *standings);
