/* Scores and verdicts, as several commands print them. */
#pragma once

#include "cli/json.h"

/* One row for each metric, beside a constant predictor's unless that is NULL. */
void print_scores(const cJSON *scores, const cJSON *constant);

/* "rmse 1.500, mae 1.200", as scratch text. */
const char *scores_in_words(const cJSON *scores);

/* An ensemble's name as `adanet show` also takes it. Scratch text. */
const char *short_name(double iteration, const char *label);

/* What adanet_model_evaluate() gave. `source` follows the count of rows in the heading. */
void print_evaluation(const cJSON *evaluation, const char *source);
