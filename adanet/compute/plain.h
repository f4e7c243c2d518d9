/* The operations on one value or row, which the CPU's plain loops and the GPU's kernels share. */
#pragma once

#include "adanet/compute/call.h"

/* ---- Inputs ---- */

PORTABLE float picked(float x, enum pick_mode mode)
{
    if (mode == PICK_MISSING)
        return isnan(x) ? 1 : 0;
    if (isnan(x))
        return 0;
    if (mode == PICK_VALUE)
        return x;
    x = MAX(-SQUASH_LIMIT, MIN(x, SQUASH_LIMIT));
    return x / sqrtf(1 + x * x / 9);
}

/* The last bin from `low` to `high` that starts at or below x, or else the first. */
PORTABLE uint32_t find_bin(const float *edges, uint32_t low, uint32_t high, float x)
{
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        if (edges[middle] <= x)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* ---- Layers ---- */

/* Each keeps a NaN, so that a diverged network shows in its loss. */
PORTABLE float activate(enum activation activation, float x, float *slope)
{
    switch (activation) {
    case ACTIVATION_RELU:
        *slope = x > 0 ? 1 : 0;
        return x < 0 ? 0 : x;
    case ACTIVATION_SILU: {
        float gate = 1 / (1 + expf(-x));
        *slope = gate + x * gate * (1 - gate);
        return x * gate;
    }
    case ACTIVATION_TANH: {
        float y = tanhf(x);
        *slope = 1 - y * y;
        return y;
    }
    case ACTIVATION_SELU:
        *slope = x > 0 ? SELU_SCALE : SELU_SCALE * SELU_ALPHA * expf(x);
        return x > 0 ? SELU_SCALE * x : *slope - SELU_SCALE * SELU_ALPHA;
    case ACTIVATION_IDENTITY:
        break;
    }
    *slope = 1;
    return x;
}

PORTABLE float dropout_factor(const struct dropout *dropout, int row, int column)
{
    uint32_t keys = dropout_key(dropout->row_seed, row) ^ dropout_key(dropout->column_seed, column);
    return (int32_t)(keys * DROPOUT_MIXER) >= dropout->threshold ? dropout->scale : 0;
}

PORTABLE void epilogue_value(const struct epilogue_view *bound, float x, int row, int column)
{
    float *out = row_of(bound->out, row) + column;
    float bias = bound->bias ? bound->bias[column] : 0;
    if (bound->linear) {
        if (bound->factor.data)
            x *= row_of(bound->factor, row)[column];
        *out = bound->accumulate ? x + bias + *out : x + bias;
        return;
    }
    float slope = 0;
    float kept = bound->drops ? dropout_factor(&bound->dropout, row, column) : 1;
    *out = kept * activate(bound->activation, x + bias, &slope);
    if (bound->slope.data)
        row_of(bound->slope, row)[column] = kept * slope;
}

/* ---- Updates ---- */

PORTABLE void update_range(const struct updater *updater, size_t first, size_t end)
{
    const struct update_rule rule = updater->rule;
    for (size_t i = first; i < end; i++) {
        float weight = updater->weights[i];
        float sign = (float)((weight > 0) - (weight < 0));
        float gradient =
            rule.clip * updater->gradients[i] + rule.l1 * sign + rule.coupled_decay * weight;
        float move = gradient;
        if (updater->momenta) {
            move = rule.momentum_kept * updater->momenta[i] + rule.momentum_added * gradient;
            updater->momenta[i] = move;
        }
        if (updater->squares) {
            float *square = &updater->squares[i];
            *square = rule.square_kept * *square + rule.square_added * gradient * gradient;
            move /= sqrtf(*square) + rule.epsilon;
        }
        weight = rule.shrink * weight - rule.rate * move;
        updater->weights[i] = rule.sign * weight < 0 ? 0 : weight;
    }
}
