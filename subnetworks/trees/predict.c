/* A block of rows goes through a tree together, as sets with one bit for each row. A split is then
 * a few operations on one cache line, whichever rows reach it, and no branch depends on a row. */
#include "subnetworks/trees/predict.h"

#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "adanet/heads/vectorized.h"

enum {
    LANES = 16,
    LANE_BITS = 32,
    BLOCK = LANES * LANE_BITS,
    TEST_BITS = 12, /* of the slots for tests that are remembered */
    TEST_SLOTS = 1 << TEST_BITS,
    COLUMN_SLOTS = 2048,
    TREES_AT_ONCE = 4,
    MOST_PAIRS = 4,   /* of registers that hold a tree's leaves */
    FEWEST_ROWS = 16, /* that are worth a block */
};

#define INLINED static inline __attribute__((always_inline))

typedef uint32_t half_set __attribute__((vector_size(BLOCK / 16), aligned(BLOCK / 16), may_alias));
typedef float half_values __attribute__((vector_size(BLOCK / 16), may_alias));

/* Row r is bit r / 64 of byte r % 64. The halves are each a register of AVX2. */
typedef struct {
    half_set low, high;
} row_set;

/* Digit d is the set of rows whose leaf's index has bit d. Transposed, they are each row's low
 * byte, and then each row's high byte. */
union leaf_indices {
    row_set digits[16];
    uint8_t bytes[2][BLOCK];
};

/* Trees ask the same few questions again and again, so a block remembers its answers. A slot holds
 * the latest test or column that fell to it. */
struct memory_of_block {
    row_set answers[TEST_SLOTS];
    uint64_t tests[TEST_SLOTS];
    int32_t columns[COLUMN_SLOTS];
};

struct block {
    union leaf_indices found;
    const struct forest *forest;
    const float *parameters;
    const struct rows *table;
    uint32_t rows[BLOCK]; /* bit by bit, and within that lane by lane */
    struct memory_of_block *memory;
    float *values; /* BLOCK for each slot of a column */
    row_set
        *reached; /* by each child as a split names it, so leaves lie below; empty between trees */
};

static size_t column_slots(const struct forest *forest)
{
    return (size_t)MIN(forest->column_count, COLUMN_SLOTS);
}

static size_t node_count(const struct forest *forest)
{
    return forest->settings.growth == GROWTH_SYMMETRIC ? 0 : 2 * (size_t)forest->leaf_count;
}

size_t forest_scratch_size(const struct forest *forest)
{
    size_t bytes = sizeof(struct memory_of_block) + (node_count(forest) + 1) * sizeof(row_set);
    return MAX(bytes / sizeof(float) + column_slots(forest) * BLOCK, (size_t)forest->column_count);
}

/* ---- Tests ---- */

VECTORIZED static void answer(struct block *block, const float *split, row_set *out)
{
    int column = (int)split[SPLIT_COLUMN], slot = column % COLUMN_SLOTS;
    float *values = block->values + (size_t)slot * BLOCK, threshold = split[SPLIT_THRESHOLD];
    if (block->memory->columns[slot] != column)
        forest_column_values(block->forest, block->parameters, column, block->table, block->rows,
                             BLOCK, values);
    block->memory->columns[slot] = column;

    half_set low = {0}, high = {0};
    const half_values *first = (const half_values *)values;
#pragma GCC unroll 8
    for (ptrdiff_t bit = LANE_BITS - 1; bit >= 0; bit--) {
        low += low - (half_set)(first[2 * bit] > threshold);
        high += high - (half_set)(first[2 * bit + 1] > threshold);
    }
    out->low = low;
    out->high = high;
}

/* The rows that a split would send right. */
INLINED const row_set *rows_above(struct block *block, const float *split)
{
    uint64_t test;
    memcpy(&test, split, sizeof test);
    size_t slot = (test ^ test >> 29) * 0x9e3779b97f4a7c15 >> (64 - TEST_BITS);
    if (block->memory->tests[slot] != test)
        answer(block, split, &block->memory->answers[slot]);
    block->memory->tests[slot] = test;
    return &block->memory->answers[slot];
}

/* ---- Leaves ---- */

/* Below, `digits` start empty. */
INLINED void find_leafwise_digits(struct block *block, const float *split, row_set *digits)
{
    row_set *reached = block->reached;
    int last = 0, leaves = 1;
    reached[0].low = reached[0].high = ~(half_set){0}; /* the root, until leaf 0 takes its place */
    for (int s = 0; s <= last; s++, split += LEAFWISE_SPLIT_WIDTH) {
        int left = (int)split[SPLIT_LEFT], right = (int)split[SPLIT_RIGHT];
        const row_set *above = rows_above(block, split);
        half_set low = reached[s].low, high = reached[s].high;
        reached[s].low = reached[s].high = (half_set){0};
        reached[left].low |= low & ~above->low;
        reached[left].high |= high & ~above->high;
        reached[right].low |= low & above->low;
        reached[right].high |= high & above->high;
        last = MAX(last, MAX(left, right));
        leaves = MAX(leaves, 1 - MIN(left, right));
    }
    /* The upper half of the leaves gives the top digit, and is then folded onto the lower. */
    while (leaves > 1) {
        int digit = 31 - __builtin_clz((unsigned)leaves - 1), half = 1 << digit;
        half_set low = {0}, high = {0};
        for (; leaves > half; leaves--) {
            row_set *leaf = &reached[1 - leaves];
            low |= leaf->low;
            high |= leaf->high;
            leaf[half].low |= leaf->low;
            leaf[half].high |= leaf->high;
            leaf->low = leaf->high = (half_set){0};
        }
        digits[digit].low = low;
        digits[digit].high = high;
    }
}

/* Transposes the 8 x 8 bits that eight sets have in each byte of one half. */
INLINED void transpose_halves(half_set *halves)
{
    static const uint32_t masks[] = {[1] = 0x55555555, [2] = 0x33333333, [4] = 0x0f0f0f0f};
#pragma GCC unroll 3
    for (ptrdiff_t step = 1; step < 8; step *= 2) {
#pragma GCC unroll 8
        for (ptrdiff_t i = 0; i < 8; i++) {
            if (i & step)
                continue;
            half_set differ = (halves[2 * i] >> step ^ halves[2 * (i + step)]) & masks[step];
            halves[2 * i] ^= differ << step;
            halves[2 * (i + step)] ^= differ;
        }
    }
}

/* Leaves the high bytes as they are if no tree needs them. */
VECTORIZED static void find_leaves(struct block *block, int tree, union leaf_indices *out)
{
    const struct forest *forest = block->forest;
    const float *splits = block->parameters + forest_splits_at(forest, tree);
    int digits = forest->leaf_count > 256 ? 16 : 8;
    for (int first = 0; first < digits; first += 8)
#pragma GCC unroll 8
        for (int d = 0; d < 8; d++)
            out->digits[first + d].low = out->digits[first + d].high = (half_set){0};
    if (forest->settings.growth == GROWTH_LEAFWISE) {
        find_leafwise_digits(block, splits, out->digits);
    } else {
        for (int level = 0; level < forest->split_count; level++, splits += SPLIT_LEFT) {
            const row_set *above = rows_above(block, splits);
            out->digits[level].low = above->low;
            out->digits[level].high = above->high;
        }
    }
    for (int first = 0; first < digits; first += 8) {
        transpose_halves((half_set *)&out->digits[first]);
        transpose_halves((half_set *)&out->digits[first] + 1);
    }
}

/* ---- Sums ---- */

INLINED void add_trees(struct block *block, int first, int trees, size_t outputs, size_t count,
                       float *restrict out)
{
    const float *leaves[TREES_AT_ONCE];
    uint16_t found[TREES_AT_ONCE][BLOCK];
    for (int t = 0; t < trees; t++) {
        find_leaves(block, first + t, &block->found);
        for (int i = 0; i < BLOCK; i++)
            found[t][i] = (uint16_t)(block->found.bytes[0][i] | block->found.bytes[1][i] << 8);
        leaves[t] = block->parameters + forest_leaves_at(block->forest, first + t);
    }
    for (size_t i = 0; i < count; i++, out += outputs)
        for (size_t k = 0; k < outputs; k++)
            for (int t = 0; t < trees; t++)
                out[k] += leaves[t][found[t][i] * outputs + k];
}

VECTORIZED static void add_all_trees(struct block *block, size_t count, float *out)
{
    int trees = forest_tree_count(block->forest, block->parameters), tree = 0;
    size_t outputs = (size_t)block->forest->outputs;
    for (; tree + TREES_AT_ONCE <= trees; tree += TREES_AT_ONCE) {
        if (outputs == 1)
            add_trees(block, tree, TREES_AT_ONCE, 1, count, out);
        else
            add_trees(block, tree, TREES_AT_ONCE, outputs, count, out);
    }
    for (; tree < trees; tree++)
        add_trees(block, tree, 1, outputs, count, out);
}

#ifdef __x86_64__
#define AVX512 __attribute__((target("avx512f")))

/* A permutation looks up 16 rows' leaves at once, in a pair of registers. */
AVX512 INLINED void add_from_registers(const float *leaves, int leaf_count, int pairs,
                                       const uint8_t *found, float *sums)
{
    __m512 table[2 * MOST_PAIRS];
    for (int i = 0; i < 2 * pairs; i++) {
        int count = MIN(MAX(leaf_count - i * LANES, 0), LANES);
        table[i] = _mm512_maskz_loadu_ps((__mmask16)((1 << count) - 1),
                                         leaves + MIN(i * LANES, leaf_count));
    }
    for (int i = 0; i < BLOCK; i += LANES) {
        __m512i index = _mm512_cvtepu8_epi32(_mm_load_si128((const __m128i *)(found + i)));
        __m512 value = _mm512_permutex2var_ps(table[0], index, table[1]);
        for (ptrdiff_t p = 1; p < pairs; p++)
            value = _mm512_mask_mov_ps(
                value, _mm512_cmpge_epi32_mask(index, _mm512_set1_epi32((int)p * 2 * LANES)),
                _mm512_permutex2var_ps(table[2 * p], index, table[2 * p + 1]));
        _mm512_storeu_ps(sums + i, _mm512_add_ps(_mm512_loadu_ps(sums + i), value));
    }
}

AVX512 static void add_small_trees(struct block *block, size_t count, float *out)
{
    const struct forest *forest = block->forest;
    _Alignas(CACHE_LINE) float sums[BLOCK] = {0};
    for (int tree = 0; tree < forest_tree_count(forest, block->parameters); tree++) {
        const float *leaves = block->parameters + forest_leaves_at(forest, tree);
        find_leaves(block, tree, &block->found);
        if (forest->leaf_count <= 2 * LANES)
            add_from_registers(leaves, forest->leaf_count, 1, block->found.bytes[0], sums);
        else if (forest->leaf_count <= 4 * LANES)
            add_from_registers(leaves, forest->leaf_count, 2, block->found.bytes[0], sums);
        else
            add_from_registers(leaves, forest->leaf_count, MOST_PAIRS, block->found.bytes[0], sums);
    }
    memcpy(out, sums, count * sizeof *out);
}
#endif

static void sum_block(struct block *block, const uint32_t *rows, size_t count, float *out)
{
    for (size_t i = 0; i < BLOCK; i++) {
        size_t bit = i / LANES, byte = i % LANES * sizeof(uint32_t) + bit / 8;
        block->rows[i] = rows[MIN(bit % 8 * sizeof(row_set) + byte, count - 1)];
    }
    memset(block->memory->tests, 0xff, sizeof block->memory->tests);
    memset(block->memory->columns, 0xff, sizeof block->memory->columns);
    memset(block->memory + 1, 0, node_count(block->forest) * sizeof(row_set));
#ifdef __x86_64__
    if (block->forest->outputs == 1 && block->forest->leaf_count <= 2 * LANES * MOST_PAIRS &&
        __builtin_cpu_supports("avx512f")) {
        add_small_trees(block, count, out);
        return;
    }
#endif
    add_all_trees(block, count, out);
}

/* ---- One row ---- */

static size_t find_leaf(const struct forest *forest, const float *splits, const float *values)
{
    int at = 0;
    if (forest->settings.growth == GROWTH_SYMMETRIC) {
        for (int level = 0; level < forest->split_count; level++, splits += SPLIT_LEFT)
            at |= (values[(int)splits[SPLIT_COLUMN]] > splits[SPLIT_THRESHOLD]) << level;
        return (size_t)at;
    }
    do {
        const float *split = splits + (ptrdiff_t)at * LEAFWISE_SPLIT_WIDTH;
        at = (int)split[SPLIT_LEFT + (values[(int)split[SPLIT_COLUMN]] > split[SPLIT_THRESHOLD])];
    } while (at > 0);
    return (size_t)-at;
}

static void sum_row(const struct block *block, uint32_t row, float *values, float *out)
{
    const struct forest *forest = block->forest;
    const float *parameters = block->parameters;
    size_t outputs = (size_t)forest->outputs;
    for (int c = 0; c < forest->column_count; c++)
        forest_column_values(forest, parameters, c, block->table, &row, 1, values + c);
    for (int tree = 0; tree < forest_tree_count(forest, parameters); tree++) {
        size_t leaf = find_leaf(forest, parameters + forest_splits_at(forest, tree), values);
        for (size_t k = 0; k < outputs; k++)
            out[k] += parameters[forest_leaves_at(forest, tree) + leaf * outputs + k];
    }
}

/* ---- Any rows ---- */

void forest_predict(const struct forest *forest, const float *parameters, const struct rows *table,
                    struct row_list rows, float *scratch, float *out)
{
    struct block block = {.forest = forest, .parameters = parameters, .table = table};
    block.memory = (void *)((char *)scratch + -(uintptr_t)scratch % sizeof(row_set));
    row_set *nodes = (row_set *)(block.memory + 1);
    block.reached = nodes + node_count(forest) / 2;
    block.values = (float *)(nodes + node_count(forest));

    size_t outputs = (size_t)forest->outputs;
    memset(out, 0, rows.count * outputs * sizeof *out);
    for (size_t first = 0; first < rows.count; first += BLOCK) {
        size_t count = MIN(rows.count - first, BLOCK);
        uint32_t some[BLOCK];
        for (size_t i = 0; i < count; i++)
            some[i] = rows.items ? rows.items[first + i] : (uint32_t)(first + i);
        /* A block visits every split, and a row only those on its way. */
        if (count >= FEWEST_ROWS + (size_t)forest->split_count / 16)
            sum_block(&block, some, count, out + first * outputs);
        else
            for (size_t i = 0; i < count; i++)
                sum_row(&block, some[i], scratch, out + (first + i) * outputs);
    }
    const float *bias = parameters + forest->offsets[FOREST_BIAS];
    float scale = forest_scale(forest, forest_tree_count(forest, parameters));
    for (size_t i = 0; i < rows.count; i++, out += outputs)
        for (size_t k = 0; k < outputs; k++)
            out[k] = bias[k] + scale * out[k];
}
