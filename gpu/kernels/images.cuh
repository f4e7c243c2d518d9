/* Images. A convolution is a product by cuBLAS between two matrices in the temporary memory, each
 * with a row for every output pixel of the batch: the patches that the pixels see, and the pixels
 * themselves. Neighbouring threads take neighbouring channels, which lie side by side. */
#pragma once

#include "adanet/compute/images/plain.h"
#include "gpu/kernels/threads.cuh"

/* A warp takes a line. */
ROUTINE(read_images)
{
    EACH_BY_WARP (i, cell_count(call->row_count, 1, op->pixels.shape.height)) {
        struct cell at = cell_of(i, 1, op->pixels.shape.height);
        read_pixels(&op->pixels, call, at.row, at.unit, lane(), WARP_THREADS);
    }
}

ROUTINE(unfold)
{
    const struct window window = op->convolution.window;
    const struct image_shape in = window.in, out = window.out;
    struct matrix images = matrix_at(call, op->convolution.in);
    float *patches = crew.cursor->temporary;
    EACH (i, cell_count(call->row_count, image_pixels(out), patch_size(&window))) {
        struct cell at = cell_of(i, image_pixels(out), patch_size(&window));
        int tap = at.unit / in.channels, channel = at.unit % in.channels;
        int y = at.feature / out.width * window.stride - window.padding + tap / window.width;
        int x = at.feature % out.width * window.stride - window.padding + tap % window.width;
        bool is_inside = y >= 0 && y < in.height && x >= 0 && x < in.width;
        patches[i] =
            is_inside ? row_of(images, at.row)[(y * in.width + x) * in.channels + channel] : 0;
    }
}

DEVICE float *convolution_outputs(const struct op *op, const struct op_call *call, struct crew crew)
{
    return crew.cursor->temporary + patches_size(&op->convolution.window, call->capacity);
}

ROUTINE(gather_pulls)
{
    const struct convolution_op *convolution = &op->convolution;
    struct matrix pulls =
        matrix_at(call, op->kind == OP_KERNEL_GRADIENT ? convolution->pulls : convolution->in);
    float *to = convolution_outputs(op, call, crew);
    int size = (int)image_size(convolution->window.out);
    EACH (i, cell_count(call->row_count, 1, size)) {
        struct cell at = cell_of(i, 1, size);
        to[i] = row_of(pulls, at.row)[at.unit];
    }
}

/* An input's gradient, gathered from the patches that saw it, so that no two threads add to it. */
DEVICE float folded(const struct op *op, struct crew crew, struct cell at)
{
    const struct window *window = &op->convolution.window;
    struct matrix patches = {crew.cursor->temporary, (size_t)patch_size(window)};
    struct patch patch = patch_of(window, true, at.feature);
    size_t first = (size_t)at.row * image_pixels(window->out);
    float sum = 0;
    for (int i = 0; i < patch.down.count; i++) {
        for (int j = 0; j < patch.across.count; j++) {
            const float *taps = row_of(patches, first + patch_pixel(&patch, i, j));
            sum += taps[patch_tap(&patch, i, j) * op->columns + at.unit];
        }
    }
    return sum;
}

/* In the cells of an output, the feature is a pixel and the unit a channel. */
ROUTINE(write_images)
{
    enum op_kind kind = op->kind;
    bool pools = kind == OP_POOL || kind == OP_POOL_GRADIENT;
    struct epilogue_view bound = epilogue_at(call, kind == OP_RESCALE ? &op->rescale.epilogue
                                                   : pools            ? &op->pool.epilogue
                                                                      : &op->convolution.epilogue);
    int pixels = output_pixels(op), channels = op->columns;
    EACH (i, cell_count(call->row_count, pixels, channels)) {
        struct cell at = cell_of(i, pixels, channels);
        float x = kind == OP_CONVOLVE            ? convolution_outputs(op, call, crew)[i]
                  : kind == OP_CONVOLVE_GRADIENT ? folded(op, crew, at)
                  : kind == OP_POOL              ? pooled(op, call, at.row, at.feature, at.unit)
                  : kind == OP_POOL_GRADIENT     ? unpooled(op, call, at.row, at.feature, at.unit)
                                                 : rescaled(op, call, at.row, at.feature, at.unit);
        struct epilogue_view of_pixel = pixel_epilogue(bound, at.feature, channels);
        epilogue_value(&of_pixel, x, at.row, at.unit);
    }
}

/* A block takes a tile of one image's channels, and as many pixels at once as its threads cover. */
ROUTINE(channel_sums)
{
    const struct channel_sums_op *sums = &op->channel_sums;
    struct matrix in = matrix_at(call, sums->in), pulls = optional_at(call, sums->pulls);
    int channels = op->columns, width = tile_width(channels), thread = (int)threadIdx.x;
    EACH_BY_BLOCK (i, cell_count(call->row_count, 1, tile_count(channels))) {
        struct cell at = cell_of(i, 1, tile_count(channels));
        int c = at.unit * WARP_THREADS + thread % width;
        float center = c < channels ? floats_at(call, sums->center)[c] : 0, plain = 0, weighted = 0;
        for (int p = thread / width; c < channels && p < sums->pixels; p += BLOCK_THREADS / width) {
            float gap = row_of(in, at.row)[p * channels + c] - center;
            float x = pulls.data ? row_of(pulls, at.row)[p * channels + c] : gap;
            plain += x;
            weighted += x * gap;
        }
        plain = (float)block_sum(plain, width);
        weighted = (float)block_sum(weighted, width);
        if (thread < width && c < channels) {
            row_of(matrix_at(call, sums->out), at.row)[c] = plain;
            row_of(matrix_at(call, sums->out), at.row)[channels + c] = weighted;
        }
    }
}

ROUTINE(batch_norm)
{
    EACH (c, op->columns)
        find_norm_terms(op, call, (int)c);
}
