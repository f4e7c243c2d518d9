/* One label among many: each has a logit, and their softmax gives the probabilities. */
#include <float.h>

#include "adanet/heads/tile.h"

static int logit_count(const struct target *target)
{
    return target->label_count;
}

/* Each row's greatest logit, and the sum of exp(logit - greatest). The terms of that sum are left
 * in the gradient, if there is one. */
VECTORIZED static void softmax_sums(const struct head_tile *tile, float *restrict top,
                                    double *restrict sum)
{
    const struct head *head = tile->head;
    int rows = tile->rows;
    size_t stride = tile->logit_stride;
    float values[TILE_ROWS];

    for (int r = 0; r < rows; r++) {
        top[r] = -INFINITY;
        sum[r] = 0;
    }
    for (int k = 0; k < head->logit_count; k++) {
        tile_gather(tile->logits + k, stride, rows, head_class_shift(head, k), values);
        for (int r = 0; r < rows; r++)
            top[r] = MAX(top[r], values[r]);
    }
    for (int k = 0; k < head->logit_count; k++) {
        tile_gather(tile->logits + k, stride, rows, head_class_shift(head, k), values);
        for (int r = 0; r < rows; r++) {
            values[r] = exp_falling(values[r] - top[r]);
            sum[r] += values[r];
        }
        for (int r = 0; tile->out.gradient && r < rows; r++)
            tile->out.gradient[r * stride + k] = values[r];
    }
}

/* Writes up to TILE_ROWS of a row's shifted logits, from class `first` on, and gives their number.
 */
static inline int shift_classes(const struct head *head, const float *logits, int first,
                                float *restrict values)
{
    int count = MIN(TILE_ROWS, head->logit_count - first);
    for (int i = 0; i < count; i++)
        values[i] = logits[first + i];
    for (int i = 0; head->class_weights && i < count; i++)
        values[i] += head_class_shift(head, first + i);
    return count;
}

/* softmax_sums() for one row. With many classes, a loop along them is the faster. */
VECTORIZED static void softmax_row_sums(const struct head_tile *tile, int row, float *top,
                                        double *sum)
{
    const struct head *head = tile->head;
    const float *logits = tile->logits + row * tile->logit_stride;
    float values[TILE_ROWS], tops[TILE_ROWS], greatest = -INFINITY;
    double sums[TILE_ROWS] = {0};

    for (int i = 0; i < TILE_ROWS; i++)
        tops[i] = -INFINITY;
    for (int first = 0; first < head->logit_count; first += TILE_ROWS) {
        int count = shift_classes(head, logits, first, values);
        for (int i = 0; i < count; i++)
            tops[i] = MAX(tops[i], values[i]);
    }
    for (int i = 0; i < TILE_ROWS; i++)
        greatest = MAX(greatest, tops[i]);
    for (int first = 0; first < head->logit_count; first += TILE_ROWS) {
        int count = shift_classes(head, logits, first, values);
        for (int i = 0; i < count; i++) {
            values[i] = exp_falling(values[i] - greatest);
            sums[i] += values[i];
        }
        if (tile->out.gradient)
            memcpy(tile->out.gradient + row * tile->logit_stride + first, values,
                   count * sizeof *values);
    }
    *top = greatest;
    *sum = 0;
    for (int i = 0; i < TILE_ROWS; i++)
        *sum += sums[i];
}

static void add_losses(struct head_tile *tile)
{
    const struct head *head = tile->head;
    float top[TILE_ROWS];
    double sum[TILE_ROWS];
    if (head->logit_count < TILE_ROWS) {
        softmax_sums(tile, top, sum);
    } else {
        for (int r = 0; r < tile->rows; r++)
            softmax_row_sums(tile, r, &top[r], &sum[r]);
    }

    for (int r = 0; r < tile->rows; r++) {
        size_t row = r * tile->logit_stride;
        float target = tile->targets[r * tile->target_stride];
        int label = head_can_learn(head, target) ? (int)target : 0;
        double weight = head_can_learn(head, target) ? tile->weight[r] : 0;
        float logit = tile->logits[row + label] + head_class_shift(head, label);
        tile->loss[r] += weight * (log(sum[r]) + ((double)top[r] - logit));
        if (!tile->out.gradient)
            continue;

        float *gradient = tile->out.gradient + row;
        double others = sum[r] - gradient[label]; /* keeps its digits where p - 1 would not */
        float factor = (float)(weight / sum[r]);
        for (int k = 0; k < head->logit_count; k++)
            gradient[k] *= factor;
        if (tile->out.curvature)
            memcpy(tile->out.curvature + row, gradient, head->logit_count * sizeof *gradient);
        gradient[label] = (float)(-others * factor);
    }
}

static void take_diagonal(const struct head *head, float *curvature)
{
    float weight = FLT_MIN;
    for (int k = 0; k < head->logit_count; k++)
        weight += curvature[k];
    for (int k = 0; k < head->logit_count; k++)
        curvature[k] *= 1 - curvature[k] / weight;
}

static void constant(const struct head *head, const struct target_column *column, float *logits)
{
    log_shares(column, head->logit_count, logits);
}

static void probabilities(const struct head *head, const float *logits, double *out)
{
    double top = logits[0], sum = 0;
    for (int k = 1; k < head->logit_count; k++)
        top = MAX(top, logits[k]);
    for (int k = 0; k < head->logit_count; k++) {
        out[k] = exp(logits[k] - top);
        sum += out[k];
    }
    for (int k = 0; k < head->logit_count; k++)
        out[k] /= sum;
}

/* The label whose probability is greatest in proportion to its threshold, the first on a tie. */
static int decide(const struct head *head, const float *logits, const double *thresholds)
{
    int best = 0;
    float top = -INFINITY;
    for (int k = 0; k < head->logit_count; k++) {
        float value = logits[k] + threshold_shift(threshold_at(thresholds, head->first_logit + k));
        if (value > top) {
            best = k;
            top = value;
        }
    }
    return best;
}

const struct head_rules multiclass_head = {
    .adjective = "multi-class",
    .target_kind = TASK_MULTICLASS,
    .logit_count = logit_count,
    .response = RESPONSE_SOFTMAX,
    .metrics = METRICS_OF_LABELS,
    .loss = LOSS_SOFTMAX,
    .add_losses = add_losses,
    .take_diagonal = take_diagonal,
    .constant = constant,
    .probabilities = probabilities,
    .decide = decide,
};
