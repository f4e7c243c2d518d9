/* vector.h for AVX2 with FMA. */
#pragma once

#include "adanet/compute/cpu/simd/sets/avx.h"

enum { LANES = 8, TILE_VECTORS = 2, PANEL_DEPTH = 256 };
typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef uint32_t uvec __attribute__((vector_size(sizeof(vec))));

INLINE __m256i first_lanes(int count)
{
    static const int32_t window[2 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return _mm256_loadu_si256((const __m256i *)(window + LANES - count));
}

INLINE vec vec_set(float x)
{
    return _mm256_set1_ps(x);
}

INLINE vec vec_load(const float *from, int count)
{
    if (__builtin_expect(count >= LANES, 1))
        return _mm256_loadu_ps(from);
    if (__builtin_constant_p(count) && count == 4)
        return _mm256_zextps128_ps256(_mm_loadu_ps(from));
    return _mm256_maskload_ps(from, first_lanes(count));
}

/* A masked store takes a dozen cycles on AMD's cores, so short ones go in pieces. */
INLINE void vec_store(float *to, vec x, int count)
{
    if (__builtin_expect(count >= LANES, 1)) {
        _mm256_storeu_ps(to, x);
        return;
    }
    __m128 rest = _mm256_castps256_ps128(x);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(x, 1);
    }
    if (count & 2) {
        _mm_storeu_si64(to + (count & 4), _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1)
        _mm_store_ss(to + (count & 6), rest);
}

INLINE vec vec_gather(const float *from, uvec positions)
{
    return _mm256_i32gather_ps(from, (__m256i)positions, sizeof(float));
}

INLINE vec vec_fma(vec a, vec b, vec c)
{
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vec vec_min(vec limit, vec x)
{
    return _mm256_min_ps(limit, x);
}

INLINE vec vec_max(vec limit, vec x)
{
    return _mm256_max_ps(limit, x);
}

INLINE vec vec_sqrt(vec x)
{
    return _mm256_sqrt_ps(x);
}

INLINE vec vec_round(vec x)
{
    return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

INLINE vec vec_if_less(vec a, vec b, vec then, vec otherwise)
{
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

INLINE vec vec_if_nan(vec x, vec then, vec otherwise)
{
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(x, x, _CMP_UNORD_Q));
}

INLINE vec vec_zero_below(uvec bits, int32_t threshold, vec x)
{
    return _mm256_andnot_ps((vec)_mm256_cmpgt_epi32(_mm256_set1_epi32(threshold), (__m256i)bits),
                            x);
}

INLINE unsigned vec_at_most(vec a, vec b)
{
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ));
}

INLINE float vec_sum(vec x)
{
    __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

INLINE float vec_largest(vec x)
{
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_max_ss(half, _mm_movehdup_ps(half))[0];
}
