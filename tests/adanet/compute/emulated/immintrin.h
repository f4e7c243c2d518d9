/* Stands in for the compiler's header, so that the AVX-512 kernels run, through SIMDe, on a CPU
 * that lacks AVX-512. The few intrinsics that older SIMDe releases do not have are written out. */
#pragma once

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512/blend.h>
#include <simde/x86/avx512/cast.h>
#include <simde/x86/avx512/cmp.h>
#include <simde/x86/avx512/cmpge.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/loadu.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/avx512/mov.h>
#include <simde/x86/avx512/roundscale.h>
#include <simde/x86/avx512/set1.h>
#include <simde/x86/avx512/sqrt.h>
#include <simde/x86/avx512/storeu.h>

#ifndef _MM_FROUND_NO_EXC
#define _MM_FROUND_NO_EXC SIMDE_MM_FROUND_NO_EXC
#endif

#undef _mm512_maskz_loadu_ps
static inline __m512 _mm512_maskz_loadu_ps(unsigned mask, const float *from)
{
    __m512 x = {0};
    for (int i = 0; i < 16; i++)
        if (mask >> i & 1)
            x[i] = from[i];
    return x;
}

#undef _mm512_zextps256_ps512
#define _mm512_zextps256_ps512(x) _mm512_maskz_loadu_ps(0xff, (const float *)(__m256[]){x})
#undef _mm512_zextps128_ps512
#define _mm512_zextps128_ps512(x) _mm512_maskz_loadu_ps(0xf, (const float *)(__m128[]){x})

#undef _mm512_mask_storeu_ps
static inline void _mm512_mask_storeu_ps(float *to, unsigned mask, __m512 x)
{
    for (int i = 0; i < 16; i++)
        if (mask >> i & 1)
            to[i] = x[i];
}

#undef _mm512_i32gather_ps
static inline __m512 _mm512_i32gather_ps(__m512i positions, const void *from, int scale)
{
    int32_t each[16];
    __m512 x = {0};
    _mm512_storeu_si512(each, positions);
    for (int i = 0; i < 16; i++)
        x[i] = *(const float *)((const char *)from + (ptrdiff_t)each[i] * scale);
    return x;
}

#undef _mm512_reduce_add_ps
static inline float _mm512_reduce_add_ps(__m512 x)
{
    for (int i = 15; i > 0; i--)
        x[(i - 1) / 2] += x[i];
    return x[0];
}

#undef _mm512_reduce_max_ps
static inline float _mm512_reduce_max_ps(__m512 x)
{
    for (int i = 1; i < 16; i++)
        x[0] = x[i] > x[0] ? x[i] : x[0];
    return x[0];
}
