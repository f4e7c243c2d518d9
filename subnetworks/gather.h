/* Copying chosen rows together. */
#pragma once

#include <string.h>

#include "adanet/heads/objective.h"

static inline void gather_rows(const float *matrix, int width, struct row_list rows, float *out)
{
    size_t columns = (size_t)width;
    for (size_t i = 0; i < rows.count; i++)
        memcpy(out + i * columns, matrix + rows.items[i] * columns, columns * sizeof *out);
}

/* `targets` and `weights` must have room for the rows. They are for losses, and have no frames. */
static inline struct labels gather_labels(const struct rows *table, struct row_list rows,
                                          float *targets, float *weights)
{
    gather_rows(table->targets, table->target_count, rows, targets);
    if (table->weights)
        gather_rows(table->weights, 1, rows, weights);
    return (struct labels){rows.count, targets, table->weights ? weights : NULL, NULL};
}
