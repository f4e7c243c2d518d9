/* Scores beside a constant predictor's, as search and evaluate print them. */
#pragma once

#include "cli/json.h"

/* One row for each metric in `scores`. `constant` may be NULL. */
void print_scores(const cJSON *scores, const cJSON *constant);

/* "rmse 1.500, mae 1.200", as scratch text. */
const char *scores_in_words(const cJSON *scores);

/* What adanet_model_evaluate() gave. `source` follows the count of rows in the heading. */
void print_evaluation(const cJSON *evaluation, const char *source);
