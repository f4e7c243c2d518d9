/* The losses of one row, which the CPU's plain loops and the GPU's kernels share. */
#pragma once

#include "adanet/compute/call.h"

PORTABLE bool is_blank(const struct op *op, float truth)
{
    return !op->loss.distill && isnan(truth);
}

PORTABLE double regression_loss_row(const struct op *op, const struct op_call *call,
                                    const struct loss_view *view, int r)
{
    double total = 0;
    size_t source = table_row(call, r);
    int per_truth = view->levels && !op->loss.distill ? op->loss.level_count : 1;
    for (int c = 0; c < op->columns; c++) {
        float truth = row_of(view->truth, source)[c / per_truth];
        float error = is_blank(op, truth) ? 0 : loss_logit(view, r, source, c) - truth;
        struct error_loss at = error_loss_at(op->loss.kind, op->loss.huber_delta, error);
        float weight = loss_weight(view, source);
        if (view->levels)
            weight *= quantile_tilt(view->levels[c % op->loss.level_count], error);
        total += weight * at.loss;
        put_gradient(op, row_of(view->gradient, r) + c, weight * at.slope);
    }
    return total;
}

PORTABLE double deviance_row(const struct op *op, const struct op_call *call,
                             const struct loss_view *view, int r)
{
    double total = 0;
    size_t source = table_row(call, r);
    for (int c = 0; c < op->columns; c++) {
        float truth = row_of(view->truth, source)[c];
        float weight = is_blank(op, truth) ? 0 : loss_weight(view, source);
        float target = op->loss.distill ? expf(bounded_log_mean(truth)) : truth;
        struct error_loss at = deviance_at(op->loss.power, loss_logit(view, r, source, c), target);
        total += weight * at.loss;
        put_gradient(op, row_of(view->gradient, r) + c, weight * at.slope);
    }
    return total;
}

PORTABLE float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

PORTABLE float softplus(float x)
{
    return (x < 0 ? 0 : x) + log1pf(expf(-fabsf(x)));
}

PORTABLE double logistic_loss_row(const struct op *op, const struct op_call *call,
                                  const struct loss_view *view, int r)
{
    double total = 0;
    size_t source = table_row(call, r);
    float weight = loss_weight(view, source);
    for (int c = 0; c < op->columns; c++) {
        float logit = loss_logit(view, r, source, c);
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
        total += weight * (no * softplus(logit) + yes * softplus(-logit));
        put_gradient(op, row_of(view->gradient, r) + c,
                     weight * (no * sigmoid(logit) - yes * sigmoid(-logit)));
    }
    return total;
}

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

/* A label's weighted share of the target. */
PORTABLE float class_mass(const struct op *op, const struct loss_view *view, const float *truth,
                          struct log_sum teacher, int label)
{
    float share =
        op->loss.distill ? expf(log_share(teacher, truth[label])) : (float)(*truth == (float)label);
    return view->class_weights ? share * view->class_weights[label] : share;
}

PORTABLE double softmax_loss_row(const struct op *op, const struct op_call *call,
                                 const struct loss_view *view, int r)
{
    double total = 0;
    size_t source = table_row(call, r);
    const float *truth = row_of(view->truth, source);
    struct log_sum own = {-INFINITY, 0};
    struct log_sum teacher = own;
    for (int c = 0; c < op->columns; c++) {
        log_sum_add(&own, class_logit(view, r, source, c));
        if (op->loss.distill)
            log_sum_add(&teacher, truth[c]);
    }
    float all_mass = 0;
    for (int c = 0; c < op->columns; c++)
        all_mass += class_mass(op, view, truth, teacher, c);

    float weight = loss_weight(view, source);
    for (int c = 0; c < op->columns; c++) {
        float mass = class_mass(op, view, truth, teacher, c);
        float log_probability = log_share(own, class_logit(view, r, source, c));
        total -= weight * mass * log_probability;
        put_gradient(op, row_of(view->gradient, r) + c,
                     weight * (all_mass * expf(log_probability) - mass));
    }
    return total;
}

/* Writes the row's gradient, and gives its loss. */
PORTABLE double loss_row(const struct op *op, const struct op_call *call,
                         const struct loss_view *view, int r)
{
    switch (op->loss.kind) {
    case LOSS_LOGISTIC:
        return logistic_loss_row(op, call, view, r);
    case LOSS_SOFTMAX:
        return softmax_loss_row(op, call, view, r);
    case LOSS_POISSON:
    case LOSS_TWEEDIE:
        return deviance_row(op, call, view, r);
    case LOSS_SQUARED:
    case LOSS_ABSOLUTE:
    case LOSS_HUBER:
        break;
    }
    return regression_loss_row(op, call, view, r);
}
