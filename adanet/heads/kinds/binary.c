/* Two labels: the logit is the log odds of the second, which is the positive one. */
#include "adanet/heads/kinds/binary.h"

#include "adanet/heads/tile.h"

VECTORIZED static void logistic_column(const struct head *head, struct tile_column *column,
                                       int rows)
{
    (void)head;
    for (int r = 0; r < rows; r++) {
        float logit = column->logit[r];
        float odds = exp_falling(logit), doubt = odds / (1 + odds);
        float miss = 0.5f + copysignf(0.5f, logit) - column->target[r]; /* of the hard decision */
        column->loss[r] = logit * miss + log1p_unit(odds);
        column->slope[r] = miss - copysignf(doubt, logit);
        column->curvature[r] = doubt * (1 - doubt);
    }
}

void binary_add_losses(struct head_tile *tile)
{
    tile_add_columns(tile, logistic_column);
}

void binary_constant(const struct head *head, const struct target_column *column, float *logits)
{
    (void)head;
    float shares[2];
    log_shares(column, 2, shares);
    *logits = shares[1] - shares[0];
}

void binary_probabilities(const struct head *head, const float *logits, double *out)
{
    for (size_t k = 0; k < (size_t)head->logit_count; k++) {
        double odds = exp(-fabs((double)logits[k]));
        bool positive = logits[k] > 0;
        out[2 * k + positive] = 1 / (1 + odds);
        out[2 * k + !positive] = odds / (1 + odds);
    }
}

/* Positive if that is more probable than the threshold. */
int binary_decide(const struct head *head, const float *logits, const double *thresholds)
{
    double pair[2] = {0};
    binary_probabilities(head, logits, pair);
    return pair[1] > threshold_at(thresholds, head->first_logit);
}

const struct head_rules binary_head = {
    .adjective = "classification",
    .target_kind = TASK_BINARY,
    .response = RESPONSE_SIGMOID,
    .metrics = METRICS_OF_LABELS | METRICS_OF_TWO_LABELS,
    .loss = LOSS_LOGISTIC,
    .add_losses = binary_add_losses,
    .constant = binary_constant,
    .probabilities = binary_probabilities,
    .decide = binary_decide,
};
