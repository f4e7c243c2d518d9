/* Scores that people read. Regression metrics are in the target's own units; the losses are in
 * encoded units, as they are trained. */
#pragma once

#include "adanet/heads/objective.h"

struct metric {
    const char *name;
    bool maximized;
    bool for_regression, for_classes;
    bool needs_two_classes; /* so a multi-class head lacks it */
    /* Whether it can choose the threshold of a binary or multi-label decision. Precision and recall
     * cannot: each alone is best at an extreme. */
    bool uses_threshold;
};

/* ADANET_ERR_USAGE, with the nearest name, for an unknown one. */
adanet_status metric_find(const char *name, const struct metric **out, adanet_error *err);

/* Refuses a metric that none of the heads has. */
adanet_status metric_check(const struct metric *metric, const struct objective *objective,
                           adanet_error *err);

/* What to show when the user names none: log_loss, rmse, or loss for heads of both sorts. */
const struct metric *metric_default(const struct objective *objective);

struct predictions {
    const struct objective *objective;
    const struct encoder *encoder;
    const float *logits; /* labels.count x logit_count */
    struct labels labels;
    const double *thresholds; /* per target, the probability that a positive exceeds; NULL is 0.5 */
};

/* One metric, averaged over the heads that have it. NaN where it is undefined. */
adanet_status metric_compute(const struct metric *metric, const struct predictions *predictions,
                             double *out, adanet_error *err);

/* Adds every metric that applies to `object`. With several targets, each one's own go under
 * "targets": {name: {...}} as well. */
adanet_status metrics_compute_all(const struct predictions *predictions, cJSON *object,
                                  adanet_error *err);

/* Writes one threshold per target: the best for `metric` where it uses one, else 0.5. */
adanet_status metric_choose_thresholds(const struct metric *metric,
                                       const struct predictions *predictions, double *thresholds,
                                       adanet_error *err);
