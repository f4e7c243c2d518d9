/* What an adanet_table holds: files, one file's contents, or columns. */
#pragma once

#include "adanet/base/fields.h"
#include "adanet/data/images/picture.h"
#include "adanet/data/values/tally.h"

/* Has numbers, texts, images, or a place in Arrow arrays. */
struct memory_column {
    const char *name;
    const double *numbers;
    const char *const *texts;
    bool is_sparse;                  /* its texts spell vectors */
    const struct image_data *images; /* the first, which the others' bytes follow */
    const struct arrow_batches *arrow;
    size_t arrow_column;
};

enum table_kind { TABLE_FILES, TABLE_BYTES, TABLE_COLUMNS };

struct adanet_table {
    struct arena arena;
    enum table_kind kind;
    struct text_list names; /* the files' paths, or else one name for messages */
    struct span bytes;
    const char *labels; /* the path of an array of them; may be NULL */
    struct memory_column *columns;
    struct tally column_names;
    struct arrow_batches *arrow; /* a list of all that the columns lie in */
    size_t column_count, column_capacity, rows;
};
