/* Scores that people read. Regression metrics are in the target's own units; the losses are in
 * encoded units, as they are trained. */
#pragma once

#include "adanet/heads/objective.h"

enum metric_id {
    METRIC_LOSS,
    METRIC_AVERAGE_LOSS,
    METRIC_LOG_LOSS,
    METRIC_ACCURACY,
    METRIC_ACCURACY_BASELINE,
    METRIC_BALANCED_ACCURACY,
    METRIC_PRECISION,
    METRIC_RECALL,
    METRIC_F1,
    METRIC_COST,
    METRIC_AUC,
    METRIC_AUC_PRECISION_RECALL,
    METRIC_PINBALL,
    METRIC_POISSON_DEVIANCE,
    METRIC_TWEEDIE_DEVIANCE,
    METRIC_RMSE,
    METRIC_MAE,
    METRIC_R2,
    METRIC_LABEL_MEAN,
    METRIC_PREDICTION_MEAN,
    METRIC_COUNT,
};

struct metric {
    const char *name;
    bool maximized;
    unsigned families; /* it applies to a head that has any of them */
    bool is_loss;      /* so it belongs to the whole objective, and to no one target */
    /* Whether it can choose thresholds. Precision and recall cannot: each alone is best at an
     * extreme. */
    bool uses_threshold;
    bool has_loss; /* whether `loss` aims a regression at just what it measures */
    enum loss_kind loss;
};

/* ADANET_ERR_USAGE, with the nearest name, for an unknown one. */
adanet_status metric_find(const char *name, const struct metric **out, adanet_error *err);

enum metric_id metric_id_of(const struct metric *metric);
bool head_has_metric(const struct head *head, const struct metric *metric);

/* Refuses a metric that none of the heads has. */
adanet_status metric_check(const struct metric *metric, const struct objective *objective,
                           adanet_error *err);

/* What to show when the user names none: log_loss, what a regression aims at, or loss for heads of
 * both sorts. */
const struct metric *metric_default(const struct objective *objective);

/* objective_constant(), but the median or the mean if that is what `metric`, unless NULL, asks. */
void metric_constant(const struct metric *metric, const struct objective *objective,
                     const struct labels *labels, float *logits);

struct predictions {
    const struct objective *objective;
    const struct encoder *encoder;
    const float *logits; /* labels.count x logit_count */
    struct labels labels;
    const double *thresholds; /* see decisions.h */
    const float *reaches;     /* NULL, or like the targets: each interval's half-width, encoded */
};

static inline const float *predictions_logits(const struct predictions *predictions, size_t row)
{
    return predictions->logits + row * predictions->objective->logit_count;
}

static inline float predictions_target(const struct predictions *predictions, size_t row,
                                       int target)
{
    return predictions->labels.targets[row * predictions->objective->target_count + target];
}

/* One metric, averaged over the heads that have it. NaN where it is undefined. */
adanet_status metric_compute(const struct metric *metric, const struct predictions *predictions,
                             double *out, adanet_error *err);

/* Adds every metric that applies to `object`. With several targets, each one's own go under
 * "targets": {name: {...}} as well. */
adanet_status metrics_compute_all(const struct predictions *predictions, cJSON *object,
                                  adanet_error *err);
