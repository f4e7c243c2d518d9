/* Rows as networks read them. They are held once, and shared by every network. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each array is row-major, with one column for each of the encoder's numbers, categories or
 * targets. */
struct rows {
    size_t count;
    int number_count, category_count, target_count;
    float *numbers;  /* (value - center) / scale, always finite, or NaN where missing */
    uint32_t *codes; /* always below the category's level_count */
    /* A label's index, or (value - center) / scale; NULL without targets. NaN where a row has only
     * other targets. Outside training, each label that training never saw is a negative number. */
    float *targets;
    float *weights; /* NULL when every row weighs 1 */
    /* Only in the view that one fold of a subnetwork has of the rows: its derived columns. */
    const float *derived;
    int derived_count;
};

/* Positions in a struct rows. */
struct row_list {
    uint32_t *items;
    size_t count;
};

/* Gives the arrays room for `count` rows, keeping their contents; the three widths must be set.
 * False means no memory. */
bool rows_reserve(struct rows *rows, size_t count, bool with_weights);
void rows_free(struct rows *rows);

/* Copies `more` to the end, where there must be room. Rows without weights weigh 1. */
void rows_append(struct rows *rows, const struct rows *more);

/* The rows from `first` on, sharing their memory. */
struct rows rows_from(const struct rows *rows, size_t first);

/* A hash of the inputs and targets of `count` rows. */
uint64_t rows_hash(const struct rows *rows, size_t first, size_t count, uint64_t seed);
