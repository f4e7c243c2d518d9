#include "subnetworks/trees/growth/histogram.h"

#include <simde/x86/sse2.h>
#include <string.h>

#include "adanet/heads/vectorized.h"

/* A float sum over more rows than this would lose too much of each. */
enum { CHUNK_ROWS = 1 << 15 };

/* A pair as a vector, so that one instruction adds both halves. */
typedef float pair_vector __attribute__((vector_size(sizeof(struct gradient_pair)), may_alias));

/* From an array of eight bytes for each row of the table. */
static inline void fetch_ahead(const void *words, struct row_list rows, size_t i)
{
    __builtin_prefetch((const uint64_t *)words + rows.items[MIN(i + ROWS_AHEAD, rows.count - 1)]);
}

void histogram_gather(const struct gradient_pair *pairs, struct row_list rows,
                      struct gradient_pair *out)
{
    for (size_t i = 0; i < rows.count; i++) {
        fetch_ahead(pairs, rows, i);
        out[i] = pairs[rows.items[i]];
    }
}

/* Every other row goes `apart` bins higher. */
static void scatter_rows(const struct bin_group *group, const struct gradient_pair *pairs,
                         struct row_list rows, size_t apart, pair_vector (*cells)[BIN_LANES])
{
    uint8_t(*table)[BIN_LANES] = group->rows;
    for (size_t i = 0, first = 0; i < rows.count; i++, first ^= apart) {
        const uint8_t *bins = table[rows.items[i]];
        pair_vector pair, (*own)[BIN_LANES] = cells + first;
        fetch_ahead(table, rows, i);
        memcpy(&pair, &pairs[i], sizeof pair);
        for (int lane = 0; lane < BIN_LANES; lane++)
            own[bins[lane]][lane] += pair;
    }
}

VECTORIZED static void add(float *restrict sums, const float *restrict more, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += more[i];
}

VECTORIZED static void accumulate(const float *restrict cells, int bin_count, bool is_first,
                                  struct bin_sums *restrict out)
{
    struct bin_sums sums = {0};
    for (int bin = 0; bin < bin_count; bin++, cells += 2 * (ptrdiff_t)BIN_LANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < BIN_LANES; lane++) {
            sums.gradient[lane] += cells[2 * lane];
            sums.curvature[lane] += cells[2 * lane + 1];
            out[bin].gradient[lane] =
                sums.gradient[lane] + (is_first ? 0 : out[bin].gradient[lane]);
            out[bin].curvature[lane] =
                sums.curvature[lane] + (is_first ? 0 : out[bin].curvature[lane]);
        }
    }
}

void histogram_build(const struct bin_group *group, const struct gradient_pair *pairs,
                     struct row_list rows, struct bin_sums *out)
{
    _Alignas(CACHE_LINE) pair_vector cells[MAX_TREE_BINS][BIN_LANES];
    size_t bins = (size_t)group->bin_count, first = 0;
    /* Where most rows share a bin, each would wait for the sum of the one before. */
    size_t apart = 2 * bins <= MAX_TREE_BINS && rows.count > 8 * bins ? bins : 0;
    do {
        struct row_list chunk = {rows.items + first, MIN(rows.count - first, CHUNK_ROWS)};
        memset(cells, 0, (bins + apart) * sizeof *cells);
        scatter_rows(group, pairs + first, chunk, apart, cells);
        add((float *)cells, (const float *)(cells + apart), apart * 2 * BIN_LANES);
        accumulate((const float *)cells, group->bin_count, first == 0, out);
        first += CHUNK_ROWS;
    } while (first < rows.count);
}

VECTORIZED static void subtract(float *restrict whole, const float *restrict part, size_t count)
{
    for (size_t i = 0; i < count; i++)
        whole[i] -= part[i];
}

void histogram_subtract(struct bin_sums *whole, const struct bin_sums *part, int bin_count)
{
    subtract((float *)whole, (const float *)part, (size_t)bin_count * 2 * BIN_LANES);
}

/* Rounding can leave a subtracted curvature just below zero. */
VECTORIZED static void score(const struct bin_sums *restrict histogram, int bin_count, float l2,
                             float (*restrict scores)[BIN_LANES])
{
    const struct bin_sums all = histogram[bin_count - 1];
    for (int bin = 0; bin < bin_count; bin++) {
#pragma GCC unroll 1
        for (int lane = 0; lane < BIN_LANES; lane++) {
            float left = histogram[bin].gradient[lane], right = all.gradient[lane] - left;
            float left_weight = fabsf(histogram[bin].curvature[lane]) + l2;
            float right_weight = fabsf(all.curvature[lane] - histogram[bin].curvature[lane]) + l2;
            scores[bin][lane] += (left * left * right_weight + right * right * left_weight) /
                                 (left_weight * right_weight);
        }
    }
}

void histogram_score(const struct bin_sums *histogram, int bin_count, float l2,
                     float (*scores)[BIN_LANES])
{
    score(histogram, bin_count, l2, scores);
}

void bins_range(const struct bin_group *group, struct row_list rows, uint8_t low[BIN_LANES],
                uint8_t high[BIN_LANES])
{
    simde__m128i least = simde_mm_set1_epi8(-1), most = simde_mm_setzero_si128();
    for (size_t i = 0; i < rows.count; i++) {
        simde__m128i bins = simde_mm_loadu_si64(group->rows[rows.items[i]]);
        fetch_ahead(group->rows, rows, i);
        least = simde_mm_min_epu8(least, bins);
        most = simde_mm_max_epu8(most, bins);
    }
    simde_mm_storeu_si64(low, least);
    simde_mm_storeu_si64(high, most);
}

static inline simde__m128 add_where(simde__m128 sum, simde__m128i mask, float value)
{
    return simde_mm_add_ps(sum,
                           simde_mm_and_ps(simde_mm_castsi128_ps(mask), simde_mm_set1_ps(value)));
}

static void add_chunk_of_cuts(const struct bin_group *group, const struct gradient_pair *pairs,
                              struct row_list rows, simde__m128i cuts, struct bin_sums out[2])
{
    simde__m128 sums[4] = {0};
    struct gradient_pair all = {0};
    for (size_t i = 0; i < rows.count; i++) {
        struct gradient_pair pair = pairs[i];
        simde__m128i bins = simde_mm_loadu_si64(group->rows[rows.items[i]]);
        simde__m128i is_left = simde_mm_cmpeq_epi8(simde_mm_min_epu8(bins, cuts), bins);
        is_left = simde_mm_unpacklo_epi8(is_left, is_left);
        simde__m128i first = simde_mm_unpacklo_epi16(is_left, is_left);
        simde__m128i second = simde_mm_unpackhi_epi16(is_left, is_left);
        sums[0] = add_where(sums[0], first, pair.gradient);
        sums[1] = add_where(sums[1], second, pair.gradient);
        sums[2] = add_where(sums[2], first, pair.curvature);
        sums[3] = add_where(sums[3], second, pair.curvature);
        all.gradient += pair.gradient;
        all.curvature += pair.curvature;
    }
    struct bin_sums left;
    memcpy(&left, sums, sizeof left);
    for (int lane = 0; lane < BIN_LANES; lane++) {
        out[0].gradient[lane] += left.gradient[lane];
        out[0].curvature[lane] += left.curvature[lane];
        out[1].gradient[lane] += all.gradient;
        out[1].curvature[lane] += all.curvature;
    }
}

void histogram_of_cuts(const struct bin_group *group, const struct gradient_pair *pairs,
                       struct row_list rows, const uint8_t cuts[BIN_LANES], struct bin_sums out[2])
{
    out[0] = out[1] = (struct bin_sums){0};
    for (size_t first = 0; first < rows.count; first += CHUNK_ROWS) {
        struct row_list chunk = {rows.items + first, MIN(rows.count - first, CHUNK_ROWS)};
        add_chunk_of_cuts(group, pairs + first, chunk, simde_mm_loadu_si64(cuts), out);
    }
}
