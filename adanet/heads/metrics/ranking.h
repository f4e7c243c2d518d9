/* Yes-or-no answers in the order of their logits: what curves and thresholds are read from. */
#pragma once

#include "adanet/heads/metrics/metrics.h"

struct ranking {
    struct ranked {
        float logit, weight;
        bool positive;
    } * items; /* highest logit first */
    size_t count;
    double positives, negatives; /* by weight */
};

/* Pools the targets of a binary or multi-label head. */
adanet_status ranking_init(struct ranking *ranking, const struct predictions *predictions,
                           const struct head *head, adanet_error *err);
void ranking_free(struct ranking *ranking);

/* Exact areas, or NaN without the answers that they need. Tied logits are a straight stretch of the
 * ROC curve, and precision is integrated along that same stretch. */
double ranking_roc_area(const struct ranking *ranking);
double ranking_precision_recall_area(const struct ranking *ranking);
