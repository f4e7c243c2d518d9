/* The heads' losses and their derivatives. Rows go by in tiles, one logit at a time, so that every
 * inner loop runs along the rows and vectorizes however few the logits are. */
#include "adanet/heads/objective.h"
#include "adanet/heads/vectorized.h"

enum { TILE = 128 };

/* Some rows, seen by one head. The pointers are to the head's first column. */
struct tile {
    const struct head *head;
    int rows;
    size_t logit_stride, target_stride;
    const float *logits, *targets;
    struct derivatives out;
    double weight[TILE]; /* all that multiplies the row's loss */
    double loss[TILE];
};

/* One logit of a tile's rows, and what it loses before weighting. */
struct column {
    float logit[TILE], target[TILE];
    float loss[TILE], slope[TILE], curvature[TILE];
    double weight[TILE];
};

static void gather(const float *from, size_t stride, int rows, float shift, float *restrict to)
{
    for (int r = 0; r < rows; r++)
        to[r] = from[r * stride] + shift;
}

static void scatter(const float *restrict from, const double *factors, int rows, float *to,
                    size_t stride)
{
    for (int r = 0; r < rows; r++)
        to[r * stride] = (float)(from[r] * factors[r]);
}

VECTORIZED static void squared_column(struct column *column, int rows)
{
    for (int r = 0; r < rows; r++) {
        float error = column->logit[r] - column->target[r];
        column->loss[r] = error * error;
        column->slope[r] = 2 * error;
        column->curvature[r] = 2;
    }
}

VECTORIZED static void absolute_column(struct column *column, int rows)
{
    for (int r = 0; r < rows; r++) {
        float error = column->logit[r] - column->target[r];
        column->loss[r] = fabsf(error);
        column->slope[r] = copysignf((float)(error != 0), error);
        column->curvature[r] = 0;
    }
}

VECTORIZED static void huber_column(struct column *column, int rows, float delta)
{
    for (int r = 0; r < rows; r++) {
        float error = column->logit[r] - column->target[r];
        float inner = magnitude_up_to(error, delta);
        column->loss[r] = inner * (fabsf(error) - inner / 2);
        column->slope[r] = copysignf(inner, error);
        column->curvature[r] = (float)(inner == fabsf(error));
    }
}

VECTORIZED static void logistic_column(struct column *column, int rows)
{
    for (int r = 0; r < rows; r++) {
        float logit = column->logit[r];
        float odds = exp_falling(logit), doubt = odds / (1 + odds);
        float miss = 0.5f + copysignf(0.5f, logit) - column->target[r]; /* of the hard decision */
        column->loss[r] = logit * miss + log1p_unit(odds);
        column->slope[r] = miss - copysignf(doubt, logit);
        column->curvature[r] = doubt * (1 - doubt);
    }
}

static float class_shift(const struct head *head, int label)
{
    return head->class_weights ? (float)log(head->class_weights[label]) : 0;
}

/* A row without this target weighs nothing here. */
VECTORIZED static void weigh_column(const struct tile *tile, struct column *restrict column)
{
    const struct head head = *tile->head;
    for (int r = 0; r < tile->rows; r++) {
        int32_t counts = head_can_learn(&head, column->target[r]);
        column->weight[r] = tile->weight[r] * counts;
        column->target[r] = float_of_bits(bits_of_float(column->target[r]) & -counts);
    }
}

/* Every head but the multi-class one: each logit has a target of its own. */
static void independent_losses(struct tile *tile)
{
    const struct head *head = tile->head;
    int rows = tile->rows;
    float shift = class_shift(head, 1) - class_shift(head, 0);
    struct column column;

    for (int k = 0; k < head->logit_count; k++) {
        gather(tile->logits + k, tile->logit_stride, rows, shift, column.logit);
        gather(tile->targets + k, tile->target_stride, rows, 0, column.target);
        weigh_column(tile, &column);
        if (head->kind != TASK_REGRESSION)
            logistic_column(&column, rows);
        else if (head->loss == LOSS_SQUARED)
            squared_column(&column, rows);
        else if (head->loss == LOSS_ABSOLUTE)
            absolute_column(&column, rows);
        else
            huber_column(&column, rows, (float)head->huber_delta);

        for (int r = 0; r < rows; r++)
            tile->loss[r] += column.weight[r] * column.loss[r];
        if (tile->out.gradient)
            scatter(column.slope, column.weight, rows, tile->out.gradient + k, tile->logit_stride);
        if (tile->out.curvature)
            scatter(column.curvature, column.weight, rows, tile->out.curvature + k,
                    tile->logit_stride);
    }
}

/* Each row's greatest logit, and the sum of exp(logit - greatest). The terms of that sum are left
 * in the gradient, if there is one. */
VECTORIZED static void softmax_sums(const struct tile *tile, float *restrict top,
                                    double *restrict sum)
{
    const struct head *head = tile->head;
    int rows = tile->rows;
    size_t stride = tile->logit_stride;
    float values[TILE];

    for (int r = 0; r < rows; r++) {
        top[r] = -INFINITY;
        sum[r] = 0;
    }
    for (int k = 0; k < head->logit_count; k++) {
        gather(tile->logits + k, stride, rows, class_shift(head, k), values);
        for (int r = 0; r < rows; r++)
            top[r] = MAX(top[r], values[r]);
    }
    for (int k = 0; k < head->logit_count; k++) {
        gather(tile->logits + k, stride, rows, class_shift(head, k), values);
        for (int r = 0; r < rows; r++) {
            values[r] = exp_falling(values[r] - top[r]);
            sum[r] += values[r];
        }
        for (int r = 0; tile->out.gradient && r < rows; r++)
            tile->out.gradient[r * stride + k] = values[r];
    }
}

/* Writes up to TILE of a row's shifted logits, from class `first` on, and gives their number. */
static inline int shift_classes(const struct head *head, const float *logits, int first,
                                float *restrict values)
{
    int count = MIN(TILE, head->logit_count - first);
    for (int i = 0; i < count; i++)
        values[i] = logits[first + i];
    for (int i = 0; head->class_weights && i < count; i++)
        values[i] += class_shift(head, first + i);
    return count;
}

/* softmax_sums() for one row of many classes, along which it is faster to go than across the rows.
 */
VECTORIZED static void softmax_row_sums(const struct tile *tile, int row, float *top, double *sum)
{
    const struct head *head = tile->head;
    const float *logits = tile->logits + row * tile->logit_stride;
    float values[TILE], tops[TILE], greatest = -INFINITY;
    double sums[TILE] = {0};

    for (int i = 0; i < TILE; i++)
        tops[i] = -INFINITY;
    for (int first = 0; first < head->logit_count; first += TILE) {
        int count = shift_classes(head, logits, first, values);
        for (int i = 0; i < count; i++)
            tops[i] = MAX(tops[i], values[i]);
    }
    for (int i = 0; i < TILE; i++)
        greatest = MAX(greatest, tops[i]);
    for (int first = 0; first < head->logit_count; first += TILE) {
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
    for (int i = 0; i < TILE; i++)
        *sum += sums[i];
}

static void softmax_losses(struct tile *tile)
{
    const struct head *head = tile->head;
    float top[TILE];
    double sum[TILE];
    if (head->logit_count < TILE) {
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
        float logit = tile->logits[row + label] + class_shift(head, label);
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

static void tile_weigh(struct tile *tile, const float *row_weights, double scale)
{
    const struct head *head = tile->head;
    scale *= head->weight / head->target_count;
    for (int r = 0; r < tile->rows; r++)
        tile->weight[r] = row_weights ? scale * row_weights[r] : scale;
    for (int r = 0; head->class_weights && r < tile->rows; r++)
        tile->weight[r] *= head_class_weight(head, tile->targets[r * tile->target_stride]);
}

double objective_part(const struct objective *objective, const float *logits,
                      const struct labels *labels, double scale, struct derivatives out)
{
    struct tile tile = {
        .logit_stride = objective->logit_count,
        .target_stride = objective->target_count,
    };
    for (size_t first = 0; first < labels->count; first += TILE) {
        tile.rows = (int)MIN(labels->count - first, TILE);
        struct labels part = labels_slice(objective, labels, first, tile.rows);
        for (int h = 0; h < objective->head_count; h++) {
            tile.head = &objective->heads[h];
            size_t at = first * tile.logit_stride + tile.head->first_logit;
            tile.logits = logits + at;
            tile.targets = part.targets + tile.head->first_target;
            tile.out.gradient = out.gradient ? out.gradient + at : NULL;
            tile.out.curvature = out.curvature ? out.curvature + at : NULL;
            tile_weigh(&tile, part.weights, scale);
            if (tile.head->kind == TASK_MULTICLASS)
                softmax_losses(&tile);
            else
                independent_losses(&tile);
        }
    }
    double total = 0;
    for (size_t r = 0; r < MIN(labels->count, TILE); r++)
        total += tile.loss[r];
    return total;
}

double objective_scale(const struct objective *objective, size_t rows)
{
    return objective->reduction == REDUCTION_MEAN && rows > 0 ? 1 / (double)rows : 1;
}

double objective_loss(const struct objective *objective, const float *logits,
                      const struct labels *labels, float *gradient)
{
    return objective_part(objective, logits, labels, objective_scale(objective, labels->count),
                          (struct derivatives){.gradient = gradient});
}

struct labels labels_slice(const struct objective *objective, const struct labels *labels,
                           size_t first, size_t count)
{
    return (struct labels){
        .count = count,
        .targets = labels->targets + first * objective->target_count,
        .weights = labels->weights ? labels->weights + first : NULL,
    };
}

void head_probabilities(const struct head *head, const float *row_logits, double *out)
{
    const float *logits = row_logits + head->first_logit;
    if (head->kind != TASK_MULTICLASS) {
        for (size_t k = 0; k < (size_t)head->logit_count; k++) {
            double odds = exp(-fabs((double)logits[k]));
            bool positive = logits[k] > 0;
            out[2 * k + positive] = 1 / (1 + odds);
            out[2 * k + !positive] = odds / (1 + odds);
        }
        return;
    }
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
