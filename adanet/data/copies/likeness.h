/* Finds rows that are far more like each other than like any others, in about linear time. */
#pragma once

#include <math.h>
#include <string.h>

#include "adanet/base/error.h"
#include "adanet/base/memory.h"
#include "adanet/data/rows.h"

/* The columns that rows are compared by: positions among their numbers, codes and then bags. */
struct compared {
    const struct rows *rows;
    const int *columns;
    const bool *has_codes; /* per column: many values that recur, and may name things */
    int count;
};

/* Equal for equal cells, and in the order of their values. */
static inline uint32_t compared_key(const struct compared *table, size_t row, int column)
{
    const struct rows *rows = table->rows;
    int position = table->columns[column];
    int bag = position - rows->number_count - rows->category_count;
    if (bag >= 0)
        return rows->bags[row * (size_t)rows->bag_count + (size_t)bag].key;
    if (position >= rows->number_count)
        return rows
            ->codes[row * (size_t)rows->category_count + (size_t)(position - rows->number_count)];
    float value = rows->numbers[row * (size_t)rows->number_count + (size_t)position] + 0.0F;
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    if (isnan(value))
        return UINT32_MAX;
    return bits ^ (-(bits >> 31) | 1U << 31);
}

/* How two like rows differ. */
enum difference {
    DIFFERENT_IN_NOTHING,
    DIFFERENT_IN_NOISE,   /* near values, or ones that no other row has */
    DIFFERENT_IN_DETAIL,  /* common values, in a few columns */
    DIFFERENT_IN_SUBJECT, /* in more, or in a code, as a customer's purchases are */
};

typedef void pair_handler(void *context, uint32_t row, uint32_t other, enum difference difference);

/* At most `most` of the rows, from regions all over the table. Unlike rows drawn one by one, they
 * tend to have their copies among them. */
struct row_list likeness_sample(const struct compared *table, struct row_list rows, size_t most,
                                struct arena *arena);

/* Hands over such pairs among `distinct`, in which no two rows are equal. A pair may come twice.
 * A pilot need only show whether there are many, and finds fewer. */
adanet_status likeness_find_pairs(const struct compared *table, struct row_list distinct,
                                  bool is_pilot, pair_handler *handle, void *context,
                                  const adanet_observer *observer, adanet_error *err);
