/* Choosing the thresholds that head_decide() goes by. */
#pragma once

#include "adanet/heads/metrics/metrics.h"

/* Writes the thresholds that suit `metric`; unless it uses them, they follow any costs or are 0.5.
 * They are the best if the probabilities are right, which takes no look at the labels and so
 * flatters no score. Only where the labels favour others by more than chance would are those taken.
 */
adanet_status thresholds_choose(const struct metric *metric, const struct predictions *predictions,
                                double *thresholds, adanet_error *err);

/* Writes those that suit a constant prediction. `metric` may be NULL. */
void thresholds_of_constant(const struct metric *metric, const struct objective *objective,
                            double *thresholds);
