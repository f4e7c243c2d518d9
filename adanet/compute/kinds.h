/* The choices that specs name and operations carry out. */
#pragma once

enum activation {
    ACTIVATION_IDENTITY,
    ACTIVATION_RELU,
    ACTIVATION_SILU,
    ACTIVATION_TANH,
    ACTIVATION_SELU,
};

enum pool_method { POOL_MAX, POOL_MEAN };

/* With g the gradient, r the learning rate and t the step, counted from 1:
 *
 *   sgd       w -= r g
 *   momentum  m = momentum m + g;  w -= r m
 *   adagrad   v += g^2, from initial_accumulator;  w -= r g / (sqrt(v) + epsilon)
 *   adam      m and v average g and g^2;  w -= r m' / (sqrt(v') + epsilon), with m' and v'
 *             corrected for their start at zero by 1 - beta^t
 *   adamw     w -= r weight_decay w, then as adam
 *
 * The others add weight_decay * w to g. */
enum optimizer_kind {
    OPTIMIZER_SGD,
    OPTIMIZER_MOMENTUM,
    OPTIMIZER_ADAGRAD,
    OPTIMIZER_ADAM,
    OPTIMIZER_ADAMW,
};
