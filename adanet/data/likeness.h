/* Finds rows that are far more like each other than like any others, in about linear time. */
#pragma once

#include "adanet/base/error.h"
#include "adanet/data/rows.h"

/* The columns that rows are compared by: positions among their numbers, and then their codes. */
struct compared {
    const struct rows *rows;
    const int *columns;
    int count;
};

/* Equal for equal cells, and in the order of their values. */
uint32_t compared_key(const struct compared *table, size_t row, int column);

typedef void pair_handler(void *context, uint32_t row, uint32_t other);

/* Hands over such pairs among `distinct`, in which no two rows are equal. A pair may come twice. */
adanet_status likeness_find_pairs(const struct compared *table, struct row_list distinct,
                                  pair_handler *handle, void *context,
                                  const adanet_observer *observer, adanet_error *err);
