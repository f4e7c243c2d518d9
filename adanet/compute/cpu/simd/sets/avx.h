/* What AVX2 and AVX-512 do alike. */
#pragma once

#include <immintrin.h>

INLINE void transpose_8x4(const float *from, size_t from_stride, float *to, size_t to_stride)
{
    __m256 pairs[4];
    UNROLLED
    for (size_t i = 0; i < 4; i++)
        pairs[i] =
            _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(from + i * from_stride)),
                                 _mm_loadu_ps(from + (i + 4) * from_stride), 1);
    __m256 low01 = _mm256_unpacklo_ps(pairs[0], pairs[1]);
    __m256 high01 = _mm256_unpackhi_ps(pairs[0], pairs[1]);
    __m256 low23 = _mm256_unpacklo_ps(pairs[2], pairs[3]);
    __m256 high23 = _mm256_unpackhi_ps(pairs[2], pairs[3]);
    _mm256_storeu_ps(to, _mm256_shuffle_ps(low01, low23, 0x44));
    _mm256_storeu_ps(to + to_stride, _mm256_shuffle_ps(low01, low23, 0xee));
    _mm256_storeu_ps(to + 2 * to_stride, _mm256_shuffle_ps(high01, high23, 0x44));
    _mm256_storeu_ps(to + 3 * to_stride, _mm256_shuffle_ps(high01, high23, 0xee));
}
