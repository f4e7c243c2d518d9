/* The metrics of one target, before they are averaged over targets and heads. */
#pragma once

#include <math.h>

#include "adanet/heads/ranking.h"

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

/* A head's target, alone. Scores stay NaN where they are undefined. */
struct scoring {
    const struct predictions *predictions;
    struct head head;
    double scores[METRIC_COUNT];
};

/* Writes every score that one pass over the rows gives: all but the losses and the areas. */
adanet_status scoring_run(struct scoring *scoring, adanet_error *err);

/* For a metric that uses a threshold. */
decision_score *decision_score_of(enum metric_id id);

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
