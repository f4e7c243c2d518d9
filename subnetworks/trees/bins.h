/* A forest's columns as small whole numbers: a value's bin is the number of edges below it. */
#pragma once

#include "adanet/base/system/pool.h"
#include "subnetworks/trees/forest.h"

enum { BIN_LANES = 8 };

struct binned_column {
    int column; /* of the forest */
    const float *edges;
    int edge_count; /* below MAX_TREE_BINS; 0 in a lane that is not in use */
};

/* Columns that lie side by side, so that one load reads a row of them and one vector scores them.
 */
struct bin_group {
    uint8_t (*rows)[BIN_LANES]; /* for every row of the table */
    struct binned_column lanes[BIN_LANES];
    int bin_count; /* of the lane that has the most */
};

struct bin_table {
    struct bin_group *groups;
    int group_count;
    int column_count;
};

/* Bins the columns that are the same in every fold. NULL means no memory. */
const struct bin_table *bins_share(const struct forest *forest, const struct rows *table,
                                   struct pool *pool, struct arena *arena);

/* A fold's own table: the shared groups, and room for bins_add() to add every other column. */
struct bin_table bins_extend(const struct bin_table *shared, const struct forest *forest,
                             struct arena *arena);

/* Adds a column that a fold has fitted, given its value in each of `count` rows. It is cut at
 * quantiles of the training rows. A lack of memory shows in the arena. */
void bins_add(struct bin_table *bins, int column, const float *values, size_t count,
              struct row_list training, int bin_count, struct arena *arena);

int bin_of(const struct binned_column *column, float value);
