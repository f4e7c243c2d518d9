/* Two rows coincide in a column by as many bits as it takes to pick out the rows whose values lie
 * from one's to the other's. Their likeness is the sum, which needs no scale for any column and
 * survives a few that differ. Among chance neighbours it falls off smoothly, however the columns
 * depend on each other, so a row's copies are those above a wide gap. Neighbours are sought in the
 * leaves of a few randomized k-d trees. */
#include "adanet/data/copies/likeness.h"

#include <math.h>
#include <simde/x86/sse2.h>

#include "adanet/base/memory.h"
#include "adanet/base/random.h"
#include "adanet/base/system/halt.h"
#include "adanet/data/survey/sort.h"

enum {
    LANES = 8,
    MOST_COLUMNS = 64,
    RANKS = INT16_MAX,
    LEAF_ROWS = 128,
    FEWEST_ROWS = 12, /* fewer show nothing of what chance does */
    FEWEST_TREES = 2,
    MOST_TREES = 8,
    MANY_ROWS = 1024,
    REGION_ROWS = 512,
    MOST_THINNING = 16,
    MOST_CUTS = 64,
    ROWS_PER_CHANCE_PAIR = 8192, /* in FEWEST_TREES trees */
    CELLS_OF_ALL_TREES = 1 << 24,
    BINS = 32,
    LEAST_GAP = 6, /* bits */
};

/* Of the height of the best chance neighbour above the mean one. */
#define GAP_PER_HEIGHT 0.9F

struct forest {
    const struct compared *table;
    struct row_list rows;
    pair_handler *handle;
    void *context;
    struct halt halt;
    size_t pairs;
    float gap_factor; /* from 1: widens the gap, as more rows give chance more tries */
    int count;        /* of the columns ranked */
    size_t width;     /* that, in whole lanes */
    int16_t *ranks;   /* per row: where each value's ranks start, and then where they end */
    bool has_codes[MOST_COLUMNS];
    uint64_t *keys; /* room to sort every row */
    float (*likeness)[LEAF_ROWS];
};

static uint32_t random_row(const struct forest *forest, uint64_t key, uint64_t position)
{
    return forest->rows.items[random_below(key, position, (uint32_t)forest->rows.count)];
}

static int16_t *ranks_of(const struct forest *forest, uint32_t index)
{
    return forest->ranks + 2 * forest->width * index;
}

static void rank_column(struct forest *forest, int column, size_t place)
{
    size_t count = forest->rows.count;
    for (size_t i = 0; i < count; i++)
        forest->keys[i] =
            (uint64_t)compared_key(forest->table, forest->rows.items[i], column) << 32 | i;
    const uint64_t *sorted = sort_keys(forest->keys, count, 4);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end] >> 32 == sorted[first] >> 32)
            end++;
        for (size_t i = first; i < end; i++) {
            int16_t *ranks = ranks_of(forest, (uint32_t)sorted[i]);
            ranks[place] = (int16_t)(first * RANKS / count);
            ranks[forest->width + place] = (int16_t)((end * RANKS + count - 1) / count);
        }
    }
}

/* Of a wide table, ranks the columns in which rows differ most often. */
static void rank_columns(struct forest *forest, uint64_t *keys)
{
    enum { TRIALS = 256 };
    const struct compared *table = forest->table;
    for (int c = 0; c < table->count; c++)
        keys[c] = random_bits(0, (uint64_t)c) >> 48 << 32 | (uint64_t)c;
    for (uint64_t i = 0; i < TRIALS; i++) {
        uint32_t a = random_row(forest, 0, i), b = random_row(forest, 1, i);
        for (int c = 0; c < table->count; c++)
            keys[c] += (uint64_t)(compared_key(table, a, c) == compared_key(table, b, c)) << 48;
    }
    const uint64_t *sorted = sort_keys(keys, (size_t)table->count, 4);
    for (int c = 0; c < forest->count && !halt_is_cancelled(&forest->halt); c++) {
        int column = (int)(uint32_t)sorted[c];
        forest->has_codes[c] = table->has_codes[column];
        rank_column(forest, column, (size_t)c);
    }
}

/* In 256ths of a bit, plus a constant. A float's own bits are its logarithm, to within 0.09. */
static simde__m128i logarithms_of(simde__m128i numbers)
{
    return simde_mm_srai_epi32(simde_mm_castps_si128(simde_mm_cvtepi32_ps(numbers)), 15);
}

/* In bits, less a constant. */
static float likeness_of(const int16_t *a, const int16_t *b, size_t width)
{
    simde__m128i zero = simde_mm_setzero_si128(), sums = zero;
    for (size_t c = 0; c < width; c += LANES) {
        simde__m128i between = simde_mm_sub_epi16(
            simde_mm_max_epi16(simde_mm_loadu_si128(a + width + c),
                               simde_mm_loadu_si128(b + width + c)),
            simde_mm_min_epi16(simde_mm_loadu_si128(a + c), simde_mm_loadu_si128(b + c)));
        sums = simde_mm_add_epi32(sums, logarithms_of(simde_mm_unpacklo_epi16(between, zero)));
        sums = simde_mm_add_epi32(sums, logarithms_of(simde_mm_unpackhi_epi16(between, zero)));
    }
    int32_t lanes[4];
    simde_mm_storeu_si128(lanes, sums);
    return (float)-(lanes[0] + lanes[1] + lanes[2] + lanes[3]) / 256;
}

/* The likeness of the best neighbour that chance explains. It is less often far below several rows
 * than below one, so a narrower gap then tells. */
static float best_by_chance(const float *likeness, int count, int self, float gap_factor)
{
    float least = INFINITY, greatest = -INFINITY;
    for (int i = 0; i < count; i++) {
        least = MIN(least, likeness[i]);
        greatest = i == self ? greatest : MAX(greatest, likeness[i]);
    }
    struct bin {
        int count;
        float least, greatest, sum;
    } bins[BINS];
    for (int b = 0; b < BINS; b++)
        bins[b] = (struct bin){.least = INFINITY, .greatest = -INFINITY};
    float per_bit = BINS / (greatest - least + 1);
    for (int i = 0; i < count; i++) {
        if (i == self)
            continue;
        struct bin *bin = &bins[(int)((likeness[i] - least) * per_bit)];
        bin->least = MIN(bin->least, likeness[i]);
        bin->greatest = MAX(bin->greatest, likeness[i]);
        bin->sum += likeness[i] - least;
        bin->count++;
    }
    struct bin below = {0};
    float best = greatest, clearest = gap_factor;
    for (const struct bin *bin = bins; bin < bins + BINS; bin++) {
        if (bin->count == 0)
            continue;
        int above = count - 1 - below.count;
        if (above <= below.count) {
            float gap = (bin->least - below.greatest) * sqrtf((float)MIN(above, 4));
            float height = below.greatest - least - below.sum / (float)below.count;
            float clearness = gap / MAX(height * GAP_PER_HEIGHT, LEAST_GAP);
            best = clearness > clearest ? below.greatest : best;
            clearest = MAX(clearest, clearness);
        }
        below = (struct bin){below.count + bin->count, least, bin->greatest, below.sum + bin->sum};
    }
    return best;
}

static uint32_t distance(uint32_t a, uint32_t b)
{
    return MAX(a, b) - MIN(a, b);
}

/* Sharing a few rare values is not enough: a copy is nearer than a stranger in most columns. */
static bool is_near_throughout(const struct forest *forest, uint32_t row, uint32_t other)
{
    uint32_t stranger = random_row(forest, row, other);
    int nearer = 0, further = 0;
    for (int c = 0; c < forest->table->count; c++) {
        uint32_t own = compared_key(forest->table, row, c);
        uint32_t near = distance(own, compared_key(forest->table, other, c));
        uint32_t far = distance(own, compared_key(forest->table, stranger, c));
        nearer += near < far;
        further += near > far;
    }
    return nearer > 2 * further;
}

/* Values that no other row has, such as identifiers, may differ freely. */
static enum difference difference_of(const struct forest *forest, const int16_t *a,
                                     const int16_t *b)
{
    int one_row = (int)(RANKS / forest->rows.count) + 2, details = 0;
    size_t width = forest->width;
    for (size_t c = 0; c < (size_t)forest->count; c++) {
        if (a[c] == b[c])
            continue;
        int apart = MAX(a[c], b[c]) - MIN(a[width + c], b[width + c]);
        int commoner = MAX(a[width + c] - a[c], b[width + c] - b[c]);
        if (forest->has_codes[c] && apart > RANKS / 64)
            return DIFFERENT_IN_SUBJECT;
        details += commoner > RANKS / 32 && commoner > one_row;
    }
    if (details > (forest->count + 5) / 6)
        return DIFFERENT_IN_SUBJECT;
    return details ? DIFFERENT_IN_DETAIL : DIFFERENT_IN_NOISE;
}

static void search_leaf(struct forest *forest, const uint32_t *leaf, int count)
{
    for (int i = 0; i < count; i++)
        for (int j = 0; j <= i; j++)
            forest->likeness[i][j] = forest->likeness[j][i] =
                likeness_of(ranks_of(forest, leaf[i]), ranks_of(forest, leaf[j]), forest->width);
    float bars[LEAF_ROWS];
    for (int i = 0; i < count; i++) {
        bars[i] = best_by_chance(forest->likeness[i], count, i, forest->gap_factor);
        for (int j = 0; j < i; j++) {
            uint32_t row = forest->rows.items[leaf[i]], other = forest->rows.items[leaf[j]];
            if (forest->likeness[i][j] <= MAX(bars[i], bars[j]) ||
                !is_near_throughout(forest, row, other))
                continue;
            forest->pairs++;
            forest->handle(
                forest->context, row, other,
                difference_of(forest, ranks_of(forest, leaf[i]), ranks_of(forest, leaf[j])));
        }
    }
}

/* Halves the rows by a random column. Ties keep their order, and so their neighbours. */
static void search_tree(struct forest *forest, uint32_t *order, size_t count, uint64_t key)
{
    if (halt_is_cancelled(&forest->halt))
        return;
    if (count <= LEAF_ROWS) {
        search_leaf(forest, order, (int)count);
        return;
    }
    uint32_t column = random_below(key, 2, (uint32_t)forest->count);
    for (size_t i = 0; i < count; i++)
        forest->keys[i] = (uint64_t)ranks_of(forest, order[i])[column] << 32 | order[i];
    const uint64_t *sorted = sort_keys(forest->keys, count, 4);
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)sorted[i];
    search_tree(forest, order, count / 2, random_bits(key, 0));
    search_tree(forest, order + count / 2, count - count / 2, random_bits(key, 1));
}

struct sampling {
    const struct compared *table;
    uint32_t *spare; /* per row */
    struct row_list taken;
};

/* Moves the rows on one side of about a random column's median to the front, and counts them.
 * Equal values stay together. */
static size_t cut_rows(const struct sampling *sampling, struct row_list rows, uint64_t key)
{
    enum { PIVOTS = 15 };
    int column = (int)random_below(key, PIVOTS, (uint32_t)sampling->table->count);
    uint64_t pivots[2 * PIVOTS];
    for (uint64_t i = 0; i < PIVOTS; i++)
        pivots[i] = compared_key(sampling->table,
                                 rows.items[random_below(key, i, (uint32_t)rows.count)], column);
    sort_keys(pivots, PIVOTS, 0);
    uint64_t bound = pivots[PIVOTS / 2] + (pivots[PIVOTS / 2] == pivots[0]);
    for (size_t i = 0; i < rows.count; i++)
        sampling->spare[i] = compared_key(sampling->table, rows.items[i], column) < bound;
    size_t below = 0;
    for (size_t i = 0; i < rows.count; i++) {
        uint32_t row = rows.items[i], is_below = sampling->spare[i];
        rows.items[below] = sampling->spare[i - below] = row;
        below += is_below;
    }
    memcpy(rows.items + below, sampling->spare, (rows.count - below) * sizeof *rows.items);
    return below;
}

/* The sides of a cut share what is wanted. One side has it all if that is one region, or if the
 * rows are still so many that cutting both would be slow. */
static void take_regions(struct sampling *sampling, struct row_list rows, size_t wanted,
                         uint64_t key, int cuts)
{
    if (rows.count <= wanted || wanted == 0 || cuts == MOST_CUTS) {
        for (size_t i = 0; i < MIN(rows.count, wanted); i++)
            sampling->taken.items[sampling->taken.count++] = rows.items[i];
        return;
    }
    size_t below = cut_rows(sampling, rows, random_bits(key, 0));
    size_t share = wanted * below / rows.count;
    if (wanted <= REGION_ROWS || wanted < rows.count / MOST_THINNING)
        share = random_below(key, 1, (uint32_t)rows.count) < below ? wanted : 0;
    take_regions(sampling, (struct row_list){rows.items, below}, share, random_bits(key, 2),
                 cuts + 1);
    take_regions(sampling, (struct row_list){rows.items + below, rows.count - below},
                 wanted - share, random_bits(key, 3), cuts + 1);
}

struct row_list likeness_sample(const struct compared *table, struct row_list rows, size_t most,
                                struct arena *arena)
{
    struct sampling sampling = {
        table, ARENA_NEW(arena, uint32_t, rows.count), {ARENA_NEW(arena, uint32_t, most), 0}};
    rows.items = arena_copy(arena, rows.items, rows.count, sizeof *rows.items);
    if (!arena->failed)
        take_regions(&sampling, rows, most, 0, 0);
    return sampling.taken;
}

adanet_status likeness_find_pairs(const struct compared *table, struct row_list distinct,
                                  bool is_pilot, pair_handler *handle, void *context,
                                  const adanet_observer *observer, adanet_error *err)
{
    if (distinct.count < FEWEST_ROWS)
        return ADANET_OK;
    SCOPED(arena_free) struct arena arena = {0};
    struct forest forest = {table,   distinct,           handle,
                            context, halt_for(observer), .count = MIN(table->count, MOST_COLUMNS)};
    forest.gap_factor = fminf(1 + 0.12F * (float)ilogb(1 + (double)distinct.count / 1000), 1.5F);
    forest.width = ((size_t)forest.count + LANES - 1) / LANES * LANES;
    forest.ranks = ARENA_NEW(&arena, int16_t, 2 * forest.width * distinct.count);
    forest.keys = ARENA_NEW(&arena, uint64_t, 2 * distinct.count);
    forest.likeness = arena_new(&arena, LEAF_ROWS, sizeof *forest.likeness);
    uint64_t *column_keys = ARENA_NEW(&arena, uint64_t, 2 * (size_t)table->count);
    uint32_t *order = ARENA_NEW(&arena, uint32_t, distinct.count);
    if (arena.failed)
        return fail_memory(err);
    rank_columns(&forest, column_keys);

    size_t trees = CELLS_OF_ALL_TREES / (forest.width * distinct.count);
    trees = is_pilot || distinct.count <= LEAF_ROWS ? 1 : MIN(MAX(trees, FEWEST_TREES), MOST_TREES);
    for (size_t tree = 0; tree < trees; tree++) {
        /* Among many rows, copies enough to move a score show in the first trees. */
        if (tree == FEWEST_TREES && distinct.count > MANY_ROWS &&
            forest.pairs <= distinct.count / ROWS_PER_CHANCE_PAIR)
            break;
        for (size_t i = 0; i < distinct.count; i++)
            order[i] = (uint32_t)i;
        search_tree(&forest, order, distinct.count, random_bits(0, tree));
        if (halt_is_cancelled(&forest.halt))
            return fail(err, ADANET_CANCELLED, "the search was interrupted before it began");
    }
    return ADANET_OK;
}
