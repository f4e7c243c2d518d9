#include "subnetworks/trees/forest.h"

#include <math.h>

/* A float holds every whole number up to this. */
enum { MAX_FOREST_COLUMNS = 1 << 24 };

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

/* A split's one parent comes before it, so that every walk ends and the splits make a tree.
 * `adopters` has, for each split, 1 plus the last tree in which it was a child. */
static bool adopt(const struct forest *forest, int tree, int parent, float child, int *adopters)
{
    if (!is_index(child, parent + 1, forest->split_count))
        return is_index(-child, 0, forest->leaf_count);
    bool is_new = adopters[(int)child] != tree + 1;
    adopters[(int)child] = tree + 1;
    return is_new;
}

adanet_status forest_check(const struct forest *forest, const float *parameters, adanet_error *err)
{
    if (!is_index(parameters[forest->offsets[FOREST_COUNT]], 0, forest->settings.trees + 1))
        return fail(err, ADANET_ERR_DATA, "its count of trees does not fit its spec");
    OWNED(free) int *adopters = NEW(int, forest->split_count);
    if (!adopters)
        return fail_memory(err);
    for (int tree = 0; tree < forest_tree_count(forest, parameters); tree++) {
        const float *split = parameters + forest_splits_at(forest, tree);
        for (int s = 0; s < forest->split_count; s++, split += forest->split_width) {
            bool is_sound = is_index(split[SPLIT_COLUMN], 0, forest->column_count);
            for (int side = SPLIT_LEFT; side < forest->split_width; side++)
                is_sound &= adopt(forest, tree, s, split[side], adopters);
            if (!is_sound)
                return fail(err, ADANET_ERR_DATA, "split %d of tree %d points where it may not", s,
                            tree);
        }
    }
    return ADANET_OK;
}

/* ---- Columns ---- */

void forest_column_values(const struct forest *forest, const float *parameters, int column,
                          const struct rows *table, const uint32_t *rows, size_t count, float *out)
{
    static const float indicators[] = {0, 1};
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
        for (size_t i = 0; i < count; i++) /* looked up, or the compiler branches on each row */
            out[i] = indicators[table->codes[rows[i] * categories + feature] == source.level];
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
