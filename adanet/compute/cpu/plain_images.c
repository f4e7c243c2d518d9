/* The definitions of the operations on images. */
#include "adanet/compute/images/plain.h"

#include "adanet/compute/cpu/kernels.h"

typedef float value_of(const struct op *op, const struct op_call *call, int row, int pixel, int c);

static void each_value(const struct op *op, const struct op_call *call,
                       const struct epilogue *epilogue, value_of *value)
{
    for (int pixel = 0; pixel < output_pixels(op); pixel++) {
        struct epilogue_view bound =
            pixel_epilogue(epilogue_at(call, epilogue), pixel, op->columns);
        for (int r = 0; r < call->row_count; r++)
            for (int c = 0; c < op->columns; c++)
                epilogue_value(&bound, value(op, call, r, pixel, c), r, c);
    }
}

static void pixels(const struct op *op, const struct op_call *call)
{
    for (int r = 0; r < call->row_count; r++)
        for (int y = 0; y < op->pixels.shape.height; y++)
            read_pixels(&op->pixels, call, r, y, 0, 1);
}

static float convolved(const struct op *op, const struct op_call *call, int row, int pixel, int c)
{
    const struct window *window = &op->convolution.window;
    bool backward = op->kind == OP_CONVOLVE_GRADIENT;
    bool rounded = rounds_factors(op, call);
    int depth = backward ? window->out.channels : window->in.channels;
    const float *in = row_of(matrix_at(call, op->convolution.in), row);
    struct matrix weights = matrix_at(call, op->convolution.kernel);
    struct patch patch = patch_of(window, backward, pixel);
    float sum = 0;
    for (int i = 0; i < patch.down.count; i++) {
        for (int j = 0; j < patch.across.count; j++) {
            struct matrix tap = corner(weights, patch_tap(&patch, i, j) * window->in.channels, 0);
            for (int k = 0; k < depth; k++)
                sum += plain_term(rounded, in[patch_pixel(&patch, i, j) * depth + k],
                                  backward ? row_of(tap, c)[k] : row_of(tap, k)[c]);
        }
    }
    return sum;
}

static void convolve(const struct op *op, const struct op_call *call)
{
    each_value(op, call, &op->convolution.epilogue, convolved);
}

static void add_outer_product(struct matrix out, const float *a, int rows, const float *b,
                              int columns, bool rounded)
{
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < columns; c++)
            row_of(out, r)[c] += plain_term(rounded, a[r], b[c]);
}

static void kernel_gradient(const struct op *op, const struct op_call *call)
{
    const struct window *window = &op->convolution.window;
    int channels = window->in.channels;
    struct matrix out = matrix_at(call, op->convolution.kernel);
    memset(out.data, 0, out.stride * window->height * window->width * channels * sizeof(float));
    for (int r = 0; r < call->row_count; r++) {
        const float *in = row_of(matrix_at(call, op->convolution.in), r);
        const float *pulls = row_of(matrix_at(call, op->convolution.pulls), r);
        for (int pixel = 0; pixel < image_pixels(window->out); pixel++, pulls += op->columns) {
            struct patch patch = patch_of(window, false, pixel);
            for (int i = 0; i < patch.down.count; i++)
                for (int j = 0; j < patch.across.count; j++)
                    add_outer_product(corner(out, patch_tap(&patch, i, j) * channels, 0),
                                      in + patch_pixel(&patch, i, j) * channels, channels, pulls,
                                      op->columns, rounds_factors(op, call));
        }
    }
}

static void pool(const struct op *op, const struct op_call *call)
{
    each_value(op, call, &op->pool.epilogue, op->kind == OP_POOL ? pooled : unpooled);
}

static void sum_channel(const struct op *op, const struct op_call *call, int row, int c)
{
    const struct channel_sums_op *sums = &op->channel_sums;
    const float *in = row_of(matrix_at(call, sums->in), row) + c;
    struct matrix pulls = optional_corner(optional_at(call, sums->pulls), row, c);
    float center = floats_at(call, sums->center)[c], plain = 0, weighted = 0;
    for (int at = 0; at < sums->pixels * op->columns; at += op->columns) {
        float gap = in[at] - center, x = pulls.data ? pulls.data[at] : gap;
        plain += x;
        weighted += x * gap;
    }
    row_of(matrix_at(call, sums->out), row)[c] = plain;
    row_of(matrix_at(call, sums->out), row)[op->columns + c] = weighted;
}

static void channel_sums(const struct op *op, const struct op_call *call)
{
    for (int r = 0; r < call->row_count; r++)
        for (int c = 0; c < op->columns; c++)
            sum_channel(op, call, r, c);
}

static void batch_norm(const struct op *op, const struct op_call *call)
{
    for (int c = 0; c < op->columns; c++)
        find_norm_terms(op, call, c);
}

static void rescale(const struct op *op, const struct op_call *call)
{
    each_value(op, call, &op->rescale.epilogue, rescaled);
}

void install_plain_images(struct kernels *kernels)
{
    kernels->run[OP_PIXELS] = pixels;
    kernels->run[OP_CONVOLVE] = kernels->run[OP_CONVOLVE_GRADIENT] = convolve;
    kernels->run[OP_KERNEL_GRADIENT] = kernel_gradient;
    kernels->run[OP_POOL] = kernels->run[OP_POOL_GRADIENT] = pool;
    kernels->run[OP_CHANNEL_SUMS] = channel_sums;
    kernels->run[OP_BATCH_NORM] = batch_norm;
    kernels->run[OP_RESCALE] = rescale;
}
