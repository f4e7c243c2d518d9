/* The operations on images, other than convolutions. */
#include "adanet/compute/cpu/simd/vector.h"
#include "adanet/compute/images/plain.h"

enum { BLOCK_CHANNELS = 128 };

/* ---- Pooling. The rows of a block are one pixel of several images. ---- */

struct spot {
    const struct pool_op *pool;
    struct patch patch;
    int pixel, channels;
    struct matrix in, chosen; /* from the block's first row, and the vector's first channel */
};

/* Each of these gives one vector of `count` channels for each of `rows` images. */

INLINE void pool_largest(const struct spot *spot, int rows, int count, vec *out)
{
    const struct patch *patch = &spot->patch;
    vec chosen[EPILOGUE_ROWS] = {0};
    for (int i = 0; i < patch->down.count; i++) {
        for (int j = 0; j < patch->across.count; j++) {
            struct matrix in = corner(spot->in, 0, patch_pixel(patch, i, j) * spot->channels);
            vec tap = vec_set((float)patch_tap(patch, i, j));
            UNROLLED
            for (int r = 0; r < rows; r++) {
                vec x = vec_load(row_of(in, r), count);
                chosen[r] = i + j == 0 ? tap : vec_if_less(out[r], x, tap, chosen[r]);
                out[r] = i + j == 0 ? x : vec_max(x, out[r]);
            }
        }
    }
    if (!spot->chosen.data)
        return;
    UNROLLED
    for (int r = 0; r < rows; r++)
        vec_store(row_of(spot->chosen, r) + spot->pixel * spot->channels, chosen[r], count);
}

INLINE void unpool_largest(const struct spot *spot, int rows, int count, vec *out)
{
    const struct patch *patch = &spot->patch;
    for (int i = 0; i < patch->down.count; i++) {
        for (int j = 0; j < patch->across.count; j++) {
            int at = patch_pixel(patch, i, j) * spot->channels;
            vec tap = vec_set((float)patch_tap(patch, i, j));
            UNROLLED
            for (int r = 0; r < rows; r++) {
                vec gap = vec_abs(vec_load(row_of(spot->chosen, r) + at, count) - tap);
                out[r] += vec_if_less(gap, vec_set(1), vec_load(row_of(spot->in, r) + at, count),
                                      vec_zero());
            }
        }
    }
}

INLINE void pool_mean(const struct spot *spot, bool backward, int rows, int count, vec *out)
{
    const struct patch *patch = &spot->patch;
    float own = backward ? 0 : mean_factor(&spot->pool->window, spot->pixel);
    for (int i = 0; i < patch->down.count; i++) {
        for (int j = 0; j < patch->across.count; j++) {
            int pixel = patch_pixel(patch, i, j);
            vec factor = vec_set(backward ? mean_factor(&spot->pool->window, pixel) : own);
            UNROLLED
            for (int r = 0; r < rows; r++)
                out[r] = vec_fma(vec_load(row_of(spot->in, r) + pixel * spot->channels, count),
                                 factor, out[r]);
        }
    }
}

INLINE void pool_vector(const struct spot *spot, bool backward, int rows, int count, float *values)
{
    vec out[EPILOGUE_ROWS] = {0};
    if (spot->pool->method == POOL_MEAN)
        pool_mean(spot, backward, rows, count, out);
    else if (backward)
        unpool_largest(spot, rows, count, out);
    else
        pool_largest(spot, rows, count, out);
    UNROLLED
    for (int r = 0; r < rows; r++)
        vec_store(values + r * BLOCK_CHANNELS, out[r], LANES);
}

INLINE void pool_images(const struct op *op, const struct op_call *call, int row, int rows)
{
    _Alignas(CACHE_LINE) float values[EPILOGUE_ROWS * BLOCK_CHANNELS];
    bool backward = op->kind == OP_POOL_GRADIENT;
    struct matrix in = matrix_at(call, op->pool.in), chosen = optional_at(call, op->pool.chosen);
    const struct epilogue_view whole = epilogue_at(call, &op->pool.epilogue);
    struct spot spot = {&op->pool, .channels = op->columns};
    for (int pixels = output_pixels(op); spot.pixel < pixels; spot.pixel++) {
        struct epilogue_view bound = pixel_epilogue(whole, spot.pixel, op->columns);
        spot.patch = patch_of(&op->pool.window, backward, spot.pixel);
        for (int first = 0; first < op->columns; first += BLOCK_CHANNELS) {
            struct rectangle block = {row, rows, first, MIN(BLOCK_CHANNELS, op->columns - first)};
            for (int c = 0; c < block.columns; c += LANES) {
                spot.in = corner(in, row, first + c);
                spot.chosen = optional_corner(chosen, row, first + c);
                pool_vector(&spot, backward, rows, block.columns - c, values + c);
            }
            PER_ISA(epilogue)(&bound, (struct matrix){values, BLOCK_CHANNELS}, &block);
        }
    }
}

static void pool(const struct op *op, const struct op_call *call)
{
    struct range own = own_rows(call);
    for (; own.first + EPILOGUE_ROWS <= own.end; own.first += EPILOGUE_ROWS)
        pool_images(op, call, (int)own.first, EPILOGUE_ROWS);
    for (; own.first < own.end; own.first++)
        pool_images(op, call, (int)own.first, 1);
}

/* ---- Batch norm. The rows of a block are several pixels of one image. ---- */

static void channel_sums(const struct op *op, const struct op_call *call)
{
    const struct channel_sums_op *sums = &op->channel_sums;
    int channels = op->columns, end = sums->pixels * channels;
    struct range own = own_rows(call);
    for (int r = (int)own.first; r < (int)own.end; r++) {
        const float *in = row_of(matrix_at(call, sums->in), r);
        const float *pulls = optional_corner(optional_at(call, sums->pulls), r, 0).data;
        float *out = row_of(matrix_at(call, sums->out), r);
        for (int c = 0; c < channels; c += LANES) {
            int count = channels - c;
            vec center = vec_load(floats_at(call, sums->center) + c, count);
            vec plain = vec_zero(), weighted = vec_zero();
            for (int at = c; at < end; at += channels) {
                vec gap = vec_load(in + at, count) - center;
                vec x = pulls ? vec_load(pulls + at, count) : gap;
                plain += x;
                weighted = vec_fma(x, gap, weighted);
            }
            vec_store(out + c, plain, count);
            vec_store(out + channels + c, weighted, count);
        }
    }
}

/* One image of a matrix, with a row for each pixel. */
INLINE struct matrix by_pixel(struct matrix images, int row, int channels)
{
    return (struct matrix){optional_corner(images, row, 0).data, (size_t)channels};
}

static void rescale_block(struct matrix in, struct matrix pulls, struct matrix terms,
                          const struct rectangle *block, float *values)
{
    for (int c = 0; c < block->columns; c += LANES) {
        int column = block->column + c, count = block->columns - c;
        vec scale = vec_load(row_of(terms, 0) + column, count);
        vec shift = vec_load(row_of(terms, 1) + column, count);
        vec by_pull = pulls.data ? vec_load(row_of(terms, 2) + column, count) : vec_zero();
        for (int r = 0, rows = block->rows, row = block->row; r < rows; r++) {
            vec x = vec_fma(vec_load(row_of(in, row + r) + column, count), scale, shift);
            if (pulls.data)
                x = vec_fma(vec_load(row_of(pulls, row + r) + column, count), by_pull, x);
            vec_store(values + r * BLOCK_CHANNELS + c, x, LANES);
        }
    }
}

static void rescale(const struct op *op, const struct op_call *call)
{
    _Alignas(CACHE_LINE) float values[EPILOGUE_ROWS * BLOCK_CHANNELS];
    const struct rescale_op *scaling = &op->rescale;
    int channels = op->columns;
    struct matrix terms = {floats_at(call, scaling->terms), (size_t)channels};
    struct range own = own_rows(call);
    for (int r = (int)own.first; r < (int)own.end; r++) {
        struct matrix in = by_pixel(matrix_at(call, scaling->in), r, channels);
        struct matrix pulls = by_pixel(optional_at(call, scaling->pulls), r, channels);
        struct epilogue_view bound = epilogue_at(call, &scaling->epilogue);
        bound.out = by_pixel(bound.out, r, channels);
        bound.factor = by_pixel(bound.factor, r, channels);
        bound.slope = by_pixel(bound.slope, r, channels);
        for (int pixel = 0; pixel < scaling->pixels; pixel += EPILOGUE_ROWS) {
            for (int c = 0; c < channels; c += BLOCK_CHANNELS) {
                struct rectangle block = {pixel, MIN(EPILOGUE_ROWS, scaling->pixels - pixel), c,
                                          MIN(BLOCK_CHANNELS, channels - c)};
                rescale_block(in, pulls, terms, &block, values);
                PER_ISA(epilogue)(&bound, (struct matrix){values, BLOCK_CHANNELS}, &block);
            }
        }
    }
}

void PER_ISA(install_images)(struct kernels *kernels)
{
    kernels->run[OP_POOL] = kernels->run[OP_POOL_GRADIENT] = pool;
    kernels->run[OP_CHANNEL_SUMS] = channel_sums;
    kernels->run[OP_RESCALE] = rescale;
}
