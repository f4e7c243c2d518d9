/* The best that can be predicted without looking at a row. */
#include <math.h>

#include "adanet/heads/objective.h"

enum { LABELS_AT_ONCE = 512, BISECTIONS = 64 };

/* One target of the labels. */
struct sample {
    const struct labels *labels;
    const float *values;
    size_t stride;
};

/* A row without the target weighs nothing. */
static double weight_at(const struct sample *sample, size_t row)
{
    return isnan(sample->values[row * sample->stride]) ? 0 : labels_weight(sample->labels, row);
}

/* The derivative of the absolute or Huber loss of a constant, or rather its sign. */
static double robust_slope(const struct head *head, const struct sample *sample, double constant)
{
    double slope = 0, delta = head->huber_delta;
    for (size_t r = 0; r < sample->labels->count; r++) {
        if (weight_at(sample, r) == 0)
            continue;
        double error = constant - sample->values[r * sample->stride];
        double pull =
            head->loss == LOSS_HUBER ? MAX(-delta, MIN(error, delta)) : (error >= 0) - (error < 0);
        slope += weight_at(sample, r) * pull;
    }
    return slope;
}

static float central_value(const struct head *head, const struct sample *sample)
{
    double sum = 0, weight = 0;
    float low = INFINITY, high = -INFINITY;
    for (size_t r = 0; r < sample->labels->count; r++) {
        if (weight_at(sample, r) == 0)
            continue;
        float value = sample->values[r * sample->stride];
        sum += weight_at(sample, r) * value;
        weight += weight_at(sample, r);
        low = MIN(low, value);
        high = MAX(high, value);
    }
    if (!(weight > 0))
        return 0;
    if (head->loss == LOSS_SQUARED)
        return (float)(sum / weight);

    if (robust_slope(head, sample, low) >= 0)
        return low;
    for (int i = 0; i < BISECTIONS; i++) {
        float middle = low / 2 + high / 2;
        if (middle <= low || middle >= high)
            break;
        if (robust_slope(head, sample, middle) >= 0)
            high = middle;
        else
            low = middle;
    }
    return high;
}

/* The log of each label's share. One that never occurs counts as half of the lightest row. */
static void log_shares(const struct sample *sample, int label_count, float *out)
{
    for (int first = 0; first < label_count; first += LABELS_AT_ONCE) {
        double totals[LABELS_AT_ONCE] = {0}, all = 0, lightest = INFINITY;
        for (size_t r = 0; r < sample->labels->count; r++) {
            double weight = weight_at(sample, r);
            if (weight == 0)
                continue;
            int label = (int)sample->values[r * sample->stride] - first;
            if (label >= 0 && label < LABELS_AT_ONCE)
                totals[label] += weight;
            lightest = MIN(lightest, weight);
            all += weight;
        }
        for (int k = 0; k < MIN(label_count - first, LABELS_AT_ONCE); k++)
            out[first + k] = all > 0 ? (float)log(MAX(totals[k], lightest / 2) / all) : 0;
    }
}

void objective_constant(const struct objective *objective, const struct labels *labels,
                        float *logits)
{
    for (int h = 0; h < objective->head_count; h++) {
        const struct head *head = &objective->heads[h];
        for (int t = 0; t < head->target_count; t++) {
            struct sample sample = {labels, labels->targets + head->first_target + t,
                                    objective->target_count};
            float *out = logits + head->first_logit + t;
            if (head->kind == TASK_REGRESSION) {
                *out = central_value(head, &sample);
            } else if (head->kind == TASK_MULTICLASS) {
                log_shares(&sample, head->logit_count, out);
            } else {
                float shares[2];
                log_shares(&sample, 2, shares);
                *out = shares[1] - shares[0];
            }
        }
    }
}
