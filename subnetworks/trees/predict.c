/* A block of rows goes through a tree together, as sets with one bit for each row. A split is then
 * two operations on a cache line, whichever rows reach it, and no branch depends on a row.
 *
 * Each row has two kinds of number: its rank among a column's thresholds, and its leaf in a tree.
 * Either is held as bytes, as *digits* (digit d is the rows whose number has bit d), or as *tails*
 * (tail n is the rows whose number is at least n). */
#include "subnetworks/trees/predict.h"

#include <stdatomic.h>

#include "adanet/heads/vectorized.h"
#include "subnetworks/trees/compile.h"
#include "subnetworks/trees/lookup.h"

enum {
    BLOCK = LOOKUP_ROWS,
    TREES_AT_ONCE = 8,
    OUTPUTS_AT_ONCE = 8,
    FEWEST_ROWS = 16, /* that are worth a block */
};

#define INLINED static inline __attribute__((always_inline))

typedef uint32_t half_set __attribute__((vector_size(BLOCK / 16), may_alias));
typedef float some_outputs
    __attribute__((vector_size(OUTPUTS_AT_ONCE * sizeof(float)), aligned(4), may_alias));

/* Row r is bit r / 64 of byte r % 64. The halves are each a register of AVX2. */
typedef struct {
    half_set low, high;
} row_set;

/* Eight digits, which transpose() turns into a byte for each row, and back. */
union octet {
    _Alignas(CACHE_LINE) row_set digits[8];
    uint8_t bytes[BLOCK];
};

struct forest_predictor {
    const struct forest *forest;
    const float *parameters;
    _Atomic(struct compiled_forest *) compiled; /* NULL until a block needs it */
};

struct block {
    const struct forest *forest;
    const struct compiled_forest *compiled;
    table_lookup *look_up;
    row_set *answers;    /* each ladder's tails */
    row_set *leaf_tails; /* of the tree in hand */
    float *sums;         /* rows of sum_width() */
};

/* ---- Sets ---- */

INLINED void fill_set(row_set *set, uint32_t bits)
{
    set->low = set->high = (half_set){0} + bits;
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

INLINED void transpose(union octet *octet)
{
    transpose_halves((half_set *)octet);
    transpose_halves((half_set *)octet + 1);
}

/* Of the rows whose numbers are from `first` up to `end`, `upper` has those from `middle` on. */
INLINED void divide(row_set *tails, size_t first, size_t middle, size_t end, const row_set *upper)
{
    half_set low = tails[end].low | (tails[first].low & upper->low);
    tails[middle].high = tails[end].high | (tails[first].high & upper->high);
    tails[middle].low = low;
}

/* ---- Answers ---- */

/* Also overwrites the set after the ladder's last. */
VECTORIZED static void climb(const struct block *block, const struct ladder *ladder,
                             const float *restrict values, row_set *tails)
{
    static const float zeros[BLOCK];
    _Alignas(CACHE_LINE) float met[BLOCK];
    union octet ranks;
    int rounds = digit_count(ladder->rung_count);
    for (int i = 0; i < BLOCK; i++)
        ranks.bytes[i] = values[i] > *ladder->rungs;
    for (int round = 1; round < rounds; round++) {
        struct small_table rungs = {ladder->rungs + (1 << round) - 1,
                                    (ladder->rung_count >> (rounds - round)) + 1, false};
        block->look_up(rungs, ranks.bytes, zeros, met);
        for (int i = 0; i < BLOCK; i++)
            ranks.bytes[i] = (uint8_t)(2 * ranks.bytes[i] + (values[i] > met[i]));
    }
    transpose(&ranks);

    size_t end = (size_t)ladder->rung_count + 1;
    fill_set(&tails[0], ~0U);
    fill_set(&tails[end], 0);
    for (int digit = rounds - 1; digit >= 0; digit--)
        for (size_t step = (size_t)1 << digit, rank = step; rank < end; rank += 2 * step)
            divide(tails, rank - step, rank, MIN(rank + step, end), &ranks.digits[digit]);
}

VECTORIZED static void indicate(const uint32_t *restrict codes, uint32_t level, float *restrict out)
{
    for (int i = 0; i < BLOCK; i++)
        out[i] = (float)(codes[i] == level);
}

static void answer_all(const struct block *block, const float *parameters, const struct rows *table,
                       struct row_list rows)
{
    _Alignas(CACHE_LINE) float values[BLOCK] = {0};
    uint32_t codes[BLOCK] = {0}; /* of one category, whose levels follow one another */
    int category = -1;
    row_set *tails = block->answers;
    for (int l = 0; l < block->compiled->ladder_count; l++) {
        const struct ladder *ladder = &block->compiled->ladders[l];
        const struct forest_column *column = &block->forest->columns[ladder->column];
        if (column->kind == FOREST_LEVEL) {
            for (size_t i = 0; category != column->feature && i < rows.count; i++)
                codes[i] = table->codes[rows.items[i] * (size_t)table->category_count +
                                        (size_t)column->feature];
            category = column->feature;
            indicate(codes, column->level, values);
        } else {
            forest_column_values(block->forest, parameters, ladder->column, table, rows.items,
                                 rows.count, values);
        }
        climb(block, ladder, values, tails);
        tails += ladder->rung_count + 1;
    }
}

/* ---- Leaves ---- */

/* Digit d changes at each multiple of 2^d, so it is the exclusive or of the tails there. */
INLINED void find_leafwise_digits(const struct block *block, const struct compiled_tree *tree,
                                  union octet *out)
{
    const row_set *answers = block->answers;
    row_set *tails = block->leaf_tails;
    size_t end = (size_t)tree->leaf_count;
    fill_set(&tails[0], ~0U);
    fill_set(&tails[end], 0);
    for (const struct compiled_split *split = tree->splits, *last = split + tree->split_count;
         split < last; split++) {
        __builtin_prefetch(&answers[split[SPLITS_AHEAD].answer]);
        divide(tails, split->first, split->right, split->last + (size_t)1, &answers[split->answer]);
    }

    half_set low = {0}, high = {0};
    for (int digit = digit_count(tree->split_count) - 1; digit >= 0; digit--) {
        for (size_t step = (size_t)1 << digit, leaf = step; leaf < end; leaf += 2 * step) {
            low ^= tails[leaf].low;
            high ^= tails[leaf].high;
        }
        out[digit / 8].digits[digit % 8].low = low;
        out[digit / 8].digits[digit % 8].high = high;
    }
}

/* Each row's leaf, in one or two bytes. */
INLINED void find_leaves(const struct block *block, const struct compiled_tree *tree, int bytes,
                         union octet *out)
{
#pragma GCC unroll 16
    for (int digit = 0; digit < 8 * bytes; digit++)
        fill_set(&out[digit / 8].digits[digit % 8], 0);
    if (block->forest->settings.growth == GROWTH_LEAFWISE) {
        find_leafwise_digits(block, tree, out);
    } else {
        for (size_t level = 0; level < (size_t)tree->split_count; level++) {
            const row_set *above = &block->answers[tree->splits[level].answer];
            out[level / 8].digits[level % 8].low = above->low;
            out[level / 8].digits[level % 8].high = above->high;
        }
    }
    for (int i = 0; i < bytes; i++)
        transpose(&out[i]);
}

/* ---- Sums ---- */

static size_t sum_width(const struct forest *forest)
{
    size_t outputs = (size_t)forest->outputs;
    return outputs == 1 ? 1 : (outputs + OUTPUTS_AT_ONCE - 1) / OUTPUTS_AT_ONCE * OUTPUTS_AT_ONCE;
}

VECTORIZED static void add_small_trees(const struct block *block)
{
    for (int t = 0; t < block->compiled->tree_count; t++) {
        const struct compiled_tree *tree = &block->compiled->trees[t];
        union octet found;
        find_leaves(block, tree, 1, &found);
        struct small_table leaves = {tree->leaves, tree->leaf_count,
                                     block->compiled->has_short_leaves};
        block->look_up(leaves, found.bytes, block->sums, block->sums);
    }
}

/* Where each row's leaf starts, after `before`. */
VECTORIZED static void find_offsets(const struct block *block, const struct compiled_tree *tree,
                                    uint32_t before, uint32_t *restrict out)
{
    union octet found[2];
    uint32_t outputs = (uint32_t)block->forest->outputs;
    if (tree->leaf_count <= 256) {
        find_leaves(block, tree, 1, found);
        for (int i = 0; i < BLOCK; i++)
            out[i] = before + found[0].bytes[i] * outputs;
    } else {
        find_leaves(block, tree, 2, found);
        for (int i = 0; i < BLOCK; i++)
            out[i] = before + (uint32_t)(found[0].bytes[i] | found[1].bytes[i] << 8) * outputs;
    }
}

/* The outputs past a leaf's last are the next leaf's, and their sums go unread. */
INLINED void add_trees(const struct block *block, const struct compiled_tree *trees, int count,
                       size_t rows)
{
    _Alignas(CACHE_LINE) uint32_t offsets[TREES_AT_ONCE][BLOCK];
    const float *leaves = trees->leaves;
    for (int t = 0; t < count; t++)
        find_offsets(block, &trees[t], (uint32_t)(trees[t].leaves - leaves), offsets[t]);
    size_t width = sum_width(block->forest);
    float *restrict sums = block->sums;
    for (size_t i = 0; width == 1 && i < rows; i++)
        for (int t = 0; t < count; t++)
            sums[i] += leaves[offsets[t][i]];
    for (size_t k = 0; width > 1 && k < width; k += OUTPUTS_AT_ONCE, leaves += OUTPUTS_AT_ONCE) {
        for (size_t i = 0; i < rows; i++) {
            some_outputs sum = *(some_outputs *)(sums + i * width + k);
            for (int t = 0; t < count; t++)
                sum += *(const some_outputs *)(leaves + offsets[t][i]);
            *(some_outputs *)(sums + i * width + k) = sum;
        }
    }
}

VECTORIZED static void add_any_trees(const struct block *block, size_t rows)
{
    int t = 0;
    for (; t + TREES_AT_ONCE <= block->compiled->tree_count; t += TREES_AT_ONCE)
        add_trees(block, &block->compiled->trees[t], TREES_AT_ONCE, rows);
    for (; t < block->compiled->tree_count; t++)
        add_trees(block, &block->compiled->trees[t], 1, rows);
}

/* ---- A block ---- */

/* Threads that get here together each compile the forest, and all keep the first's. */
static const struct compiled_forest *compiled_once(struct forest_predictor *predictor)
{
    struct compiled_forest *shared = atomic_load(&predictor->compiled);
    if (shared)
        return shared;
    OWNED(compiled_forest_free)
    struct compiled_forest *own = forest_compile(predictor->forest, predictor->parameters);
    return atomic_compare_exchange_strong(&predictor->compiled, &shared, own) ? TAKE(own) : shared;
}

static bool sum_block(struct forest_predictor *predictor, const struct rows *table,
                      struct row_list rows, struct forest_scratch *scratch, float *out)
{
    const struct forest *forest = predictor->forest;
    struct block block = {forest, compiled_once(predictor), .look_up = *table_lookups()};
    if (!block.compiled)
        return false;
    size_t sets = block.compiled->answer_count + (size_t)forest->leaf_count + 1;
    size_t outputs = (size_t)forest->outputs, width = sum_width(forest);
    if (!RESERVE(scratch->words, scratch->capacity,
                 (sets + 1) * (sizeof(row_set) / sizeof(float)) + BLOCK * width))
        return false;
    block.answers = (void *)((char *)scratch->words + -(uintptr_t)scratch->words % CACHE_LINE);
    block.leaf_tails = block.answers + block.compiled->answer_count;
    block.sums = memset(block.answers + sets, 0, BLOCK * width * sizeof(float));

    answer_all(&block, predictor->parameters, table, rows);
    if (outputs == 1 && forest->leaf_count <= MOST_LOOKUP_ENTRIES)
        add_small_trees(&block);
    else
        add_any_trees(&block, rows.count);
    for (size_t k = 0; k < outputs; k++)
        for (size_t i = 0; i < rows.count; i++)
            out[i * outputs + k] = block.sums[i * width + k];
    return true;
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

static void sum_row(const struct forest_predictor *predictor, const struct rows *table,
                    uint32_t row, float *values, float *out)
{
    const struct forest *forest = predictor->forest;
    const float *parameters = predictor->parameters;
    size_t outputs = (size_t)forest->outputs;
    for (int c = 0; c < forest->column_count; c++)
        forest_column_values(forest, parameters, c, table, &row, 1, values + c);
    memset(out, 0, outputs * sizeof *out);
    for (int tree = 0; tree < forest_tree_count(forest, parameters); tree++) {
        size_t leaf = find_leaf(forest, parameters + forest_splits_at(forest, tree), values);
        for (size_t k = 0; k < outputs; k++)
            out[k] += parameters[forest_leaves_at(forest, tree) + leaf * outputs + k];
    }
}

/* ---- Any rows ---- */

adanet_status forest_predictor_new(const struct forest *forest, const float *parameters,
                                   struct forest_predictor **out, adanet_error *err)
{
    *out = NULL;
    TRY(forest_check(forest, parameters, err));
    *out = NEW(struct forest_predictor, 1);
    if (!*out)
        return fail_memory(err);
    (*out)->forest = forest;
    (*out)->parameters = parameters;
    return ADANET_OK;
}

void forest_predictor_free(struct forest_predictor *predictor)
{
    if (predictor)
        compiled_forest_free(predictor->compiled);
    free(predictor);
}

static bool sum_rows(struct forest_predictor *predictor, const struct rows *table,
                     struct row_list rows, struct forest_scratch *scratch, float *out)
{
    const struct forest *forest = predictor->forest;
    /* A block visits every split, and a row only those on its way. */
    if (rows.count >= FEWEST_ROWS + (size_t)forest->split_count / 16)
        return sum_block(predictor, table, rows, scratch, out);
    if (!RESERVE(scratch->words, scratch->capacity, (size_t)forest->column_count))
        return false;
    for (size_t i = 0; i < rows.count; i++, out += forest->outputs)
        sum_row(predictor, table, rows.items[i], scratch->words, out);
    return true;
}

bool forest_predict(struct forest_predictor *predictor, const struct rows *table,
                    struct row_list rows, struct forest_scratch *scratch, float *out)
{
    const struct forest *forest = predictor->forest;
    size_t outputs = (size_t)forest->outputs;
    for (size_t first = 0; first < rows.count; first += BLOCK) {
        uint32_t items[BLOCK];
        struct row_list some = {items, MIN(rows.count - first, BLOCK)};
        for (size_t i = 0; i < some.count; i++)
            items[i] = rows.items ? rows.items[first + i] : (uint32_t)(first + i);
        if (!sum_rows(predictor, table, some, scratch, out + first * outputs))
            return false;
    }
    const float *bias = predictor->parameters + forest->offsets[FOREST_BIAS];
    float scale = forest_scale(forest, forest_tree_count(forest, predictor->parameters));
    for (size_t i = 0; i < rows.count; i++, out += outputs)
        for (size_t k = 0; k < outputs; k++)
            out[k] = bias[k] + scale * out[k];
    return true;
}
