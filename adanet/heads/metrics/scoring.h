/* The metrics of one target, before they are averaged over targets and heads. */
#pragma once

#include <math.h>

#include "adanet/heads/metrics/ranking.h"

enum metric_id {
    METRIC_LOSS,
    METRIC_AVERAGE_LOSS,
    METRIC_LOG_LOSS, /* from here on, each target has its own */
    METRIC_ACCURACY,
    METRIC_ACCURACY_BASELINE,
    METRIC_BALANCED_ACCURACY,
    METRIC_PRECISION,
    METRIC_RECALL,
    METRIC_F1,
    METRIC_AUC,
    METRIC_AUC_PRECISION_RECALL,
    METRIC_RMSE,
    METRIC_MAE,
    METRIC_R2,
    METRIC_LABEL_MEAN,
    METRIC_PREDICTION_MEAN,
    METRIC_COUNT,
};

enum metric_id metric_id_of(const struct metric *metric);
bool head_has(const struct head *head, const struct metric *metric);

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
decision_score *decision_score_of(const struct metric *metric, const struct head *head);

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
