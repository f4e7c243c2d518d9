/* The operations between layers, other than products. */
#include "adanet/compute/cpu/simd/vector.h"

static void map(const struct op *op, const struct op_call *call)
{
    struct epilogue_view bound = epilogue_at(call, &op->map.epilogue);
    struct matrix in = matrix_at(call, op->map.in);
    for (int r = 0; r < call->row_count; r += EPILOGUE_ROWS) {
        struct rectangle block = {r, MIN(EPILOGUE_ROWS, call->row_count - r), 0, op->columns};
        PER_ISA(epilogue)(&bound, corner(in, r, 0), &block);
    }
}

enum { SUM_VECTORS = 8 };

/* Each vector has `count` columns. */
INLINE void sum_columns(struct matrix in, struct matrix factor, int rows, int vectors, int count,
                        float *out)
{
    vec sums[SUM_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++)
        sums[v] = vec_zero();
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            vec x = vec_load(row_of(in, r) + v * LANES, count);
            sums[v] = factor.data
                          ? vec_fma(x, vec_load(row_of(factor, r) + v * LANES, count), sums[v])
                          : sums[v] + x;
        }
    }
    UNROLLED
    for (int v = 0; v < vectors; v++)
        vec_store(out + v * LANES, sums[v], count);
}

static void column_sum(const struct op *op, const struct op_call *call)
{
    struct matrix in = matrix_at(call, op->column_sum.in);
    struct matrix factor = optional_at(call, op->column_sum.factor);
    float *out = floats_at(call, op->column_sum.out);
    int c = 0;
    for (; c + SUM_VECTORS * LANES <= op->columns; c += SUM_VECTORS * LANES)
        sum_columns(corner(in, 0, c), optional_corner(factor, 0, c), call->row_count, SUM_VECTORS,
                    LANES, out + c);
    for (; c < op->columns; c += LANES)
        sum_columns(corner(in, 0, c), optional_corner(factor, 0, c), call->row_count, 1,
                    op->columns - c, out + c);
}

static void normalize(const struct op *op, const struct op_call *call)
{
    int width = op->columns;
    for (int r = 0; r < call->row_count; r++) {
        const float *values = row_of(matrix_at(call, op->normalize.values), r);
        float *normalized = row_of(matrix_at(call, op->normalize.normalized), r);
        vec sum = vec_zero();
        for (int c = 0; c < width; c += LANES)
            sum += vec_load(values + c, width - c);
        float mean = vec_sum(sum) / (float)width;
        vec squares = vec_zero();
        for (int c = 0; c < width; c += LANES) {
            vec gap = vec_first(vec_load(values + c, width - c) - mean, width - c, vec_zero());
            squares = vec_fma(gap, gap, squares);
        }
        float scale = 1 / sqrtf(vec_sum(squares) / (float)width + NORM_EPSILON);
        for (int c = 0; c < width; c += LANES)
            vec_store(normalized + c, (vec_load(values + c, width - c) - mean) * scale, width - c);
        *row_of(matrix_at(call, op->normalize.scale), r) = scale;
    }
}

static void normalize_gradient(const struct op *op, const struct op_call *call)
{
    int width = op->columns;
    for (int r = 0; r < call->row_count; r++) {
        float *pulls = row_of(matrix_at(call, op->normalize.values), r);
        const float *normalized = row_of(matrix_at(call, op->normalize.normalized), r);
        float scale = *row_of(matrix_at(call, op->normalize.scale), r);
        vec sum = vec_zero();
        vec along = vec_zero();
        for (int c = 0; c < width; c += LANES) {
            vec pull = vec_load(pulls + c, width - c);
            sum += pull;
            along = vec_fma(pull, vec_load(normalized + c, width - c), along);
        }
        sum = vec_set(vec_sum(sum) / (float)width);
        along = vec_set(vec_sum(along) / (float)width);
        for (int c = 0; c < width; c += LANES) {
            vec common = vec_fma(along, vec_load(normalized + c, width - c), sum);
            vec_store(pulls + c, (vec_load(pulls + c, width - c) - common) * scale, width - c);
        }
    }
}

void PER_ISA(install_layers)(struct kernels *kernels)
{
    kernels->run[OP_MAP] = map;
    kernels->run[OP_COLUMN_SUM] = column_sum;
    kernels->run[OP_NORMALIZE] = normalize;
    kernels->run[OP_NORMALIZE_GRADIENT] = normalize_gradient;
}
