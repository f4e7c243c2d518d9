/* The operations on one value or line of an image, for the CPU's plain loops and the GPU. */
#pragma once

#include "adanet/compute/plain.h"

/* The epilogue of one pixel, whose columns are its channels. */
PORTABLE struct epilogue_view pixel_epilogue(struct epilogue_view bound, int pixel, int channels)
{
    bound.out = corner(bound.out, 0, pixel * channels);
    bound.factor = optional_corner(bound.factor, 0, pixel * channels);
    bound.slope = optional_corner(bound.slope, 0, pixel * channels);
    return bound;
}

PORTABLE int clamped(int place, int size)
{
    return MAX(0, MIN(place, size - 1));
}

/* Every `step`th pixel of a line, from `first` on. */
PORTABLE void read_pixels(const struct pixels_op *pixels, const struct op_call *call, int row,
                          int y, int first, int step)
{
    const struct image_shape shape = pixels->shape;
    uint64_t bits = 0;
    if (pixels->shift > 0 || pixels->flip) {
        uint64_t key = random_bits(call->key, (uint64_t)call->step->number);
        bits = random_bits(random_bits(key, (uint64_t)pixels->layer), call->share.before + row);
    }
    int choices = 2 * pixels->shift + 1;
    int down = (int)(bits & 0xffffff) % choices - pixels->shift;
    int across = (int)(bits >> 24 & 0xffffff) % choices - pixels->shift;
    bool mirrored = pixels->flip && bits >> 63;

    size_t line = (size_t)shape.width * shape.channels;
    const uint8_t *from =
        (const uint8_t *)row_of(matrix_at(call, pixels->table), table_row(call, row)) +
        clamped(y + down, shape.height) * line;
    float *to = row_of(matrix_at(call, pixels->out), row) + y * line;
    for (int x = first; x < shape.width; x += step) {
        int source = clamped((mirrored ? shape.width - 1 - x : x) + across, shape.width);
        for (int c = 0; c < shape.channels; c++)
            to[x * shape.channels + c] =
                ((float)from[source * shape.channels + c] - pixels->center[c]) * pixels->scale[c];
    }
}

PORTABLE float pooled(const struct op *op, const struct op_call *call, int row, int pixel, int c)
{
    const struct pool_op *pool = &op->pool;
    const float *in = row_of(matrix_at(call, pool->in), row) + c;
    struct patch patch = patch_of(&pool->window, false, pixel);
    float sum = 0, largest = in[patch_pixel(&patch, 0, 0) * op->columns];
    int chosen = patch_tap(&patch, 0, 0);
    for (int i = 0; i < patch.down.count; i++) {
        for (int j = 0; j < patch.across.count; j++) {
            float x = in[patch_pixel(&patch, i, j) * op->columns];
            sum += x;
            chosen = largest < x ? patch_tap(&patch, i, j) : chosen;
            largest = largest < x ? x : largest;
        }
    }
    if (pool->chosen.space)
        row_of(matrix_at(call, pool->chosen), row)[pixel * op->columns + c] = (float)chosen;
    return pool->method == POOL_MAX ? largest : sum * mean_factor(&pool->window, pixel);
}

PORTABLE float unpooled(const struct op *op, const struct op_call *call, int row, int pixel, int c)
{
    const struct pool_op *pool = &op->pool;
    const float *pulls = row_of(matrix_at(call, pool->in), row) + c;
    struct patch patch = patch_of(&pool->window, true, pixel);
    float sum = 0;
    for (int i = 0; i < patch.down.count; i++) {
        for (int j = 0; j < patch.across.count; j++) {
            int output = patch_pixel(&patch, i, j), at = output * op->columns;
            if (pool->method == POOL_MEAN)
                sum += pulls[at] * mean_factor(&pool->window, output);
            else if (row_of(matrix_at(call, pool->chosen), row)[at + c] ==
                     (float)patch_tap(&patch, i, j))
                sum += pulls[at];
        }
    }
    return sum;
}

PORTABLE void find_norm_terms(const struct op *op, const struct op_call *call, int c)
{
    const struct batch_norm_op *norm = &op->batch_norm;
    int channels = op->columns;
    float *terms = floats_at(call, norm->terms) + c;
    float *mean = floats_at(call, norm->mean) + c, *variance = floats_at(call, norm->variance) + c;
    float gain = floats_at(call, norm->gain)[c], bias = floats_at(call, norm->bias)[c];
    float count = (float)call->row_count * (float)norm->pixels;
    if (norm->mode == NORM_BATCH) {
        const float *sums = floats_at(call, norm->sums) + c;
        float gap = sums[0] / count, spread = sums[channels] / count - gap * gap;
        float share = (float)call->row_count /
                      (float)(call->share.before + call->row_count + call->share.after);
        *mean = floats_at(call, norm->center)[c] + gap;
        *variance = spread < 0 ? 0 : spread;
        floats_at(call, norm->results[0])[c] = share * *mean;
        floats_at(call, norm->results[1])[c] = share * *variance;
    }
    float inverse = 1 / sqrtf(*variance + NORM_EPSILON);
    if (norm->mode != NORM_GRADIENT) {
        terms[0] = gain * inverse;
        terms[channels] = bias - *mean * terms[0];
        return;
    }
    const float *sums = floats_at(call, norm->sums) + c;
    float by_gain = sums[channels] * inverse, by_pull = gain * inverse;
    floats_at(call, norm->results[0])[c] = by_gain;
    floats_at(call, norm->results[1])[c] = sums[0];
    terms[0] = -by_pull * inverse * by_gain / count;
    terms[channels] = -by_pull * sums[0] / count - *mean * terms[0];
    terms[2 * channels] = by_pull;
}

PORTABLE float rescaled(const struct op *op, const struct op_call *call, int row, int pixel, int c)
{
    const struct rescale_op *rescale = &op->rescale;
    const float *terms = floats_at(call, rescale->terms) + c;
    int at = pixel * op->columns + c;
    float x = row_of(matrix_at(call, rescale->in), row)[at] * terms[0] + terms[op->columns];
    if (rescale->pulls.space)
        x += row_of(matrix_at(call, rescale->pulls), row)[at] * terms[2 * op->columns];
    return x;
}

/* The pixels in each row of an operation's output. */
PORTABLE int output_pixels(const struct op *op)
{
    if (op->kind == OP_RESCALE)
        return op->rescale.pixels;
    bool pools = op->kind == OP_POOL || op->kind == OP_POOL_GRADIENT;
    const struct window *window = pools ? &op->pool.window : &op->convolution.window;
    return image_pixels(op->kind == OP_POOL || op->kind == OP_CONVOLVE ? window->out : window->in);
}
