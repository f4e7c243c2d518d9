/* Quantiles: a target has a logit for each level, which loses the absolute error, tilted. Nothing
 * keeps the logits in order, so predictions sort them. That never raises the loss. */
#include "adanet/heads/regression.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

#define SIGN_BIT 0x80000000U

/* Keys rise as their floats do. */
static uint32_t key_of(float value)
{
    uint32_t bits = (uint32_t)bits_of_float(value);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static float value_of(uint32_t key)
{
    return float_of_bits((int32_t)(key & SIGN_BIT ? key & ~SIGN_BIT : ~key));
}

/* The least value with more than `below` of weight at or under it, found one digit at a time. */
static float select_value(const struct target_column *column, double below)
{
    uint64_t found = 0;
    for (int shift = 2 * DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
        double weights[DIGITS] = {0};
        uint64_t last = 0, digit = 0;
        for (size_t r = 0; r < column->labels->count; r++) {
            uint64_t key = key_of(column->values[r * column->stride]) >> shift;
            if (key / DIGITS != found || target_column_weight(column, r) == 0)
                continue;
            weights[key % DIGITS] += target_column_weight(column, r);
            last = MAX(last, key % DIGITS);
        }
        while (digit < last && weights[digit] <= below)
            below -= weights[digit++];
        found = found * DIGITS + digit;
    }
    return value_of((uint32_t)found);
}

/* A model stores these, so each lies midway between two rows, and is the value of neither. */
static void constant(const struct head *head, const struct target_column *column, float *logits)
{
    double total = 0, rows = 0;
    for (size_t r = 0; r < column->labels->count; r++) {
        total += target_column_weight(column, r);
        rows += target_column_weight(column, r) > 0;
    }
    for (int k = 0; k < head->logit_count; k++) {
        if (rows == 0) {
            logits[k] = 0;
            continue;
        }
        double half = total / rows / 2;
        double below = fmax(2 * half, fmin(head_level(head, k) * total, total - 2 * half));
        logits[k] = select_value(column, below - half) / 2 + select_value(column, below + half) / 2;
    }
}

static void values(const struct head *head, const float *logits, float *out)
{
    float sorted[MAX_VALUES] = {0};
    for (int k = 0; k < head->logit_count; k++) {
        int at = k;
        for (; at > 0 && sorted[at - 1] > logits[k]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = logits[k];
    }
    for (int i = 0; i < head_value_count(head); i++)
        out[i] = sorted[head_value_rank(head, i)];
}

const struct head_rules quantile_head = {
    .adjective = "quantile",
    .target_kind = TASK_REGRESSION,
    .takes_several_targets = true,
    .response = RESPONSE_IDENTITY,
    .metrics = METRICS_OF_VALUES | METRICS_OF_QUANTILES,
    .has_choice_of_loss = true, /* only the solver's, which rounds the corner */
    .add_losses = regression_add_losses,
    .constant = constant,
    .values = values,
};
