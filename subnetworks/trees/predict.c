/* A block of rows goes through a tree together, as sets with one bit for each row. A split is then
 * a few operations on one cache line, whichever rows reach it, and no branch depends on a row. */
#include "subnetworks/trees/predict.h"

#include <string.h>

#include "adanet/heads/vectorized.h"

enum {
    LANES = 16,
    LANE_BITS = 32,
    BLOCK = LANES * LANE_BITS,
    TEST_BITS = 12, /* of the slots for tests that are remembered */
    TEST_SLOTS = 1 << TEST_BITS,
    COLUMN_SLOTS = 2048,
    TREES_AT_ONCE = 4,
    FEWEST_ROWS = 16, /* that are worth a block */
};

#define INLINED static inline __attribute__((always_inline))

/* Row r is bit r / 64 of byte r % 64. */
typedef uint32_t row_set __attribute__((vector_size(BLOCK / 8), aligned(BLOCK / 8), may_alias));

/* Trees ask the same few questions again and again, so a block remembers its answers. A slot holds
 * the latest test or column that fell to it. */
struct memory_of_block {
    row_set answers[TEST_SLOTS];
    uint64_t tests[TEST_SLOTS];
    int32_t columns[COLUMN_SLOTS];
};

struct block {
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

    typedef float half __attribute__((vector_size(sizeof(row_set) / 2), may_alias));
    typedef uint32_t half_set __attribute__((vector_size(sizeof(half)), may_alias));
    half_set low = {0}, high = {0};
    for (const half *next = (const half *)(values + BLOCK); next > (const half *)values;) {
        high += high - (half_set)(*--next > threshold);
        low += low - (half_set)(*--next > threshold);
    }
    ((half_set *)out)[0] = low;
    ((half_set *)out)[1] = high;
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

/* Below, digit d is the set of rows whose leaf's index has bit d. */
INLINED void find_leafwise_digits(struct block *block, const float *split, row_set *digits)
{
    row_set *reached = block->reached;
    int last = 0, leaves = 1;
    reached[0] = ~(row_set){0}; /* the root, until leaf 0 takes its place */
    for (int s = 0; s <= last; s++, split += LEAFWISE_SPLIT_WIDTH) {
        int left = (int)split[SPLIT_LEFT], right = (int)split[SPLIT_RIGHT];
        row_set above = *rows_above(block, split), here = reached[s];
        reached[s] = (row_set){0};
        reached[left] |= here & ~above;
        reached[right] |= here & above;
        last = MAX(last, MAX(left, right));
        leaves = MAX(leaves, 1 - MIN(left, right));
    }
    for (int digit = 15; digit >= 0; digit--) {
        for (int half = 1 << digit; leaves > half;) {
            row_set rows = reached[-(--leaves)];
            digits[digit] |= rows;
            reached[half - leaves] |= rows;
            reached[-leaves] = (row_set){0};
        }
    }
}

/* Transposes the 8 x 8 bits that eight sets have in each byte, which leaves a byte for each row. */
INLINED void transpose(row_set sets[8])
{
    static const uint32_t masks[] = {[1] = 0x55555555, [2] = 0x33333333, [4] = 0x0f0f0f0f};
#pragma GCC unroll 3
    for (int step = 1; step < 8; step *= 2) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            if (i & step)
                continue;
            row_set differ = (sets[i] >> step ^ sets[i + step]) & masks[step];
            sets[i] ^= differ << step;
            sets[i + step] ^= differ;
        }
    }
}

INLINED void find_leaves(struct block *block, int tree, uint16_t *restrict leaves)
{
    const struct forest *forest = block->forest;
    const float *splits = block->parameters + forest_splits_at(forest, tree);
    row_set digits[16];
    for (int i = 0; i < 16; i++)
        digits[i] = (row_set){0};
    if (forest->settings.growth == GROWTH_LEAFWISE)
        find_leafwise_digits(block, splits, digits);
    else
        for (int level = 0; level < forest->split_count; level++, splits += SPLIT_LEFT)
            digits[level] = *rows_above(block, splits);
    transpose(digits);
    if (forest->leaf_count > 256)
        transpose(digits + 8);
    const uint8_t *bytes = (const uint8_t *)digits;
    for (int i = 0; i < BLOCK; i++)
        leaves[i] = (uint16_t)(bytes[i] | bytes[BLOCK + i] << 8);
}

/* ---- Sums ---- */

INLINED void add_trees(struct block *block, int first, int trees, size_t outputs, size_t count,
                       float *restrict out)
{
    uint16_t found[TREES_AT_ONCE][BLOCK];
    const float *leaves[TREES_AT_ONCE];
    for (int t = 0; t < trees; t++) {
        find_leaves(block, first + t, found[t]);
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

static void sum_block(struct block *block, const uint32_t *rows, size_t count, float *out)
{
    for (size_t i = 0; i < BLOCK; i++) {
        size_t bit = i / LANES, byte = i % LANES * sizeof(uint32_t) + bit / 8;
        block->rows[i] = rows[MIN(bit % 8 * sizeof(row_set) + byte, count - 1)];
    }
    memset(block->memory->tests, 0xff, sizeof block->memory->tests);
    memset(block->memory->columns, 0xff, sizeof block->memory->columns);
    memset(block->memory + 1, 0, node_count(block->forest) * sizeof(row_set));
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
