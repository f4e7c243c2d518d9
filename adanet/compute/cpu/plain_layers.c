/* The definitions of the operations between layers. */
#include <string.h>

#include "adanet/compute/cpu/kernels.h"

/* Each keeps a NaN, so that a diverged network shows in its loss. */
static float activate(enum activation activation, float x, float *slope)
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

static float dropout_factor(const struct dropout *dropout, int row, int column)
{
    uint32_t keys = dropout_key(dropout->row_seed, row) ^ dropout_key(dropout->column_seed, column);
    return (int32_t)(keys * DROPOUT_MIXER) >= dropout->threshold ? dropout->scale : 0;
}

static void finish_value(const struct finisher *finisher, float x, int row, int column)
{
    float *out = row_of(finisher->out, row) + column;
    float bias = finisher->bias ? finisher->bias[column] : 0;
    if (finisher->linear) {
        if (finisher->factor.data)
            x *= row_of(finisher->factor, row)[column];
        *out = finisher->accumulate ? x + bias + *out : x + bias;
        return;
    }
    float slope = 0;
    float kept = finisher->drops ? dropout_factor(&finisher->dropout, row, column) : 1;
    *out = kept * activate(finisher->activation, x + bias, &slope);
    if (finisher->slope.data)
        row_of(finisher->slope, row)[column] = kept * slope;
}

void plain_finish(const struct finisher *finisher, struct matrix values, struct block block)
{
    for (int r = 0; r < block.rows; r++)
        for (int c = 0; c < block.columns; c++)
            finish_value(finisher, row_of(values, r)[c], block.row + r, block.column + c);
}

static void product(const struct op *op, const struct call *call)
{
    struct factors f = factors_at(call, op);
    struct finisher finisher = finisher_at(call, &op->product.finish);
    for (int i = 0; i < f.rows; i++) {
        for (int j = 0; j < f.columns; j++) {
            float sum = 0;
            for (int k = 0; k < f.depth; k++)
                sum += f.a[i * f.a_row + k * f.a_depth] * f.b[k * f.b_depth + j * f.b_column];
            finish_value(&finisher, sum, i, j);
        }
    }
}

static void map(const struct op *op, const struct call *call)
{
    struct finisher finisher = finisher_at(call, &op->map.finish);
    plain_finish(&finisher, matrix_at(call, op->map.in),
                 (struct block){.rows = call->row_count, .columns = op->columns});
}

static void column_sum(const struct op *op, const struct call *call)
{
    struct matrix in = matrix_at(call, op->column_sum.in);
    struct matrix factor = matrix_at(call, op->column_sum.factor);
    float *out = floats_at(call, op->column_sum.out);
    memset(out, 0, (size_t)op->columns * sizeof *out);
    for (int r = 0; r < call->row_count; r++)
        for (int c = 0; c < op->columns; c++)
            out[c] += row_of(in, r)[c] * (factor.data ? row_of(factor, r)[c] : 1);
}

static void normalize(const struct op *op, const struct call *call)
{
    for (int r = 0; r < call->row_count; r++) {
        const float *values = row_of(matrix_at(call, op->normalize.values), r);
        float *normalized = row_of(matrix_at(call, op->normalize.normalized), r);
        float sum = 0;
        for (int c = 0; c < op->columns; c++)
            sum += values[c];
        float mean = sum / (float)op->columns;
        float squares = 0;
        for (int c = 0; c < op->columns; c++)
            squares += (values[c] - mean) * (values[c] - mean);
        float scale = 1 / sqrtf(squares / (float)op->columns + NORM_EPSILON);
        for (int c = 0; c < op->columns; c++)
            normalized[c] = (values[c] - mean) * scale;
        *row_of(matrix_at(call, op->normalize.scale), r) = scale;
    }
}

static void normalize_gradient(const struct op *op, const struct call *call)
{
    for (int r = 0; r < call->row_count; r++) {
        float *pulls = row_of(matrix_at(call, op->normalize.values), r);
        const float *normalized = row_of(matrix_at(call, op->normalize.normalized), r);
        float scale = *row_of(matrix_at(call, op->normalize.scale), r);
        float sum = 0;
        float along = 0;
        for (int c = 0; c < op->columns; c++) {
            sum += pulls[c];
            along += pulls[c] * normalized[c];
        }
        for (int c = 0; c < op->columns; c++)
            pulls[c] = scale * (pulls[c] - (sum + along * normalized[c]) / (float)op->columns);
    }
}

void install_plain_layers(struct kernels *kernels)
{
    kernels->run[OP_PRODUCT] = product;
    kernels->run[OP_MAP] = map;
    kernels->run[OP_COLUMN_SUM] = column_sum;
    kernels->run[OP_NORMALIZE] = normalize;
    kernels->run[OP_NORMALIZE_GRADIENT] = normalize_gradient;
}
