/* vector.h for the NEON of AArch64. */
#pragma once

#include <arm_neon.h>

enum { LANES = 4, TILE_VECTORS = 4, PANEL_DEPTH = 256 };
typedef float vec __attribute__((vector_size(LANES * sizeof(float))));
typedef uint32_t uvec __attribute__((vector_size(sizeof(vec))));

INLINE vec vec_set(float x)
{
    return vdupq_n_f32(x);
}

INLINE vec vec_load(const float *from, int count)
{
    if (__builtin_expect(count >= LANES, 1))
        return vld1q_f32(from);
    return (vec){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

INLINE void vec_store(float *to, vec x, int count)
{
    if (__builtin_expect(count >= LANES, 1)) {
        vst1q_f32(to, x);
        return;
    }
    to[0] = x[0];
    if (count > 1)
        to[1] = x[1];
    if (count > 2)
        to[2] = x[2];
}

INLINE vec vec_gather(const float *from, uvec positions)
{
    return (vec){from[positions[0]], from[positions[1]], from[positions[2]], from[positions[3]]};
}

INLINE vec vec_fma(vec a, vec b, vec c)
{
    return vfmaq_f32(c, a, b);
}

INLINE vec vec_if_less(vec a, vec b, vec then, vec otherwise)
{
    return vbslq_f32(vcltq_f32(a, b), then, otherwise);
}

/* NEON's own would keep a NaN in the first argument too. */
INLINE vec vec_min(vec limit, vec x)
{
    return vec_if_less(limit, x, limit, x);
}

INLINE vec vec_max(vec limit, vec x)
{
    return vec_if_less(x, limit, limit, x);
}

INLINE vec vec_sqrt(vec x)
{
    return vsqrtq_f32(x);
}

INLINE vec vec_round(vec x)
{
    return vrndnq_f32(x);
}

INLINE vec vec_if_nan(vec x, vec then, vec otherwise)
{
    return vbslq_f32(vceqq_f32(x, x), otherwise, then);
}

INLINE vec vec_zero_below(uvec bits, int32_t threshold, vec x)
{
    return (vec)((uvec)x & vcgeq_s32((int32x4_t)bits, vdupq_n_s32(threshold)));
}

INLINE unsigned vec_at_most(vec a, vec b)
{
    return vaddvq_u32(vcleq_f32(a, b) & (uvec){1, 2, 4, 8});
}

INLINE float vec_sum(vec x)
{
    return vaddvq_f32(x);
}

INLINE float vec_largest(vec x)
{
    return vmaxvq_f32(x);
}

INLINE void transpose_8x4(const float *from, size_t from_stride, float *to, size_t to_stride)
{
    UNROLLED
    for (size_t half = 0; half < 8; half += 4) {
        float rows[16];
        UNROLLED
        for (size_t i = 0; i < 4; i++)
            vst1q_f32(rows + 4 * i, vld1q_f32(from + (half + i) * from_stride));
        float32x4x4_t columns = vld4q_f32(rows);
        UNROLLED
        for (size_t i = 0; i < 4; i++)
            vst1q_f32(to + i * to_stride + half, columns.val[i]);
    }
}
