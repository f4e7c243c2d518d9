/* vector.h for AVX-512. */
#pragma once

#include "adanet/compute/cpu/simd/sets/avx.h"

enum { LANES = 16, TILE_VECTORS = 4, PANEL_DEPTH = 128 };
typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef uint32_t uvec __attribute__((vector_size(sizeof(vec))));

INLINE vec vec_set(float x)
{
    return _mm512_set1_ps(x);
}

/* A masked access touches every line that the whole vector would, and a load cannot take its words
 * from a masked store that is under way. So the usual widths of embeddings have their own. */
INLINE vec vec_load(const float *from, int count)
{
    if (__builtin_expect(count >= LANES, 1))
        return _mm512_loadu_ps(from);
    if (count == 8)
        return _mm512_zextps256_ps512(_mm256_loadu_ps(from));
    if (count == 4)
        return _mm512_zextps128_ps512(_mm_loadu_ps(from));
    return _mm512_maskz_loadu_ps((1U << count) - 1, from);
}

INLINE void vec_store(float *to, vec x, int count)
{
    if (__builtin_expect(count >= LANES, 1))
        _mm512_storeu_ps(to, x);
    else if (count == 8)
        _mm256_storeu_ps(to, _mm512_castps512_ps256(x));
    else if (count == 4)
        _mm_storeu_ps(to, _mm512_castps512_ps128(x));
    else
        _mm512_mask_storeu_ps(to, (1U << count) - 1, x);
}

INLINE vec vec_gather(const float *from, uvec positions)
{
    return _mm512_i32gather_ps((__m512i)positions, from, sizeof(float));
}

INLINE vec vec_fma(vec a, vec b, vec c)
{
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vec vec_min(vec limit, vec x)
{
    return _mm512_min_ps(limit, x);
}

INLINE vec vec_max(vec limit, vec x)
{
    return _mm512_max_ps(limit, x);
}

INLINE vec vec_sqrt(vec x)
{
    return _mm512_sqrt_ps(x);
}

INLINE vec vec_round(vec x)
{
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

INLINE vec vec_if_less(vec a, vec b, vec then, vec otherwise)
{
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), otherwise, then);
}

INLINE vec vec_if_nan(vec x, vec then, vec otherwise)
{
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q), otherwise, then);
}

INLINE vec vec_zero_below(uvec bits, int32_t threshold, vec x)
{
    return _mm512_maskz_mov_ps(_mm512_cmpge_epi32_mask((__m512i)bits, _mm512_set1_epi32(threshold)),
                               x);
}

INLINE unsigned vec_at_most(vec a, vec b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
}

INLINE float vec_sum(vec x)
{
    return _mm512_reduce_add_ps(x);
}

INLINE float vec_largest(vec x)
{
    return _mm512_reduce_max_ps(x);
}

/* Only a call that may round reaches these, so the rest runs on a CPU without them. */
#ifdef __AVX512BF16__
#define HAS_BF16
INLINE vec vec_pair(vec low, vec high)
{
    const uvec lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (vec)_mm512_permutexvar_epi16((__m512i)(lanes | (lanes + LANES) << 16),
                                         (__m512i)_mm512_cvtne2ps_pbh(high, low));
}

INLINE vec vec_dot(vec a, vec b, vec sum)
{
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}
#endif
