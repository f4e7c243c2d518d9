/* A window's season, level and slope, and the Theta forecast that they make. Members learn what it
 * gets wrong, in units of about its error at each step. */
#pragma once

#include "adanet/data/series/layout.h"
#include "adanet/data/series/windows/signals.h"

enum { SEASONS = 8, RATE_COUNT = 4 };

struct analysis {
    const struct series_layout *layout;
    struct features *features;  /* the caller's */
    struct signal values, step; /* the recent values; and 1 to the horizon */

    struct signal size, unit; /* their mean magnitude, and their mean change over a season */
    struct signal adjusted;   /* the values without their season */
    struct signal swing, trust,
        season; /* for each step: as seen, how far believed, and as forecast */
    /* Of exponential smoothing at falling rates, of which the first keeps only the latest value. */
    struct signal levels[RATE_COUNT], errors[RATE_COUNT], weights[RATE_COUNT];
    struct signal level, rate, slope;
    struct signal offset, scale; /* the forecast, and about its error */
};

/* Given the members up to `step`, fills in the rest. */
void analyse(struct analysis *analysis);

/* The level of `a` at one of the rates. */
struct signal smoothed(struct signal a, int rate);

/* Values at each rate, weighed by how well the rate has done. */
struct signal blend(const struct analysis *analysis, const struct signal *values);

/* For each step, the mean that `taps` takes from its place in the last period, or `back` steps
 * before that. */
struct signal aligned(const struct analysis *analysis, struct signal a, int period, int back,
                      struct taps taps);
