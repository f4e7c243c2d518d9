#pragma once

#include "cli/json.h"

/* Prints the rows of a leaderboard to standard output. */
void standings_print_csv(const cJSON *rows, bool subnetworks, bool with_runs);
