#include "subnetworks/trees/bins.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/data/sharing.h"

/* Rarer missing values are not worth a second column. */
#define LEAST_MISSING_SHARE 0.01

enum { SAMPLED_ROWS = 2048, BLOCK = 256 };

int bin_of(const struct binned_column *column, float value)
{
    if (column->edge_count == 0)
        return 0;
    const float *edge = column->edges;
    for (int count = column->edge_count; count > 1; count -= count / 2)
        edge += (ptrdiff_t)(edge[count / 2 - 1] < value) * (count / 2);
    return (int)(edge - column->edges) + (*edge < value);
}

/* ---- Shared columns ---- */

static bool is_often_missing(const struct rows *table, int feature)
{
    size_t stride = table->count / SAMPLED_ROWS + 1, missing = 0;
    for (size_t row = 0; row < table->count; row += stride)
        missing += isnan(table->numbers[row * (size_t)table->number_count + (size_t)feature]) != 0;
    return (double)(missing * stride) >= LEAST_MISSING_SHARE * (double)table->count;
}

/* Knots are often values that rows have, so the edges go halfway between them. */
static int number_edges(const struct forest *forest, const struct forest_column *column,
                        float *edges)
{
    const struct number_feature *number = &forest->encoder->numbers[column->feature];
    int gaps = number->knot_count - 1, count = 0;
    int wanted = MIN(gaps, forest->settings.bins - 1 - number->has_missing);
    if (column->fill < 0)
        edges[count++] = column->fill / 2;
    for (int i = 0; i < wanted; i++) {
        const float *knot = number->knots + (2 * i + 1) * gaps / (2 * wanted);
        float middle = knot[0] / 2 + knot[1] / 2;
        edges[count++] = middle < knot[1] ? middle : knot[0];
    }
    if (column->fill > 0)
        edges[count++] = column->fill / 2;
    return count;
}

static int shared_edges(const struct forest *forest, const struct rows *table,
                        const struct forest_column *column, float *edges)
{
    switch (column->kind) {
    case FOREST_NUMBER:
        return column->fill <= 0 || is_often_missing(table, column->feature)
                   ? number_edges(forest, column, edges)
                   : 0;
    case FOREST_LEVEL:
        edges[0] = 0.5f;
        return 1;
    case FOREST_STATISTIC:
    case FOREST_DERIVED:
        break;
    }
    return 0;
}

static int compare_edge_counts(const void *a, const void *b)
{
    const struct binned_column *first = a, *second = b;
    return first->edge_count != second->edge_count ? second->edge_count - first->edge_count
                                                   : first->column - second->column;
}

/* Takes the next lane, and gives its group; NULL means no memory. */
static struct bin_group *add_lane(struct bin_table *bins, struct binned_column column, size_t rows,
                                  struct arena *arena)
{
    struct bin_group *group = &bins->groups[bins->column_count / BIN_LANES];
    if (!group->rows)
        group->rows = arena_new(arena, rows, BIN_LANES);
    if (arena->failed)
        return NULL;
    group->lanes[bins->column_count++ % BIN_LANES] = column;
    group->bin_count = MAX(group->bin_count, column.edge_count + 1);
    bins->group_count = (int)(group - bins->groups) + 1;
    return group;
}

struct binning {
    const struct forest *forest;
    const struct rows *table;
    const struct bin_table *bins;
};

static void bin_block(void *context, size_t index, int thread)
{
    (void)thread;
    const struct binning *job = context;
    size_t first = index * BLOCK, count = MIN(job->table->count - first, BLOCK);
    uint32_t rows[BLOCK];
    float values[BLOCK];
    for (size_t i = 0; i < count; i++)
        rows[i] = (uint32_t)(first + i);
    for (int c = 0; c < job->bins->column_count; c++) {
        const struct bin_group *group = &job->bins->groups[c / BIN_LANES];
        const struct binned_column column = group->lanes[c % BIN_LANES];
        forest_column_values(job->forest, NULL, column.column, job->table, rows, count, values);
        for (size_t i = 0; i < count; i++)
            group->rows[first + i][c % BIN_LANES] = (uint8_t)bin_of(&column, values[i]);
    }
}

const struct bin_table *bins_share(const struct forest *forest, const struct rows *table,
                                   struct pool *pool, struct arena *arena)
{
    struct binned_column *columns = ARENA_NEW(arena, struct binned_column, forest->column_count);
    struct bin_group *groups =
        ARENA_NEW(arena, struct bin_group, forest->column_count / BIN_LANES + 1);
    struct bin_table *bins = ARENA_NEW(arena, struct bin_table, 1);
    if (arena->failed)
        return NULL;
    bins->groups = groups;
    for (int c = 0; c < forest->column_count; c++) {
        float edges[MAX_TREE_BINS];
        int count = shared_edges(forest, table, &forest->columns[c], edges);
        columns[c] = (struct binned_column){
            c, arena_copy(arena, edges, (size_t)count, sizeof *edges), count};
    }
    /* A group takes as long to score as its longest lane. */
    qsort(columns, (size_t)forest->column_count, sizeof *columns, compare_edge_counts);
    for (int c = 0; c < forest->column_count && columns[c].edge_count > 0; c++)
        add_lane(bins, columns[c], table->count, arena);
    if (arena->failed)
        return NULL;
    pool_run(pool, (table->count + BLOCK - 1) / BLOCK, bin_block,
             &(struct binning){forest, table, bins});
    return bins;
}

/* ---- A fold's own columns ---- */

struct bin_table bins_extend(const struct bin_table *shared, const struct forest *forest,
                             struct arena *arena)
{
    struct bin_table bins = {
        ARENA_NEW(arena, struct bin_group, forest->column_count / BIN_LANES + 2),
        shared->group_count, shared->group_count * BIN_LANES};
    if (bins.groups)
        memcpy(bins.groups, shared->groups, (size_t)shared->group_count * sizeof *bins.groups);
    return bins;
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static int quantile_edges(const float *values, struct row_list rows, int bin_count, float *edges)
{
    float sample[SAMPLED_ROWS];
    size_t size = MIN(rows.count, SAMPLED_ROWS), next = 1;
    for (size_t i = 0; i < size; i++)
        sample[i] = values[rows.items[i * rows.count / size]];
    qsort(sample, size, sizeof *sample, compare_floats);

    int count = 0;
    for (size_t i = 1; i < size && count < bin_count - 1; i++) {
        if (i < next || sample[i] == sample[i - 1])
            continue;
        double low = sample[i - 1], high = sample[i];
        float edge = (float)blur_number((low + high) / 2, (high - low) / 2);
        edges[count++] = edge < sample[i] ? edge : sample[i - 1];
        next = i + (size - i) / (size_t)(bin_count - count);
    }
    return count;
}

void bins_add(struct bin_table *bins, int column, const float *values, size_t count,
              struct row_list training, int bin_count, struct arena *arena)
{
    float edges[MAX_TREE_BINS];
    int edge_count = quantile_edges(values, training, bin_count, edges);
    if (edge_count == 0)
        return;
    struct binned_column binned = {
        column, arena_copy(arena, edges, (size_t)edge_count, sizeof *edges), edge_count};
    int lane = bins->column_count % BIN_LANES;
    struct bin_group *group = add_lane(bins, binned, count, arena);
    for (size_t row = 0; group && row < count; row++)
        group->rows[row][lane] = (uint8_t)bin_of(&binned, values[row]);
}
