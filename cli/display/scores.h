/* Scores and verdicts, as several commands print them. */
#pragma once

#include "cli/json.h"

/* One row for each metric, beside a constant predictor's unless that is NULL. */
void print_scores(const cJSON *scores, const cJSON *constant);

/* "rmse 1.500, mae 1.200", as scratch text. */
const char *scores_in_words(const cJSON *scores);

/* Why a candidate won or lost, to be shown beside its outcome. */
const char *short_reason(const cJSON *candidate);

/* What adanet_model_evaluate() gave. `source` follows the count of rows in the heading. */
void print_evaluation(const cJSON *evaluation, const char *source);
