/* Factors rounded to bfloat16, two to a word. One step of a tile multiplies a word of each factor,
 * and so covers two of the depth. Any two will do, if both factors pair the same: these functions
 * pair the first half of the depth with the second, which needs no lanes moved. */
#pragma once

#include "adanet/compute/cpu/simd/vector.h"

INLINE int pair_count(int depth)
{
    return (depth + 1) / 2;
}

/* All of these write whole vectors, and may write over what they have read. */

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
