/* The scalar arithmetic that every implementation of the operations has in common. */
#pragma once

#include <math.h>

#include "adanet/base/random.h"
#include "adanet/compute/op.h"

#define TWO_PI 6.28318530717958647692f
#define SELU_SCALE 1.0507009873554805f
#define SELU_ALPHA 1.6732632423543772f

/* Beyond this a squashed number is 3 to the last bit, and its square might overflow. */
#define SQUASH_LIMIT 1e6f

/* A value is kept if (its row's key ^ its column's key) * DROPOUT_MIXER, as a signed number, is at
 * least `threshold`. With well-mixed keys that one multiplication per value is enough. */
#define DROPOUT_MIXER 0x9e3779b1U

struct dropout {
    uint32_t row_seed, column_seed;
    int32_t threshold;
    float scale; /* of the values kept */
};

PORTABLE struct dropout dropout_for(float share, int layer, uint64_t key, int64_t step)
{
    uint64_t seeds = random_bits(random_bits(key, (uint64_t)step), (uint64_t)layer);
    double threshold = (double)share * 0x1p32 + INT32_MIN;
    return (struct dropout){
        .row_seed = (uint32_t)seeds,
        .column_seed = (uint32_t)(seeds >> 32),
        .threshold = threshold < INT32_MAX ? (int32_t)threshold : INT32_MAX,
        .scale = 1 / (1 - share),
    };
}

/* Turns a seed plus a position into a key, with MurmurHash3's finalizer. A macro, so that it serves
 * vectors too. */
#define DROPOUT_SCRAMBLE(x)                      \
    do {                                         \
        (x) = ((x) ^ ((x) >> 16)) * 0x85ebca6bU; \
        (x) = ((x) ^ ((x) >> 13)) * 0xc2b2ae35U; \
        (x) ^= (x) >> 16;                        \
    } while (0)

PORTABLE uint32_t dropout_key(uint32_t seed, int position)
{
    uint32_t x = seed + (uint32_t)position;
    DROPOUT_SCRAMBLE(x);
    return x;
}

/* How much of the bin from edges[0] to edges[1] lies below x. */
PORTABLE float bin_share(const float *edges, float x)
{
    float share = (x - edges[0]) / (edges[1] - edges[0]);
    share = share > 0 ? share : 0;
    return share < 1 ? share : 1;
}

PORTABLE float clip_factor(double squared_length, float limit)
{
    double length = sqrt(squared_length);
    return length > limit ? (float)(limit / length) : 1;
}

/* An update's coefficients at one step. Every optimizer is a case of
 *
 *   g += coupled_decay * w
 *   m = momentum_kept * m + momentum_added * g          (m = g without momenta)
 *   v = square_kept * v + square_added * g^2
 *   w = shrink * w - rate * m / (sqrt(v) + epsilon)     (no division without squares) */
struct update_rule {
    float clip, l1, sign, coupled_decay;
    float momentum_kept, momentum_added, square_kept, square_added;
    float shrink, rate, epsilon;
};

PORTABLE float average_rate(const struct average_op *average, const struct training_step *step)
{
    if (average->rate == 0)
        return step->averaging_rate;
    return fmaxf(average->rate, 1 / (float)(step->number + 1));
}

PORTABLE double whole_power(double base, int64_t exponent)
{
    double power = 1;
    for (; exponent > 0; exponent >>= 1) {
        if (exponent & 1)
            power *= base;
        base *= base;
    }
    return power;
}

PORTABLE struct update_rule update_rule_for(const struct update_op *update,
                                            const struct training_step *step, float clip)
{
    float rate = step->learning_rate * update->rate_multiplier;
    bool decoupled = update->optimizer == OPTIMIZER_ADAMW;
    struct update_rule rule = {
        .clip = clip,
        .l1 = update->l1,
        .sign = update->sign,
        .coupled_decay = decoupled ? 0 : update->weight_decay,
        .momentum_kept = (float)update->beta1,
        .momentum_added = 1,
        .square_kept = 1,
        .square_added = 1,
        .shrink = decoupled ? 1 - rate * update->weight_decay : 1,
        .rate = rate,
        .epsilon = update->epsilon,
    };
    if (decoupled || update->optimizer == OPTIMIZER_ADAM) {
        /* Both corrections move into the rate and epsilon, out of the loop over the weights. */
        double root = sqrt(1 - whole_power(update->beta2, step->number + 1));
        rule.momentum_added = (float)(1 - update->beta1);
        rule.square_kept = (float)update->beta2;
        rule.square_added = (float)(1 - update->beta2);
        rule.rate = (float)(rate * root / (1 - whole_power(update->beta1, step->number + 1)));
        rule.epsilon = (float)(update->epsilon * root);
    }
    /* A weight whose gradient has always been 0 must not become 0 / 0. */
    rule.epsilon = rule.epsilon > 1e-30f ? rule.epsilon : 1e-30f;
    return rule;
}
