#include "subnetworks/trees/statistics.h"

#include <stdlib.h>

#include "adanet/base/random.h"
#include "adanet/data/sharing.h"

/* A level's statistic is drawn towards zero as if by this many more rows. */
#define PRIOR_ROWS 1.0

/* Finer bins would let trees tell rows apart by their place in the order. */
enum { STATISTIC_BINS = 16 };

struct visit {
    uint64_t rank;
    uint32_t owner, row;
};

struct level_sums {
    double gradient, curvature;
    uint32_t owner_count, last_owner;
};

struct fitting {
    const struct tree_data *data;
    struct visit *visits; /* the training rows, owner by owner */
    uint32_t *all_rows;
    float *gradient, *curvature; /* per visit, for the statistic in hand */
    double prior;
    float *values;
    struct level_sums *levels;
};

static int compare_visits(const void *a, const void *b)
{
    const struct visit *first = a, *second = b;
    if (first->rank != second->rank)
        return first->rank < second->rank ? -1 : 1;
    return (first->row > second->row) - (first->row < second->row);
}

static void order_rows(const struct fitting *fitting)
{
    const struct tree_data *data = fitting->data;
    uint64_t key = random_key(data->key, "order");
    for (size_t i = 0; i < data->training.count; i++) {
        uint32_t row = data->training.items[i], owner = data->owners ? data->owners[row] : row;
        fitting->visits[i] = (struct visit){random_bits(key, owner), owner, row};
    }
    qsort(fitting->visits, data->training.count, sizeof *fitting->visits, compare_visits);
    for (size_t row = 0; row < data->table->count; row++)
        fitting->all_rows[row] = (uint32_t)row;
}

/* Sums the outputs that lie `stride` apart. Those that must share a statistic get random signs. */
static void gather_derivatives(struct fitting *fitting, struct derivatives first, size_t start,
                               size_t stride)
{
    const struct tree_data *data = fitting->data;
    size_t outputs = (size_t)data->forest->outputs, count = data->training.count;
    uint64_t key = random_key(data->key, "signs");
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        size_t at = fitting->visits[i].row * outputs;
        fitting->gradient[i] = fitting->curvature[i] = 0;
        for (size_t k = start; k < outputs; k += stride) {
            bool is_flipped = k >= MAX_STATISTICS && random_below(key, k, 2);
            fitting->gradient[i] += is_flipped ? -first.gradient[at + k] : first.gradient[at + k];
            fitting->curvature[i] += first.curvature[at + k];
        }
        sum += fitting->curvature[i];
    }
    fitting->prior = PRIOR_ROWS * sum / (double)count;
}

static uint32_t code_of(const struct fitting *fitting, int feature, size_t visit)
{
    const struct rows *table = fitting->data->table;
    return table
        ->codes[fitting->visits[visit].row * (size_t)table->category_count + (size_t)feature];
}

static void add_visit(const struct fitting *fitting, int feature, size_t visit)
{
    struct level_sums *level = &fitting->levels[code_of(fitting, feature, visit)];
    uint32_t owner = fitting->visits[visit].owner;
    if (fitting->curvature[visit] == 0)
        return;
    level->gradient += fitting->gradient[visit];
    level->curvature += fitting->curvature[visit];
    level->owner_count += level->owner_count == 0 || level->last_owner != owner;
    level->last_owner = owner;
}

static float target_statistic(const struct fitting *fitting, const struct level_sums *level)
{
    return is_shared(level->owner_count)
               ? (float)(-level->gradient / (level->curvature + fitting->prior))
               : 0;
}

/* Sums each level, and leaves each training row's ordered statistic in `values`. */
static void visit_rows(const struct fitting *fitting, int feature)
{
    const struct visit *visits = fitting->visits;
    for (size_t i = 0, added = 0, count = fitting->data->training.count; i < count; i++) {
        fitting->values[visits[i].row] =
            target_statistic(fitting, &fitting->levels[code_of(fitting, feature, i)]);
        while (added <= i && (i + 1 == count || visits[i + 1].owner != visits[i].owner))
            add_visit(fitting, feature, added++);
    }
}

static void fit_column(const struct fitting *fitting, int column, bool is_frequency,
                       float *parameters)
{
    const struct tree_data *data = fitting->data;
    const struct forest *forest = data->forest;
    const struct forest_column *source = &forest->columns[column];
    size_t level_count = (size_t)forest->encoder->categories[source->feature].level_count;
    float *stored = parameters + forest->offsets[FOREST_STATISTICS] + source->first;

    for (size_t i = 0; i < level_count; i++)
        fitting->levels[i] = (struct level_sums){0};
    for (size_t i = 0; i < data->training.count; i++)
        add_visit(fitting, source->feature, i);
    for (size_t i = 0; i < level_count; i++) {
        struct level_sums *level = &fitting->levels[i];
        float frequency = is_shared(level->owner_count) ? (float)level->owner_count : 0;
        stored[i * (size_t)forest->statistic_width] =
            is_frequency ? frequency : target_statistic(fitting, level);
        *level = (struct level_sums){0};
    }
    forest_column_values(forest, parameters, column, data->table, fitting->all_rows,
                         data->table->count, fitting->values);
    if (!is_frequency)
        visit_rows(fitting, source->feature);
}

static void fit_columns(struct fitting *fitting, struct derivatives first, float *parameters,
                        struct bin_table *bins, struct arena *arena)
{
    const struct tree_data *data = fitting->data;
    const struct forest *forest = data->forest;
    size_t width = (size_t)forest->statistic_width;
    order_rows(fitting);
    for (size_t statistic = 0; statistic < width; statistic++) {
        bool is_frequency = statistic == width - 1;
        gather_derivatives(fitting, first, is_frequency ? 0 : statistic,
                           is_frequency ? 1 : MAX_STATISTICS);
        for (int c = 0; c < forest->column_count; c++) {
            const struct forest_column *column = &forest->columns[c];
            if (column->kind != FOREST_STATISTIC || column->first % width != statistic)
                continue;
            fit_column(fitting, c, is_frequency, parameters);
            bins_add(bins, c, fitting->values, data->table->count, data->training,
                     MIN(forest->settings.bins, STATISTIC_BINS), arena);
        }
    }
}

void statistics_fit(const struct tree_data *data, struct derivatives first, float *parameters,
                    struct bin_table *bins, struct arena *arena)
{
    if (data->forest->statistic_rows == 0)
        return;
    struct arena scratch = {0};
    struct fitting fitting = {
        .data = data,
        .visits = ARENA_NEW(&scratch, struct visit, data->training.count),
        .all_rows = ARENA_NEW(&scratch, uint32_t, data->table->count),
        .gradient = ARENA_NEW(&scratch, float, data->training.count),
        .curvature = ARENA_NEW(&scratch, float, data->training.count),
        .values = ARENA_NEW(&scratch, float, data->table->count),
        .levels = ARENA_NEW(&scratch, struct level_sums, data->forest->statistic_rows),
    };
    arena->failed |= scratch.failed;
    if (!arena->failed)
        fit_columns(&fitting, first, parameters, bins, arena);
    arena_free(&scratch);
}
