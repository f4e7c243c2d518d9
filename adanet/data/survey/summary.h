/* The distribution of a run of finite numbers, in bounded memory: exact while few of them differ,
 * and from a random sample after that. */
#pragma once

#include "adanet/data/encoder.h"
#include "adanet/data/sharing.h"

enum { SMALL_VALUES = 256 };

/* Zero it, and set `room`. */
struct summary {
    size_t room; /* how many distinct values are counted exactly */
    size_t count;
    double least, greatest;
    double first, sum, sum_of_squares; /* of the distances from the first */
    bool has_fractions;
    double *sample;
    size_t sample_capacity;

    /* Exact counts, which start once the sample is full, or a run of whole numbers is finished. */
    bool is_counting;
    bool is_sampled;                     /* there were too many values, and the counts are gone */
    uint32_t small_counts[SMALL_VALUES]; /* of the whole numbers from 0 */
    struct tally other_counts;

    struct value_count *shares;      /* rising; made by summary_finish() */
    size_t share_count, share_total; /* how many there are, and the sum of their counts */
};

/* False means no memory. */
bool summary_add(struct summary *summary, const double *values, size_t count);
bool summary_finish(struct summary *summary);
void summary_free(struct summary *summary);

/* The rest need a finished summary of at least one value. */
double summary_mean(const struct summary *summary);
double summary_deviation(const struct summary *summary);

/* The value at that place, from 0 and below share_total, in rising order. */
double summary_at(const struct summary *summary, size_t rank);

/* Sets the center, scale and knots from the blurred values; see blur_values(). Format 1 took them
 * from the values themselves, as `blurs` being false does. The arena tells of a failure. */
struct number_fitting {
    bool scales, blurs;
    size_t largest_group;
};
void summary_fit(const struct summary *summary, struct number_fitting fitting, struct arena *arena,
                 struct number_feature *feature);

/* An extreme value, such as -200 or 9999, that likely stands for a missing one; else NaN. */
double summary_sentinel(const struct summary *summary);
