/* Rows as networks read them. They are held once, and shared by every network. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each array is row-major, with one column for each of the encoder's numbers, categories or
 * targets. */
struct rows {
    size_t count;
    int number_count, category_count, target_count;
    float *numbers;  /* (value - center) / scale, always finite, or NaN where missing */
    uint32_t *codes; /* always below the category's level_count */
    float *targets;  /* a label's index, or (value - center) / scale; NULL without targets */
    float *weights;  /* NULL when every row weighs 1 */
};

/* Positions in a struct rows. */
struct row_list {
    uint32_t *items;
    size_t count;
};
