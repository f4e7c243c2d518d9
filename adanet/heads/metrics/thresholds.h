/* Which label to name. A model has one threshold per logit, and NULL stands for 0.5 everywhere.
 * A binary target is positive if its probability exceeds its threshold. A multi-class target takes
 * the label whose probability is greatest in proportion to its threshold, the first on a tie. */
#pragma once

#include <math.h>

#include "adanet/heads/metrics/metrics.h"

static inline double threshold_at(const double *thresholds, int logit)
{
    return thresholds ? thresholds[logit] : 0.5;
}

/* Added to a multi-class logit, it does what dividing the probability by the threshold does. */
static inline float threshold_shift(double threshold)
{
    return threshold == 0.5 ? 0 : (float)(log(0.5) - log(threshold));
}

/* Whether those of a run of logits favour some over others. */
static inline bool thresholds_differ(const double *thresholds, int first, int count)
{
    for (int k = 1; thresholds && k < count; k++)
        if (thresholds[first + k] != thresholds[first])
            return true;
    return false;
}

/* The label for one row, of a classifying head that has one target. */
int head_decide(const struct head *head, const float *row_logits, const double *thresholds);

/* Writes the thresholds that suit `metric`; all are 0.5 unless it uses them. They are the best if
 * the probabilities are right, which takes no look at the labels and so flatters no score. Only
 * where the labels favour others by more than chance would are those taken. */
adanet_status thresholds_choose(const struct metric *metric, const struct predictions *predictions,
                                double *thresholds, adanet_error *err);

/* Writes those that suit a constant prediction. `metric` may be NULL. */
void thresholds_of_constant(const struct metric *metric, const struct objective *objective,
                            double *thresholds);
