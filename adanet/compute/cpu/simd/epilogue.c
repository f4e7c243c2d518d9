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

/* Both of these do one vector's width of the block, from its column `c`. Stores may alias
 * anything, so what the loops need is read into locals first. */

INLINE void activate_columns(const struct epilogue_view *bound, enum activation activation,
                             const uint32_t *row_keys, struct matrix values,
                             const struct rectangle *block, int c, int count)
{
    int column = block->column + c;
    vec bias = bound->bias ? vec_load(bound->bias + column, count) : vec_zero();
    struct matrix out = corner(bound->out, block->row, column);
    struct matrix slopes = optional_corner(bound->slope, block->row, column);
    vec scale = vec_set(row_keys ? bound->dropout.scale : 1);
    int32_t threshold = bound->dropout.threshold;
    uvec column_keys = dropout_keys(bound->dropout.column_seed, column);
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

INLINE void scale_columns(const struct epilogue_view *bound, struct matrix values,
                          const struct rectangle *block, int c, int count)
{
    int column = block->column + c;
    vec bias = bound->bias ? vec_load(bound->bias + column, count) : vec_zero();
    struct matrix out = corner(bound->out, block->row, column);
    struct matrix factor = optional_corner(bound->factor, block->row, column);
    bool accumulate = bound->accumulate;
    for (int r = 0, rows = block->rows; r < rows; r++) {
        vec x = vec_load(row_of(values, r) + c, count);
        x = factor.data ? vec_fma(x, vec_load(row_of(factor, r), count), bias) : x + bias;
        if (accumulate)
            x += vec_load(row_of(out, r), count);
        vec_store(row_of(out, r), x, count);
    }
}

INLINE void activate_block(const struct epilogue_view *bound, enum activation activation,
                           const uint32_t *row_keys, struct matrix values,
                           const struct rectangle *block)
{
    int c = 0;
    for (; c + LANES <= block->columns; c += LANES)
        activate_columns(bound, activation, row_keys, values, block, c, LANES);
    if (c < block->columns)
        activate_columns(bound, activation, row_keys, values, block, c, block->columns - c);
}

INLINE void epilogue_with(const struct epilogue_view *bound, enum activation activation,
                          struct matrix values, const struct rectangle *block)
{
    if (!bound->drops) {
        activate_block(bound, activation, NULL, values, block);
        return;
    }
    union {
        uvec all[(EPILOGUE_ROWS + LANES - 1) / LANES];
        uint32_t each[EPILOGUE_ROWS];
    } row_keys;
    UNROLLED
    for (int r = 0; r < EPILOGUE_ROWS; r += LANES)
        row_keys.all[r / LANES] = dropout_keys(bound->dropout.row_seed, block->row + r);
    activate_block(bound, activation, row_keys.each, values, block);
}

static void epilogue_linear(const struct epilogue_view *bound, struct matrix values,
                            const struct rectangle *block)
{
    int c = 0;
    for (; c + LANES <= block->columns; c += LANES)
        scale_columns(bound, values, block, c, LANES);
    if (c < block->columns)
        scale_columns(bound, values, block, c, block->columns - c);
}

void PER_ISA(epilogue)(const struct epilogue_view *bound, struct matrix values,
                       const struct rectangle *block)
{
    if (bound->linear)
        epilogue_linear(bound, values, block);
    else if (bound->activation == ACTIVATION_SILU)
        epilogue_with(bound, ACTIVATION_SILU, values, block);
    else if (bound->activation == ACTIVATION_RELU)
        epilogue_with(bound, ACTIVATION_RELU, values, block);
    else if (bound->activation == ACTIVATION_SELU)
        epilogue_with(bound, ACTIVATION_SELU, values, block);
    else
        epilogue_with(bound, bound->activation, values, block);
}
