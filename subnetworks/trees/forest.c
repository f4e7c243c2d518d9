#include "subnetworks/trees/forest.h"

#include <math.h>
#include <string.h>

#include "adanet/heads/vectorized.h"

/* A float holds every whole number up to the first. Rows are predicted in blocks of the second. */
enum { MAX_FOREST_COLUMNS = 1 << 24, BLOCK = 64 };

/* ---- Shape ---- */

/* Only counts, until there is room. */
static void add_column(struct forest *forest, struct forest_column column)
{
    if (forest->columns)
        forest->columns[forest->column_count] = column;
    forest->column_count++;
}

static void add_number(struct forest *forest, int feature)
{
    bool has_missing = forest->encoder->numbers[feature].has_missing;
    add_column(forest, (struct forest_column){FOREST_NUMBER, feature,
                                              .fill = has_missing ? -BEYOND_NUMBERS : 0});
    if (has_missing)
        add_column(forest, (struct forest_column){FOREST_NUMBER, feature, .fill = BEYOND_NUMBERS});
}

static void add_levels(struct forest *forest, int feature)
{
    int levels = forest->encoder->categories[feature].level_count;
    for (int level = levels == 2; levels <= forest->settings.max_indicated && level < levels;
         level++)
        add_column(forest, (struct forest_column){FOREST_LEVEL, feature, .level = (uint32_t)level});
}

static void add_statistics(struct forest *forest, int feature)
{
    int levels = forest->encoder->categories[feature].level_count;
    if (levels <= forest->settings.max_indicated)
        return;
    size_t first = forest->statistic_rows * (size_t)forest->statistic_width;
    for (int i = 0; i < forest->statistic_width; i++)
        add_column(forest, (struct forest_column){FOREST_STATISTIC, feature, .first = first++});
    forest->statistic_rows += (size_t)levels;
}

static void add_columns(struct forest *forest, struct feature_list numbers,
                        struct feature_list categories, int derived)
{
    forest->column_count = 0;
    forest->statistic_rows = 0;
    for (int i = 0; i < numbers.count; i++)
        add_number(forest, numbers.items[i]);
    for (int i = 0; i < categories.count; i++)
        add_levels(forest, categories.items[i]);
    for (int i = 0; i < categories.count; i++)
        add_statistics(forest, categories.items[i]);
    for (int i = 0; i < derived; i++)
        add_column(forest, (struct forest_column){FOREST_DERIVED, .feature = i});
}

adanet_status forest_shape(const struct forest_settings *settings, const struct encoder *encoder,
                           struct feature_list numbers, struct feature_list categories, int derived,
                           int outputs, struct arena *arena, struct forest *out, adanet_error *err)
{
    bool is_symmetric = settings->growth == GROWTH_SYMMETRIC;
    *out = (struct forest){
        .settings = *settings,
        .encoder = encoder,
        .outputs = outputs,
        .split_count = is_symmetric ? settings->depth : settings->leaves - 1,
        .split_width = is_symmetric ? SPLIT_LEFT : LEAFWISE_SPLIT_WIDTH,
        .leaf_count = is_symmetric ? 1 << settings->depth : settings->leaves,
        .statistic_width = MIN(outputs, MAX_STATISTICS) + 1,
    };
    add_columns(out, numbers, categories, derived);
    if (out->column_count == 0)
        return fail(err, ADANET_ERR_USAGE, "no column of the table suits its settings");
    if (out->column_count > MAX_FOREST_COLUMNS)
        return fail(err, ADANET_ERR_USAGE, "it would split on over %d columns; lower max_indicated",
                    MAX_FOREST_COLUMNS);
    out->columns = ARENA_NEW(arena, struct forest_column, out->column_count);
    add_columns(out, numbers, categories, derived);
    return out->columns ? ADANET_OK : fail_memory(err);
}

/* ---- Parameters ---- */

static bool is_index(float value, int least, int end)
{
    return value >= (float)least && value < (float)end && value == floorf(value);
}

/* Children come later than their parents, so that every walk ends. */
static bool is_child(const struct forest *forest, int parent, float child)
{
    return is_index(child, parent + 1, forest->split_count) ||
           is_index(-child, 0, forest->leaf_count);
}

adanet_status forest_check(const struct forest *forest, const float *parameters, adanet_error *err)
{
    if (!is_index(parameters[forest->offsets[FOREST_COUNT]], 0, forest->settings.trees + 1))
        return fail(err, ADANET_ERR_DATA, "its count of trees does not fit its spec");
    for (int tree = 0; tree < forest_tree_count(forest, parameters); tree++) {
        const float *split = parameters + forest_splits_at(forest, tree);
        for (int s = 0; s < forest->split_count; s++, split += forest->split_width) {
            bool is_sound = is_index(split[SPLIT_COLUMN], 0, forest->column_count);
            for (int side = SPLIT_LEFT; side < forest->split_width; side++)
                is_sound &= is_child(forest, s, split[side]);
            if (!is_sound)
                return fail(err, ADANET_ERR_DATA, "split %d of tree %d points outside the forest",
                            s, tree);
        }
    }
    return ADANET_OK;
}

/* ---- Prediction ---- */

void forest_column_values(const struct forest *forest, const float *parameters, int column,
                          const struct rows *table, const uint32_t *rows, size_t count, float *out)
{
    const struct forest_column source = forest->columns[column];
    size_t numbers = (size_t)table->number_count, categories = (size_t)table->category_count;
    size_t feature = (size_t)source.feature, width = (size_t)forest->statistic_width;
    switch (source.kind) {
    case FOREST_NUMBER:
        for (size_t i = 0; i < count; i++) {
            float value = table->numbers[rows[i] * numbers + feature];
            out[i] = isnan(value) ? source.fill : value;
        }
        break;
    case FOREST_LEVEL:
        for (size_t i = 0; i < count; i++)
            out[i] = (float)(table->codes[rows[i] * categories + feature] == source.level);
        break;
    case FOREST_DERIVED:
        for (size_t i = 0; i < count; i++)
            out[i] = table->derived[rows[i] * (size_t)table->derived_count + feature];
        break;
    case FOREST_STATISTIC:
        parameters += forest->offsets[FOREST_STATISTICS] + source.first;
        for (size_t i = 0; i < count; i++)
            out[i] = parameters[table->codes[rows[i] * categories + feature] * width];
        break;
    }
}

/* Below, `values` holds BLOCK rows of each column in turn. */
static inline void find_symmetric_leaves(const float *split, int depth, const float *values,
                                         int count, int32_t *restrict leaves)
{
    enum { VECTOR = 8 };
    for (int first = 0; first < count; first += VECTOR) {
        int32_t found[VECTOR] = {0};
        for (const float *s = split + (size_t)depth * SPLIT_LEFT; s > split;) {
            s -= SPLIT_LEFT;
            const float *column = values + (size_t)(int)s[SPLIT_COLUMN] * BLOCK + first;
#pragma GCC unroll 1
            for (int i = 0; i < VECTOR; i++)
                found[i] += found[i] + (column[i] > s[SPLIT_THRESHOLD]);
        }
        memcpy(leaves + first, found, sizeof found);
    }
}

/* The rows go down a level together, so that none waits for memory or a mispredicted branch. */
static inline void find_leaves(const float *splits, const float *values, int count,
                               int32_t *restrict leaves)
{
    int32_t walking[BLOCK];
    for (int i = 0; i < count; i++) {
        walking[i] = i;
        leaves[i] = 0;
    }
    while (count > 0) {
        int left = 0;
        for (int i = 0; i < count; i++) {
            int32_t row = walking[i];
            const float *split = splits - (ptrdiff_t)leaves[row] * LEAFWISE_SPLIT_WIDTH;
            float value = values[(size_t)(int)split[SPLIT_COLUMN] * BLOCK + (size_t)row];
            leaves[row] = -(int32_t)split[SPLIT_LEFT + (value > split[SPLIT_THRESHOLD])];
            walking[left] = row;
            left += leaves[row] < 0;
        }
        count = left;
    }
}

VECTORIZED static void predict_block(const struct forest *forest, const float *parameters,
                                     const float *values, int count, float *restrict out)
{
    int trees = forest_tree_count(forest, parameters);
    size_t outputs = (size_t)forest->outputs;
    memset(out, 0, (size_t)count * outputs * sizeof *out);
    for (int tree = 0; tree < trees; tree++) {
        const float *splits = parameters + forest_splits_at(forest, tree);
        const float *leaves = parameters + forest_leaves_at(forest, tree);
        int32_t found[BLOCK];
        if (forest->settings.growth == GROWTH_SYMMETRIC)
            find_symmetric_leaves(splits, forest->split_count, values, count, found);
        else
            find_leaves(splits, values, count, found);
        for (int i = 0; outputs == 1 && i < count; i++)
            out[i] += leaves[found[i]];
        for (int i = 0; outputs > 1 && i < count; i++)
            for (size_t k = 0; k < outputs; k++)
                out[(size_t)i * outputs + k] += leaves[(size_t)found[i] * outputs + k];
    }
    const float *bias = parameters + forest->offsets[FOREST_BIAS];
    float scale = forest_scale(forest, trees);
    for (int i = 0; i < count; i++, out += outputs)
        for (size_t k = 0; k < outputs; k++)
            out[k] = bias[k] + scale * out[k];
}

size_t forest_scratch_size(const struct forest *forest)
{
    return (size_t)forest->column_count * BLOCK;
}

void forest_predict(const struct forest *forest, const float *parameters, const struct rows *table,
                    struct row_list rows, float *scratch, float *out)
{
    for (size_t first = 0; first < rows.count; first += BLOCK) {
        size_t count = MIN(rows.count - first, BLOCK);
        uint32_t block[BLOCK];
        for (size_t i = 0; i < count; i++)
            block[i] = rows.items ? rows.items[first + i] : (uint32_t)(first + i);
        for (int c = 0; c < forest->column_count; c++)
            forest_column_values(forest, parameters, c, table, block, count,
                                 scratch + (size_t)c * BLOCK);
        predict_block(forest, parameters, scratch, (int)count,
                      out + first * (size_t)forest->outputs);
    }
}
