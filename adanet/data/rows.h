/* Rows as networks read them. They are held once, and shared by every network. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "adanet/data/terms/bag.h"

/* A row's own origin and unit: each of its targets is offset + scale * what is learnt. */
struct row_frame {
    double offset, scale;
};
#define NO_FRAME ((struct row_frame){0, 1})

/* Each array is row-major, with one column for each of the encoder's numbers, categories, bags or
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
    /* Bags are sliced, copied and shuffled as codes are, by rows that share these terms. */
    int bag_count;
    struct bag *bags;
    struct term *terms;
    size_t term_count, term_capacity;
    /* Each row's image, as bytes that fill image_words(). */
    uint32_t *pixels;
    size_t pixel_words;
    bool has_frames;
    struct row_frame *frames; /* one for each row */
};

static inline struct row_frame rows_frame(const struct rows *rows, size_t row)
{
    return rows->frames ? rows->frames[row] : NO_FRAME;
}

/* Positions in a struct rows. */
struct row_list {
    uint32_t *items;
    size_t count;
};

/* Gives the arrays room for `count` rows, keeping their contents; the widths must be set.
 * False means no memory. */
bool rows_reserve(struct rows *rows, size_t count, bool with_weights);
void rows_free(struct rows *rows);

/* Makes room for `more` terms after the last. False means no memory, or over 2^32 in all. */
bool rows_reserve_terms(struct rows *rows, size_t more);

/* Copies `more` to the end, where there must be room for all but its terms. Rows without weights
 * weigh 1. False means no memory. */
bool rows_append(struct rows *rows, const struct rows *more);

/* `count` rows from `first` on, sharing their memory. */
struct rows rows_slice(const struct rows *rows, size_t first, size_t count);

/* All from `first` on. */
static inline struct rows rows_from(const struct rows *rows, size_t first)
{
    return rows_slice(rows, first, first < rows->count ? rows->count - first : 0);
}

/* A hash of the inputs and targets of `count` rows. */
uint64_t rows_hash(const struct rows *rows, size_t first, size_t count, uint64_t seed);
