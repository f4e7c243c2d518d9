/* Conformal intervals. A row's interval is its prediction, give or take its spread times a bound.
 * The spread says how large errors tend to be in rows like it; the bound is the quantile, among
 * held-out rows, of the error over the spread. */
#pragma once

#include "adanet/base/fields.h"
#include "adanet/heads/metrics/metrics.h"

/* What a spread may depend on: these two, then each of the row's numbers, then each code. */
enum { CUE_PREDICTION, CUE_SCALE, CUE_FIRST_NUMBER };

enum { MOST_STUMPS = 48, COVERAGE_COUNT = 21 };
extern const double stored_coverages[COVERAGE_COUNT];

/* Of one target, in encoded units. The spread is a product over stumps: each gives its factor if
 * its cue is above its cut or, for a code, equal to it. */
struct error_spread {
    struct number_list cues, cuts, factors;
    struct number_list bounds; /* for the first of the coverages, as far as the rows could tell */
};

/* A row, and what is predicted for it, encoded. */
struct cued_row {
    const struct rows *rows;
    size_t row;
    float prediction;
};

static inline bool cue_is_code(const struct rows *rows, int cue)
{
    return cue >= CUE_FIRST_NUMBER + rows->number_count;
}

double cue_value(struct cued_row at, int cue);
double spread_at(const struct error_spread *spread, struct cued_row at);

/* How far the interval of that coverage reaches to either side, encoded. */
double spread_reach(const struct error_spread *spread, double coverage, struct cued_row at);

struct interval {
    double lower, upper;
};

/* In the target's units. */
struct interval interval_around(const struct target *target, struct row_frame frame,
                                float prediction, double reach);

/* In the rest, `spreads` has one for each target, and is NULL if the model has none. */

/* Refuses a coverage that the model cannot give. */
adanet_status spreads_check(const struct error_spread *spreads, const struct encoder *encoder,
                            double coverage, adanet_error *err);

/* Adds "coverage" and the mean "width" to scores that metrics_compute_all() has filled. */
void intervals_score(const struct predictions *predictions, cJSON *scores);

void spreads_write(const struct error_spread *spreads, const struct encoder *encoder, cJSON *list);
adanet_status spreads_read(const cJSON *list, const struct encoder *encoder, struct arena *arena,
                           const struct error_spread **out, adanet_error *err);

/* The most that they add to a model's file. */
size_t spreads_most_bytes(const struct encoder *encoder);
