/* The kinds of loss, and the formulas of regression, which the heads and the kernels share. */
#pragma once

#include <stdbool.h>

#include "adanet/compute/float_bits.h"

enum loss_kind {
    LOSS_SQUARED,
    LOSS_ABSOLUTE,
    LOSS_HUBER,
    LOSS_POISSON,
    LOSS_TWEEDIE,
    LOSS_LOGISTIC,
    LOSS_SOFTMAX,
};

PORTABLE bool loss_is_deviance(enum loss_kind kind)
{
    return kind == LOSS_POISSON || kind == LOSS_TWEEDIE;
}

/* A loss, with its first and second derivatives by the logit. */
struct error_loss {
    float loss, slope, curvature;
};

/* For the squared, absolute and Huber losses. */
PORTABLE struct error_loss error_loss_at(enum loss_kind kind, float huber_delta, float error)
{
    struct error_loss at = {error * error, 2 * error, 2};
    float size = fabsf(error);
    if (kind == LOSS_ABSOLUTE) {
        at.loss = size;
        at.slope = copysignf((float)(error != 0), error);
        at.curvature = 0;
    } else if (kind == LOSS_HUBER) {
        float inner = magnitude_up_to(error, huber_delta);
        at.loss = inner * (size - inner / 2);
        at.slope = copysignf(inner, error);
        at.curvature = (float)(inner == size);
    }
    return at;
}

/* The factor that aims the absolute loss at a quantile, and so makes it twice the pinball loss. */
PORTABLE float quantile_tilt(float level, float error)
{
    return 2 * (error > 0 ? 1 - level : level);
}

/* It keeps a mean, and what is computed from it, finite and above zero. */
#define LARGEST_LOG_MEAN 30.0f

/* NaN stays. */
PORTABLE float bounded_log_mean(float logit)
{
    return fabsf(logit) > LARGEST_LOG_MEAN ? copysignf(LARGEST_LOG_MEAN, logit) : logit;
}

/* Tweedie's deviance of a target from the mean exp(logit). A power of 1 gives Poisson's. */
PORTABLE struct error_loss deviance_at(float power, float logit, float target)
{
    float mean = expf(bounded_log_mean(logit)), ratio = target > 0 ? target / mean : 0;
    float rise = 2 - power, fall = power - 1, size = 2 * mean, misfit = 1 - ratio;
    if (power > 1) {
        size = 2 * expf(rise * bounded_log_mean(logit));
        misfit = (fall + rise * ratio - (ratio > 0 ? powf(ratio, rise) : 0)) / (rise * fall);
    } else if (ratio > 0) {
        misfit += ratio * logf(ratio);
    }
    struct error_loss at = {size * misfit, size * (1 - ratio), size * (rise + fall * ratio)};
    return at;
}
