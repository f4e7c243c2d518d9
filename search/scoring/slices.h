/* Scores on slices of a sample's rows. A row falls in the same slice in every run, so the scatter
 * of two models' differences from slice to slice gives a paired standard error of any metric. */
#pragma once

#include "search/problem.h"

enum { SLICE_COUNT = 32 };

/* The value of `metric` on each slice, or NaN. NULL stands for the loss. */
adanet_status slices_score(const struct problem *problem, const struct sample *sample,
                           const struct predictions *predictions, const struct metric *metric,
                           double out[SLICE_COUNT], adanet_error *err);

/* Adds "slices", with such a list for every metric that applies, and "folds" likewise. */
adanet_status slices_score_all(const struct problem *problem, const struct sample *sample,
                               const struct predictions *predictions, cJSON *object,
                               adanet_error *err);

/* Equal for runs whose scores on the sample estimate the same thing, whatever their input columns
 * and folds. */
uint64_t slices_identity(const struct problem *problem, const struct sample *sample);
