/* The kinds of loss, and the formulas of regression, which the heads and the kernels share. */
#pragma once

#include "adanet/compute/float_bits.h"

enum loss_kind { LOSS_SQUARED, LOSS_ABSOLUTE, LOSS_HUBER, LOSS_LOGISTIC, LOSS_SOFTMAX };

/* A loss, with its first and second derivatives by the error. */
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
