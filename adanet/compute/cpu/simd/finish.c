/* Bias, activation, dropout and their slopes, on a block that is still in the first cache. */
#include "adanet/compute/cpu/simd/functions.h"

/* dropout_key() of LANES positions. */
INLINE uvec dropout_keys(uint32_t seed, int first)
{
    uvec x = lane_numbers() + (seed + (uint32_t)first);
    DROPOUT_SCRAMBLE(x);
    return x;
}

/* Gives kept * activation(x), and the slope of that. */
INLINE vec activate(enum activation activation, vec x, vec kept, vec *slope)
{
    switch (activation) {
    case ACTIVATION_RELU:
        *slope = vec_if_less(vec_zero(), x, kept, vec_zero());
        return x * *slope;
    case ACTIVATION_SILU: {
        vec gate = vec_sigmoid(x);
        vec kept_gate = kept * gate;
        vec y = x * kept_gate;
        *slope = vec_fma(y, 1.0f - gate, kept_gate);
        return y;
    }
    case ACTIVATION_TANH: {
        vec y = 1.0f - 2.0f / (1.0f + vec_exp(2, x));
        *slope = kept * vec_fma(-y, y, vec_set(1));
        return kept * y;
    }
    case ACTIVATION_SELU: {
        vec curve = SELU_SCALE * SELU_ALPHA * vec_exp(1, x);
        *slope = kept * vec_if_less(vec_zero(), x, vec_set(SELU_SCALE), curve);
        return kept * vec_if_less(vec_zero(), x, SELU_SCALE * x, curve - SELU_SCALE * SELU_ALPHA);
    }
    case ACTIVATION_IDENTITY:
        break;
    }
    *slope = kept;
    return kept * x;
}

/* Both of these finish one vector's width of the block, from its column `c`. Stores may alias
 * anything, so what the loops need is read into locals first. */

INLINE void activate_columns(const struct finisher *finisher, enum activation activation,
                             const uint32_t *row_keys, struct matrix values,
                             const struct block *block, int c, int count)
{
    int column = block->column + c;
    vec bias = finisher->bias ? vec_load(finisher->bias + column, count) : vec_zero();
    struct matrix out = corner(finisher->out, block->row, column);
    struct matrix slopes = optional_corner(finisher->slope, block->row, column);
    vec scale = vec_set(row_keys ? finisher->dropout.scale : 1);
    int32_t threshold = finisher->dropout.threshold;
    uvec column_keys = dropout_keys(finisher->dropout.column_seed, column);
    for (int r = 0, rows = block->rows; r < rows; r++) {
        vec kept = scale;
        if (row_keys)
            kept = vec_zero_below((column_keys ^ row_keys[r]) * DROPOUT_MIXER, threshold, scale);
        vec slope;
        vec x = vec_load(row_of(values, r) + c, count) + bias;
        vec_store(row_of(out, r), activate(activation, x, kept, &slope), count);
        if (slopes.data)
            vec_store(row_of(slopes, r), slope, count);
    }
}

INLINE void scale_columns(const struct finisher *finisher, struct matrix values,
                          const struct block *block, int c, int count)
{
    int column = block->column + c;
    vec bias = finisher->bias ? vec_load(finisher->bias + column, count) : vec_zero();
    struct matrix out = corner(finisher->out, block->row, column);
    struct matrix factor = optional_corner(finisher->factor, block->row, column);
    bool accumulate = finisher->accumulate;
    for (int r = 0, rows = block->rows; r < rows; r++) {
        vec x = vec_load(row_of(values, r) + c, count);
        x = factor.data ? vec_fma(x, vec_load(row_of(factor, r), count), bias) : x + bias;
        if (accumulate)
            x += vec_load(row_of(out, r), count);
        vec_store(row_of(out, r), x, count);
    }
}

INLINE void activate_block(const struct finisher *finisher, enum activation activation,
                           const uint32_t *row_keys, struct matrix values,
                           const struct block *block)
{
    int c = 0;
    for (; c + LANES <= block->columns; c += LANES)
        activate_columns(finisher, activation, row_keys, values, block, c, LANES);
    if (c < block->columns)
        activate_columns(finisher, activation, row_keys, values, block, c, block->columns - c);
}

INLINE void finish_with(const struct finisher *finisher, enum activation activation,
                        struct matrix values, const struct block *block)
{
    if (!finisher->drops) {
        activate_block(finisher, activation, NULL, values, block);
        return;
    }
    _Static_assert((int)FINISH_ROWS <= LANES, "one vector must hold the rows' keys");
    union {
        uvec all;
        uint32_t each[LANES];
    } row_keys = {dropout_keys(finisher->dropout.row_seed, block->row)};
    activate_block(finisher, activation, row_keys.each, values, block);
}

static void finish_linear(const struct finisher *finisher, struct matrix values,
                          const struct block *block)
{
    int c = 0;
    for (; c + LANES <= block->columns; c += LANES)
        scale_columns(finisher, values, block, c, LANES);
    if (c < block->columns)
        scale_columns(finisher, values, block, c, block->columns - c);
}

void PER_ISA(finish)(const struct finisher *finisher, struct matrix values,
                     const struct block *block)
{
    if (finisher->linear)
        finish_linear(finisher, values, block);
    else if (finisher->activation == ACTIVATION_SILU)
        finish_with(finisher, ACTIVATION_SILU, values, block);
    else if (finisher->activation == ACTIVATION_RELU)
        finish_with(finisher, ACTIVATION_RELU, values, block);
    else
        finish_with(finisher, finisher->activation, values, block);
}
