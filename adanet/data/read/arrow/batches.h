/* Columns that came as Arrow arrays, each of which holds some of the rows. They are read where they
 * lie. */
#pragma once

#include "adanet/data/read/arrow/type.h"

enum arrow_shape {
    SHAPE_COLUMN,
    SHAPE_STRUCT, /* a child for each column */
    SHAPE_MATRIX, /* lists of a fixed size: one child, row by row */
};

struct arrow_column {
    const char *name;
    struct arrow_type type;
};

struct arrow_batch {
    struct ArrowArray array;
    size_t first_row;
};

struct arrow_batches {
    struct arena arena;
    enum arrow_shape shape;
    struct arrow_column *columns;
    size_t column_count, rows;
    struct arrow_batch *items;
    size_t count, capacity;
    struct arrow_batches *next; /* of the same table */
};

/* With no rows yet. `names` is NULL, or takes the place of the schema's. Free `out` even on
 * failure. */
adanet_status arrow_batches_new(const struct ArrowSchema *schema, const char *const *names,
                                size_t name_count, struct arrow_batches **out, adanet_error *err);

/* Takes the array over, even on failure. */
adanet_status arrow_batches_add(struct arrow_batches *batches, struct ArrowArray *array,
                                adanet_error *err);

/* Both of those, for all that is left of a stream. */
adanet_status arrow_batches_drain(struct ArrowArrayStream *stream, const char *const *names,
                                  size_t name_count, struct arrow_batches **out, adanet_error *err);

/* Frees those that follow it too. */
void arrow_batches_free(struct arrow_batches *batches);

/* Where a column's cells go. They start as missing values. */
struct cell_range {
    size_t first_row, count;
    adanet_value *cells;
    size_t stride;
    struct arena *texts;
};

adanet_status arrow_batches_read(const struct arrow_batches *batches, size_t column,
                                 struct cell_range range, adanet_error *err);
