/* Counts and amounts: each target's logit is the log of its encoded mean, and loses the Poisson or
 * Tweedie deviance. Such targets are encoded without a center, so that they are never negative. */
#include "adanet/heads/tile.h"

static void deviance_column(const struct head *head, struct tile_column *column, int rows)
{
    float power = (float)head_power(head);
    for (int r = 0; r < rows; r++) {
        struct error_loss at = deviance_at(power, column->logit[r], column->target[r]);
        column->loss[r] = at.loss;
        column->slope[r] = at.slope;
        column->curvature[r] = at.curvature;
    }
}

static void add_losses(struct head_tile *tile)
{
    tile_add_columns(tile, deviance_column);
}

/* Where nothing was counted, the lightest row is taken to have had a half. */
static void constant(const struct head *head, const struct target_column *column, float *logits)
{
    (void)head;
    double sum = 0, total = 0, lightest = INFINITY;
    for (size_t r = 0; r < column->labels->count; r++) {
        double weight = target_column_weight(column, r);
        if (weight == 0)
            continue;
        sum += weight * column->values[r * column->stride];
        total += weight;
        lightest = MIN(lightest, weight);
    }
    *logits = total > 0 ? (float)log((sum > 0 ? sum : lightest / 2) / total) : 0;
}

static void values(const struct head *head, const float *logits, float *out)
{
    (void)head;
    *out = expf(bounded_log_mean(*logits));
}

#define COUNT_HEAD(name, family)                                                            \
    {                                                                                       \
        .adjective = (name), .target_kind = TASK_REGRESSION, .takes_several_targets = true, \
        .response = RESPONSE_EXP, .metrics = METRICS_OF_VALUES | (family),                  \
        .has_choice_of_loss = true, .add_losses = add_losses, .constant = constant,         \
        .values = values,                                                                   \
    }

const struct head_rules poisson_head = COUNT_HEAD("Poisson", METRICS_OF_POISSON);
const struct head_rules tweedie_head = COUNT_HEAD("Tweedie", METRICS_OF_TWEEDIE);
