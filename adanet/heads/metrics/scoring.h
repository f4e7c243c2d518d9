/* The metrics of one target, before they are averaged over targets and heads. */
#pragma once

#include <math.h>

#include "adanet/heads/metrics/metrics.h"

/* A head's target, alone. Scores stay NaN where they are undefined. */
struct scoring {
    const struct predictions *predictions;
    struct head head;
    double scores[METRIC_COUNT];
};

/* Writes every score that one pass over the rows gives: all but the losses and the areas. */
adanet_status scoring_run(struct scoring *scoring, adanet_error *err);

/* The weight of the answers of one class, by what was predicted for them. */
struct confusion {
    double hits;         /* of this class, and predicted so */
    double misses;       /* of this class, but predicted otherwise */
    double false_alarms; /* of another, but predicted as this */
};

void confusion_add(struct confusion *classes, int label, int decision, double weight);

/* Scores the confusions of a head's labels; higher is better. */
typedef double decision_score(const struct confusion *classes, int class_count);

/* For a metric that uses thresholds. */
decision_score *decision_score_of(enum metric_id id, const struct head *head);

/* A mean that leaves out what is undefined. */
struct mean {
    double sum;
    int count;
};

static inline void mean_add(struct mean *mean, double value)
{
    if (!isnan(value)) {
        mean->sum += value;
        mean->count++;
    }
}

static inline double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static inline double mean_of(struct mean mean)
{
    return ratio(mean.sum, mean.count);
}
