/* What the CPU's kernels have in common. */
#pragma once

#include "adanet/compute/call.h"
#include "adanet/compute/float_bits.h"

typedef void kernel(const struct op *op, const struct op_call *call);

struct kernels {
    kernel *run[OP_KIND_COUNT];
    bool in_parts; /* whether the operations in work_of() heed the call's part */
};

void install_plain_inputs(struct kernels *kernels);
void install_plain_layers(struct kernels *kernels);
void install_plain_images(struct kernels *kernels);
void install_plain_updates(struct kernels *kernels);
void install_blas(struct kernels *kernels);
void install_avx2(struct kernels *kernels);
void install_avx512(struct kernels *kernels);
void install_neon(struct kernels *kernels);

struct range {
    size_t first, end;
};

/* One of `part_count` even shares of `count` items, cut at multiples of `grain`. */
static inline struct range share_of(size_t count, size_t grain, int part, int part_count)
{
    size_t grains = (count + grain - 1) / grain;
    return (struct range){MIN(count, grains * part / part_count * grain),
                          MIN(count, grains * (part + 1) / part_count * grain)};
}

static inline struct range own_rows(const struct op_call *call)
{
    return share_of((size_t)call->row_count, 1, call->part, call->part_count);
}

/* Element (i, k) of the left factor is a[i * a_row + k * a_depth], and (k, j) of the right one is
 * b[k * b_depth + j * b_column]. */
struct factors {
    const float *a, *b;
    size_t a_row, a_depth, b_depth, b_column;
    int rows, columns, depth;
};

static inline struct factors factors_at(const struct op_call *call, const struct op *op)
{
    const struct product_op *product = &op->product;
    bool at = product->form == PRODUCT_ATB;
    bool bt = product->form == PRODUCT_ABT;
    return (struct factors){
        .a = floats_at(call, product->a),
        .b = floats_at(call, product->b),
        .a_row = at ? 1 : product->a.stride,
        .a_depth = at ? product->a.stride : 1,
        .b_depth = bt ? 1 : product->b.stride,
        .b_column = bt ? product->b.stride : 1,
        .rows = at ? product->a_columns : call->row_count,
        .columns = op->columns,
        .depth = at ? call->row_count : product->a_columns,
    };
}

static inline bool rounds_factors(const struct op *op, const struct op_call *call)
{
    return op->may_round && call->has_bf16;
}

/* One term of a product or convolution. */
static inline float plain_term(bool rounded, float a, float b)
{
    return rounded ? nearest_bf16(a) * nearest_bf16(b) : a * b;
}

/* A rectangle of an output. */
struct rectangle {
    int row, rows, column, columns;
};

kernel plain_loss;

/* `values` holds just that block. */
void plain_epilogue(const struct epilogue_view *bound, struct matrix values,
                    struct rectangle block);

static inline double sum_of_squares(const float *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)values[i] * values[i];
    return sum;
}
