/* Loops that the compiler vectorizes for the CPU at hand, and arithmetic that lets it. */
#pragma once

#include "adanet/compute/float_bits.h"

/* Compiles a static function for AVX2 as well, and lets the loader choose. Neither copy fuses or
 * reorders anything, so both give the same bits. The choice is made before ThreadSanitizer is ready
 * for it, and clang 14 cannot keep such a function private. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

/* exp(-|x|) to about an ulp. It levels off at exp(-60), so that products with it stay normal. */
static inline float exp_falling(float x)
{
    const float rounder = 0x1.8p23f; /* adding it leaves the nearest integer in the low bits */
    float t = -magnitude_up_to(x, 60);
    float shifted = t * 1.44269504f + rounder;
    float n = shifted - rounder;
    float r =
        t - n * 0.693359375f + n * 2.12194440e-4f; /* log 2 in two parts; the first is exact */
    float tail = 1.f / 24 + r * (1.f / 120 + r * (1.f / 720 + r * (1.f / 5040)));
    float series = 1 + r * (1 + r * (1.f / 2 + r * (1.f / 6 + r * tail)));
    return series * float_of_bits((int32_t)(((uint32_t)bits_of_float(shifted) + 127) << 23));
}

/* log(1 + x) for x in [0, 1], as 2 atanh(x / (2 + x)). */
static inline float log1p_unit(float x)
{
    float s = x / (2 + x), q = s * s;
    float tail = 1.f / 9 + q * (1.f / 11 + q * (1.f / 13 + q * (1.f / 15)));
    return 2 * s * (1 + q * (1.f / 3 + q * (1.f / 5 + q * (1.f / 7 + q * tail))));
}
