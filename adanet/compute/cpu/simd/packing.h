/* How products and convolutions lay their factors out for a tile of registers. These functions
 * write whole vectors. */
#pragma once

#include "adanet/compute/cpu/simd/vector.h"

enum { TILE_ROWS = 6, PANEL_WIDTH = TILE_VECTORS * LANES };

/* ---- The right factor, as a panel of `depth` rows with zeros past its columns ---- */

INLINE void pack_rows(const float *b, size_t stride, int depth, int columns, struct matrix panel)
{
    for (int k = 0; k < depth; k++, b += stride) {
        UNROLLED
        for (int j = 0; j < PANEL_WIDTH; j += LANES)
            if (j < columns)
                vec_store(row_of(panel, k) + j, vec_load(b + j, columns - j), LANES);
    }
}

INLINE void pack_columns(const float *b, size_t stride, int depth, int columns, struct matrix panel)
{
    for (int k = 0; columns % LANES && k < depth; k++)
        vec_store(row_of(panel, k) + columns / LANES * LANES, vec_zero(), LANES);
    for (int j = 0; j < columns; j += 8) {
        int done = 0;
        for (; j + 8 <= columns && done + 4 <= depth; done += 4)
            transpose_8x4(b + j * stride + done, stride, row_of(panel, done) + j, panel.stride);
        for (int column = j; column < MIN(j + 8, columns); column++)
            for (int k = done; k < depth; k++)
                row_of(panel, k)[column] = b[column * stride + k];
    }
}

/* ---- Either factor, rounded to bfloat16 ----
 *
 * A word holds two values, so one step of a tile covers two of the depth. Any two will do, if both
 * factors pair the same. Pairing one half of the depth with the other also works in place. */

INLINE int pair_count(int depth)
{
    return (depth + 1) / 2;
}

INLINE void pair_words(const float *first, int count, const float *second, int second_count,
                       float *to)
{
    int i = 0;
    for (; i + LANES <= second_count; i += LANES)
        vec_store(to + i, vec_pair(vec_load(first + i, LANES), vec_load(second + i, LANES)), LANES);
    for (; i < count; i += LANES) {
        vec other = i < second_count ? vec_load(second + i, second_count - i) : vec_zero();
        vec_store(to + i, vec_pair(vec_load(first + i, count - i), other), LANES);
    }
}

/* The depth runs along each row. */
INLINE void pair_columns(const float *from, size_t stride, int rows, int depth, struct matrix to)
{
    int half = pair_count(depth);
    for (int r = 0; r < rows; r++, from += stride)
        pair_words(from, half, from + half, depth - half, row_of(to, r));
}

/* The depth runs down each column. */
INLINE void pair_rows(const float *from, size_t stride, int depth, int columns, struct matrix to)
{
    int half = pair_count(depth);
    for (int k = 0; k < depth - half; k++)
        pair_words(from + k * stride, columns, from + (k + half) * stride, columns, row_of(to, k));
    if (depth % 2)
        pair_words(from + (half - 1) * stride, columns, NULL, 0, row_of(to, half - 1));
}

INLINE vec multiply_add(bool paired, vec a, vec b, vec sum)
{
    return paired ? vec_dot(a, b, sum) : vec_fma(a, b, sum);
}
