#include "subnetworks/trees/lookup.h"

#include <stddef.h>

static void look_up_plainly(struct small_table table, const uint8_t *indices, const float *base,
                            float *out)
{
    for (int i = 0; i < LOOKUP_ROWS; i++)
        out[i] = base[i] + table.entries[indices[i]];
}

#ifdef __x86_64__
#include <immintrin.h>

#define INLINED static inline __attribute__((always_inline))
#define AVX2 __attribute__((target("avx2")))
#define AVX512 __attribute__((target("avx512f")))

enum { GROUP = 16, MOST_GROUPS = MOST_LOOKUP_ENTRIES / GROUP };

/* ---- AVX2: a shuffle finds one byte of 32 rows' entries, in a group of 16 ---- */

AVX2 INLINED __m256i load_words(const void *words)
{
    return _mm256_loadu_si256(words);
}

/* Plane b is byte b of a group's entries, in both halves of a register. */
AVX2 INLINED void split_planes(__m256i first, __m256i second, __m256i planes[4])
{
    const __m256i by_byte = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
    first = _mm256_shuffle_epi8(first, by_byte);
    second = _mm256_shuffle_epi8(second, by_byte);
    __m256i pairs[] = {_mm256_unpacklo_epi32(first, second), _mm256_unpackhi_epi32(first, second)};
    __m256i words[] = {_mm256_setr_epi32(0, 4, 1, 5, 0, 4, 1, 5),
                       _mm256_setr_epi32(2, 6, 3, 7, 2, 6, 3, 7)};
    for (int b = 0; b < 4; b++)
        planes[b] = _mm256_permutevar8x32_epi32(pairs[b / 2], words[b % 2]);
}

AVX2 INLINED void join_planes(const __m256i planes[4], __m256i words[4])
{
    __m256i low = _mm256_unpacklo_epi8(planes[0], planes[1]);
    __m256i high = _mm256_unpacklo_epi8(planes[2], planes[3]);
    words[0] = _mm256_unpacklo_epi16(low, high);
    words[1] = _mm256_unpackhi_epi16(low, high);
    low = _mm256_unpackhi_epi8(planes[0], planes[1]);
    high = _mm256_unpackhi_epi8(planes[2], planes[3]);
    words[2] = _mm256_unpacklo_epi16(low, high);
    words[3] = _mm256_unpackhi_epi16(low, high);
}

/* A shuffle gives 0 for a negative index, so a row reads every group up to its own. Each group is
 * kept as its exclusive or with the one before, and so all but the row's own cancel. The
 * planes below `lowest` are zeros. */
AVX2 INLINED void look_up_groups(const float *table, int groups, int lowest, const uint8_t *indices,
                                 const float *base, float *out)
{
    __m256i planes[MOST_GROUPS][4], first = {0}, second = {0};
    for (int g = 0; g < groups; g++, table += GROUP) {
        split_planes(first ^ load_words(table), second ^ load_words(table + 8), planes[g]);
        first = load_words(table);
        second = load_words(table + 8);
    }
    const __m256i as_joined = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
    for (ptrdiff_t i = 0; i < LOOKUP_ROWS; i += 32) {
        __m256i index = _mm256_permutevar8x32_epi32(load_words(indices + i), as_joined);
        __m256i found[4] = {0}, words[4];
#pragma GCC unroll 8
        for (int g = 0; g < groups; g++) {
            for (int b = lowest; b < 4; b++)
                found[b] ^= _mm256_shuffle_epi8(planes[g][b], index);
            index = _mm256_sub_epi8(index, _mm256_set1_epi8(GROUP));
        }
        join_planes(found, words);
        for (ptrdiff_t w = 0; w < 4; w++)
            _mm256_storeu_ps(out + i + 8 * w, _mm256_loadu_ps(base + i + 8 * w) + (__m256)words[w]);
    }
}

AVX2 INLINED void look_up_planes(struct small_table table, int lowest, const uint8_t *indices,
                                 const float *base, float *out)
{
    if (table.count <= GROUP)
        look_up_groups(table.entries, 1, lowest, indices, base, out);
    else if (table.count <= 2 * GROUP)
        look_up_groups(table.entries, 2, lowest, indices, base, out);
    else if (table.count <= 4 * GROUP)
        look_up_groups(table.entries, 4, lowest, indices, base, out);
    else
        look_up_groups(table.entries, MOST_GROUPS, lowest, indices, base, out);
}

AVX2 static void look_up_with_avx2(struct small_table table, const uint8_t *indices,
                                   const float *base, float *out)
{
    if (table.is_short)
        look_up_planes(table, 2, indices, base, out);
    else
        look_up_planes(table, 0, indices, base, out);
}

/* ---- AVX-512: a permutation finds 16 rows' entries, in a pair of groups ---- */

AVX512 INLINED void look_up_pairs(const float *table, int pairs, const uint8_t *indices,
                                  const float *base, float *out)
{
    __m512 groups[MOST_GROUPS];
    for (int g = 0; g < 2 * pairs; g++, table += GROUP)
        groups[g] = _mm512_loadu_ps(table);
    for (int i = 0; i < LOOKUP_ROWS; i += GROUP) {
        __m512i index = _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)(indices + i)));
        __m512 value = _mm512_permutex2var_ps(groups[0], index, groups[1]);
        for (ptrdiff_t p = 1; p < pairs; p++)
            value = _mm512_mask_mov_ps(
                value, _mm512_cmpge_epi32_mask(index, _mm512_set1_epi32((int)p * 2 * GROUP)),
                _mm512_permutex2var_ps(groups[2 * p], index, groups[2 * p + 1]));
        _mm512_storeu_ps(out + i, _mm512_add_ps(_mm512_loadu_ps(base + i), value));
    }
}

AVX512 static void look_up_with_avx512(struct small_table table, const uint8_t *indices,
                                       const float *base, float *out)
{
    if (table.count <= 2 * GROUP)
        look_up_pairs(table.entries, 1, indices, base, out);
    else if (table.count <= 4 * GROUP)
        look_up_pairs(table.entries, 2, indices, base, out);
    else
        look_up_pairs(table.entries, MOST_GROUPS / 2, indices, base, out);
}

table_lookup *const *table_lookups(void)
{
    static table_lookup *const all[] = {look_up_with_avx512, look_up_with_avx2, look_up_plainly,
                                        NULL};
    return all + (__builtin_cpu_supports("avx512f") ? 0 : __builtin_cpu_supports("avx2") ? 1 : 2);
}
#else
table_lookup *const *table_lookups(void)
{
    static table_lookup *const all[] = {look_up_plainly, NULL};
    return all;
}
#endif
