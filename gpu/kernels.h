/* What the host and the kernels both know. */
#pragma once

#include "adanet/compute/backend.h"
#include "adanet/compute/call.h"

/* One network's place in a job. It lies on the device, as does all that it points to, and the last
 * kernel of a step moves it on. So every step launches the same work, and one graph serves all. */
struct cursor {
    struct op_call call;
    size_t rows_before;
    const struct readout *readouts;
    int readout_count;
    void *temporary; /* what the first half of an operation leaves for the second */
};

enum {
    BLOCK_THREADS = 128,
    BIN_THREADS = 32, /* share the bins of one feature and unit */
    BAG_THREADS = 32, /* share the rows of a bag's table, for one unit */
    MAX_CLIP_PARTS = 1024,
};

/* Of a product in `temporary`. Tensor cores want rows that start on 16 bytes. */
PORTABLE size_t product_stride(const struct op *op)
{
    return ((size_t)op->columns + 3) / 4 * 4;
}

PORTABLE int product_rows(const struct op *op, int batch_rows)
{
    return op->product.form == PRODUCT_ATB ? op->product.a_columns : batch_rows;
}

PORTABLE int product_depth(const struct op *op, int batch_rows)
{
    return op->product.form == PRODUCT_ATB ? batch_rows : op->product.a_columns;
}

/* Of a convolution's patches in `temporary`, which its outputs follow. */
PORTABLE size_t patches_size(const struct window *window, size_t capacity)
{
    return (capacity * image_pixels(window->out) * patch_size(window) + 3) / 4 * 4;
}

PORTABLE size_t clip_parts(const struct op *op)
{
    return MIN(op->clip.count / 64 + 1, (size_t)MAX_CLIP_PARTS);
}

/* Each takes a struct op and the cursors, and runs on a grid of any width, with a row of blocks for
 * each network. */
struct gpu_kernels {
    const void *pick, *indicate, *embed, *embed_gradient, *bag, *bag_gradient;
    const void *running_sums, *piecewise, *piecewise_gradient, *periodic, *periodic_gradient;
    const void *epilogue_product, *map, *column_sum, *normalize, *normalize_gradient;
    const void *pixels, *unfold, *gather_pulls, *epilogue_convolution, *fold;
    const void *pool_windows, *channel_sums, *batch_norm, *rescale;
    const void *row_losses, *add_losses;
    const void *sum_squares, *clip, *update, *update_levels, *average;
    const void *read_out, *end_step;
};

extern const struct gpu_kernels gpu_kernels;
