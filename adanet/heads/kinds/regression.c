/* Numbers: each target's logit is its encoded value. */
#include "adanet/heads/kinds/regression.h"

#include "adanet/data/sharing.h"
#include "adanet/heads/shared_quantile.h"
#include "adanet/heads/tile.h"

enum { BISECTIONS = 64 };

static inline void fill_column(enum loss_kind loss, float delta, struct tile_column *column,
                               int rows)
{
    for (int r = 0; r < rows; r++) {
        struct error_loss at = error_loss_at(loss, delta, column->logit[r] - column->target[r]);
        column->loss[r] = at.loss;
        column->slope[r] = at.slope;
        column->curvature[r] = at.curvature;
    }
}

/* Each loss gets a loop of its own, with no choice left inside. */
VECTORIZED static void regression_column(const struct head *head, struct tile_column *column,
                                         int rows)
{
    if (head->loss == LOSS_SQUARED)
        fill_column(LOSS_SQUARED, 0, column, rows);
    else if (head->loss == LOSS_ABSOLUTE)
        fill_column(LOSS_ABSOLUTE, 0, column, rows);
    else
        fill_column(LOSS_HUBER, (float)head->huber_delta, column, rows);
    if (head->quantiles.count == 0)
        return;
    float level = (float)head_level(head, column->index);
    for (int r = 0; r < rows; r++) {
        float tilt = quantile_tilt(level, column->logit[r] - column->target[r]);
        column->loss[r] *= tilt;
        column->slope[r] *= tilt;
        column->curvature[r] *= tilt;
    }
}

void regression_add_losses(struct head_tile *tile)
{
    tile_add_columns(tile, regression_column);
}

/* How the Huber loss of a constant changes, and how many rows lie in its quadratic part. */
struct pull {
    double slope;
    size_t near_rows;
};

static struct pull huber_pull(const struct head *head, const struct target_column *column,
                              double constant)
{
    struct pull pull = {0};
    double delta = head->huber_delta;
    for (size_t r = 0; r < column->labels->count; r++) {
        if (target_column_weight(column, r) == 0)
            continue;
        double error = constant - column->values[r * column->stride];
        pull.slope += target_column_weight(column, r) * MAX(-delta, MIN(error, delta));
        pull.near_rows += fabs(error) <= delta;
    }
    return pull;
}

/* The mean, the median, or the Huber estimate between them. */
static float central_value(const struct head *head, const struct target_column *column)
{
    if (head->loss == LOSS_ABSOLUTE)
        return shared_quantile(column, 0.5);
    double sum = 0, weight = 0;
    float low = INFINITY, high = -INFINITY;
    for (size_t r = 0; r < column->labels->count; r++) {
        if (target_column_weight(column, r) == 0)
            continue;
        float value = column->values[r * column->stride];
        sum += target_column_weight(column, r) * value;
        weight += target_column_weight(column, r);
        low = MIN(low, value);
        high = MAX(high, value);
    }
    if (!(weight > 0))
        return 0;
    if (head->loss == LOSS_SQUARED)
        return (float)(sum / weight);

    for (int i = 0; i < BISECTIONS; i++) {
        float middle = low / 2 + high / 2;
        if (middle <= low || middle >= high)
            break;
        if (huber_pull(head, column, middle).slope >= 0)
            high = middle;
        else
            low = middle;
    }
    /* With one row near, the estimate is that row's value, give or take a multiple of delta. */
    return is_shared(huber_pull(head, column, high).near_rows) ? high
                                                               : shared_quantile(column, 0.5);
}

static void constant(const struct head *head, const struct target_column *column, float *logits)
{
    *logits = central_value(head, column);
}

static void values(const struct head *head, const float *logits, float *out)
{
    (void)head;
    *out = *logits;
}

const struct head_rules regression_head = {
    .adjective = "regression",
    .target_kind = TASK_REGRESSION,
    .takes_several_targets = true,
    .response = RESPONSE_IDENTITY,
    .metrics = METRICS_OF_VALUES,
    .has_choice_of_loss = true,
    .add_losses = regression_add_losses,
    .constant = constant,
    .values = values,
};
