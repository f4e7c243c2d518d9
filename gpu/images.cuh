/* The kernels for images; part of kernels.cu. A convolution is a product by cuBLAS between two
 * matrices in the temporary memory, each with a row for every output pixel of the batch: the
 * patches that the pixels see, and the pixels themselves. */
#pragma once

#include "adanet/compute/images/plain.h"

/* In the cells of an output, the feature is a pixel and the unit a channel. */
static __device__ size_t value_count(const struct op *op, const struct op_call *call)
{
    return cell_count(call->row_count, output_pixels(op), op->columns);
}

static __device__ void put_value(const struct op *op, const struct op_call *call,
                                 const struct epilogue *epilogue, struct cell at, float x)
{
    struct epilogue_view bound =
        pixel_epilogue(epilogue_at(call, epilogue), at.feature, op->columns);
    epilogue_value(&bound, x, at.row, at.unit);
}

KERNEL(pixels)
{
    EACH (i, cell_count(call->row_count, 1, op->pixels.shape.height)) {
        struct cell at = cell_of(i, 1, op->pixels.shape.height);
        read_line(&op->pixels, call, at.row, at.unit);
    }
}

KERNEL(unfold)
{
    const struct window *window = &op->convolution.window;
    const struct image_shape in = window->in, out = window->out;
    struct matrix images = matrix_at(call, op->convolution.in);
    EACH (i, cell_count(call->row_count, image_pixels(out), patch_size(window))) {
        struct cell at = cell_of(i, image_pixels(out), patch_size(window));
        int tap = at.unit / in.channels;
        int y = at.feature / out.width * window->stride - window->padding + tap / window->width;
        int x = at.feature % out.width * window->stride - window->padding + tap % window->width;
        bool is_inside = y >= 0 && y < in.height && x >= 0 && x < in.width;
        ((float *)cursor->temporary)[i] =
            is_inside
                ? row_of(images, at.row)[(y * in.width + x) * in.channels + at.unit % in.channels]
                : 0;
    }
}

KERNEL(gather_pulls)
{
    const struct convolution_op *convolution = &op->convolution;
    struct matrix pulls =
        matrix_at(call, op->kind == OP_KERNEL_GRADIENT ? convolution->pulls : convolution->in);
    float *to = (float *)cursor->temporary + patches_size(&convolution->window, call->capacity);
    int size = (int)image_size(convolution->window.out);
    EACH (i, cell_count(call->row_count, 1, size)) {
        struct cell at = cell_of(i, 1, size);
        to[i] = row_of(pulls, at.row)[at.unit];
    }
}

KERNEL(epilogue_convolution)
{
    const float *sums =
        (float *)cursor->temporary + patches_size(&op->convolution.window, call->capacity);
    EACH (i, value_count(op, call))
        put_value(op, call, &op->convolution.epilogue, cell_of(i, output_pixels(op), op->columns),
                  sums[i]);
}

KERNEL(fold)
{
    const struct window *window = &op->convolution.window;
    EACH (item, value_count(op, call)) {
        struct cell at = cell_of(item, output_pixels(op), op->columns);
        struct matrix patches = {(float *)cursor->temporary, (size_t)patch_size(window)};
        struct patch patch = patch_of(window, true, at.feature);
        size_t first = (size_t)at.row * image_pixels(window->out);
        float sum = 0;
        for (int i = 0; i < patch.down.count; i++)
            for (int j = 0; j < patch.across.count; j++)
                sum +=
                    row_of(patches,
                           first + patch_pixel(&patch, i,
                                               j))[patch_tap(&patch, i, j) * op->columns + at.unit];
        put_value(op, call, &op->convolution.epilogue, at, sum);
    }
}

KERNEL(pool_windows)
{
    EACH (i, value_count(op, call)) {
        struct cell at = cell_of(i, output_pixels(op), op->columns);
        put_value(op, call, &op->pool.epilogue, at,
                  op->kind == OP_POOL ? pooled(op, call, at.row, at.feature, at.unit)
                                      : unpooled(op, call, at.row, at.feature, at.unit));
    }
}

KERNEL(channel_sums)
{
    EACH (i, cell_count(call->row_count, 1, op->columns)) {
        struct cell at = cell_of(i, 1, op->columns);
        sum_channel(op, call, at.row, at.unit);
    }
}

KERNEL(batch_norm)
{
    EACH (c, op->columns)
        find_norm_terms(op, call, (int)c);
}

KERNEL(rescale)
{
    EACH (i, value_count(op, call)) {
        struct cell at = cell_of(i, output_pixels(op), op->columns);
        put_value(op, call, &op->rescale.epilogue, at,
                  rescaled(op, call, at.row, at.feature, at.unit));
    }
}
