/* A surveyed column's values as levels: spellings of one number, truth or word are merged. */
#pragma once

#include "adanet/data/encoder.h"

struct column;

struct merged_level {
    const char *text; /* its commonest spelling; NULL for the missing values */
    size_t text_count;
    double number;
    size_t count;   /* of rows that have a target */
    uint32_t first; /* its rank by first appearance or, for a numeric column, by value */
};

struct level_list {
    struct merged_level *items; /* the commonest first */
    size_t count;
    struct level *spellings; /* each with its level's position as its code */
    size_t *spelling_rows;   /* how many rows have each */
    size_t spelling_count;
    struct arena arena;
};

/* Fills the column's findings with its levels, once. A numeric column must not be sampled. False
 * means no memory. */
bool levels_find(struct column *column, size_t rows);

/* Gives codes to the levels, and copies the spellings that rows share to `arena`, which tells of a
 * failure. Format 1 kept the others too, as `keeps_rare` does. */
void levels_fit(const struct level_list *levels, bool from_numbers, bool keeps_rare,
                struct arena *arena, struct category_feature *category);
