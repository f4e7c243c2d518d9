/* The losses of one logit, which the CPU's plain loops and the GPU's kernels share. Each writes the
 * logit's gradient, and gives its loss. `source` is the place of row `r` in the table. */
#pragma once

#include "adanet/compute/call.h"

PORTABLE bool is_blank(const struct op *op, float truth)
{
    return !op->loss.distill && isnan(truth);
}

PORTABLE float regression_loss(const struct op *op, const struct loss_view *view, int r,
                               size_t source, int c)
{
    int per_truth = view->levels && !op->loss.distill ? op->loss.level_count : 1;
    float truth = row_of(view->truth, source)[c / per_truth];
    float error = is_blank(op, truth) ? 0 : loss_logit(view, r, source, c) - truth;
    struct error_loss at = error_loss_at(op->loss.kind, op->loss.huber_delta, error);
    float weight = loss_weight(view, source);
    if (view->levels)
        weight *= quantile_tilt(view->levels[c % op->loss.level_count], error);
    put_gradient(op, row_of(view->gradient, r) + c, weight * at.slope);
    return weight * at.loss;
}

PORTABLE float deviance_loss(const struct op *op, const struct loss_view *view, int r,
                             size_t source, int c)
{
    float truth = row_of(view->truth, source)[c];
    float weight = is_blank(op, truth) ? 0 : loss_weight(view, source);
    float target = op->loss.distill ? expf(bounded_log_mean(truth)) : truth;
    struct error_loss at = deviance_at(op->loss.power, loss_logit(view, r, source, c), target);
    put_gradient(op, row_of(view->gradient, r) + c, weight * at.slope);
    return weight * at.loss;
}

PORTABLE float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

PORTABLE float softplus(float x)
{
    return (x < 0 ? 0 : x) + log1pf(expf(-fabsf(x)));
}

PORTABLE float cross_entropy(const struct op *op, const struct loss_view *view, int r,
                             size_t source, int c)
{
    float weight = loss_weight(view, source), logit = loss_logit(view, r, source, c);
    float truth = row_of(view->truth, source)[c];
    float yes = op->loss.distill ? sigmoid(truth) : truth;
    float no = 1 - yes;
    if (is_blank(op, truth))
        yes = no = 0;
    if (view->class_weights) {
        no *= view->class_weights[0];
        yes *= view->class_weights[1];
        logit += view->class_shifts[1] - view->class_shifts[0];
    }
    put_gradient(op, row_of(view->gradient, r) + c,
                 weight * (no * sigmoid(logit) - yes * sigmoid(-logit)));
    return weight * (no * softplus(logit) + yes * softplus(-logit));
}

/* For any kind but softmax. */
PORTABLE float logit_loss(const struct op *op, const struct loss_view *view, int r, size_t source,
                          int c)
{
    switch (op->loss.kind) {
    case LOSS_LOGISTIC:
        return cross_entropy(op, view, r, source, c);
    case LOSS_POISSON:
    case LOSS_TWEEDIE:
        return deviance_loss(op, view, r, source, c);
    case LOSS_SQUARED:
    case LOSS_ABSOLUTE:
    case LOSS_HUBER:
    case LOSS_SOFTMAX:
        break;
    }
    return regression_loss(op, view, r, source, c);
}

/* ---- Softmax ---- */

/* log(sum(exp(x))), taken one x at a time without overflow. */
struct log_sum {
    float largest, sum;
};

PORTABLE void log_sum_add(struct log_sum *total, float x)
{
    if (x > total->largest) {
        total->sum = total->sum * expf(total->largest - x) + 1;
        total->largest = x;
    } else {
        total->sum += expf(x - total->largest);
    }
}

PORTABLE float log_share(struct log_sum total, float x)
{
    return x - total.largest - logf(total.sum);
}

PORTABLE float class_logit(const struct loss_view *view, int row, size_t source, int label)
{
    float logit = loss_logit(view, row, source, label);
    return view->class_shifts ? logit + view->class_shifts[label] : logit;
}

/* What a row's classes have in common. The first two come from softmax_add() for every class, and
 * the last is then the sum of their class_mass(). */
struct softmax {
    struct log_sum own, teacher;
    float mass;
};

PORTABLE struct softmax softmax_start(void)
{
    return (struct softmax){{-INFINITY, 0}, {-INFINITY, 0}, 0};
}

PORTABLE void softmax_add(struct softmax *softmax, const struct op *op,
                          const struct loss_view *view, int r, size_t source, int label)
{
    log_sum_add(&softmax->own, class_logit(view, r, source, label));
    if (op->loss.distill)
        log_sum_add(&softmax->teacher, row_of(view->truth, source)[label]);
}

/* A label's weighted share of the target. */
PORTABLE float class_mass(const struct softmax *softmax, const struct op *op,
                          const struct loss_view *view, size_t source, int label)
{
    const float *truth = row_of(view->truth, source);
    float share = op->loss.distill ? expf(log_share(softmax->teacher, truth[label]))
                                   : (float)(*truth == (float)label);
    return view->class_weights ? share * view->class_weights[label] : share;
}

PORTABLE float class_loss(const struct softmax *softmax, const struct op *op,
                          const struct loss_view *view, int r, size_t source, int label)
{
    float weight = loss_weight(view, source), mass = class_mass(softmax, op, view, source, label);
    float log_probability = log_share(softmax->own, class_logit(view, r, source, label));
    put_gradient(op, row_of(view->gradient, r) + label,
                 weight * (softmax->mass * expf(log_probability) - mass));
    return -(weight * mass * log_probability);
}
