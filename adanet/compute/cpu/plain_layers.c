/* The definitions of the operations between layers. */
#include <string.h>

#include "adanet/compute/cpu/kernels.h"
#include "adanet/compute/plain.h"

void plain_epilogue(const struct epilogue_view *bound, struct matrix values, struct rectangle block)
{
    for (int r = 0; r < block.rows; r++)
        for (int c = 0; c < block.columns; c++)
            epilogue_value(bound, row_of(values, r)[c], block.row + r, block.column + c);
}

static void product(const struct op *op, const struct op_call *call)
{
    struct factors f = factors_at(call, op);
    struct epilogue_view bound = epilogue_at(call, &op->product.epilogue);
    bool rounded = rounds_factors(op, call);
    for (int i = 0; i < f.rows; i++) {
        for (int j = 0; j < f.columns; j++) {
            float sum = 0;
            for (int k = 0; k < f.depth; k++)
                sum += plain_term(rounded, f.a[i * f.a_row + k * f.a_depth],
                                  f.b[k * f.b_depth + j * f.b_column]);
            epilogue_value(&bound, sum, i, j);
        }
    }
}

static void map(const struct op *op, const struct op_call *call)
{
    struct epilogue_view bound = epilogue_at(call, &op->map.epilogue);
    plain_epilogue(&bound, matrix_at(call, op->map.in),
                   (struct rectangle){.rows = call->row_count, .columns = op->columns});
}

static void column_sum(const struct op *op, const struct op_call *call)
{
    struct matrix in = matrix_at(call, op->column_sum.in);
    struct matrix factor = optional_at(call, op->column_sum.factor);
    float *out = floats_at(call, op->column_sum.out);
    memset(out, 0, (size_t)op->columns * sizeof *out);
    for (int r = 0; r < call->row_count; r++)
        for (int c = 0; c < op->columns; c++)
            out[c] += row_of(in, r)[c] * (factor.data ? row_of(factor, r)[c] : 1);
}

static void normalize_row(const struct op *op, const struct op_call *call, int r)
{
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

static void normalize(const struct op *op, const struct op_call *call)
{
    for (int r = 0; r < call->row_count; r++)
        normalize_row(op, call, r);
}

static void normalize_gradient_row(const struct op *op, const struct op_call *call, int r)
{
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

static void normalize_gradient(const struct op *op, const struct op_call *call)
{
    for (int r = 0; r < call->row_count; r++)
        normalize_gradient_row(op, call, r);
}

void install_plain_layers(struct kernels *kernels)
{
    kernels->run[OP_PRODUCT] = product;
    kernels->run[OP_MAP] = map;
    kernels->run[OP_COLUMN_SUM] = column_sum;
    kernels->run[OP_NORMALIZE] = normalize;
    kernels->run[OP_NORMALIZE_GRADIENT] = normalize_gradient;
}
