/* How one derived column follows from one or two of the table's. */
#pragma once

#include "adanet/data/encoder.h"
#include "adanet/data/rows.h"

/* Models store these numbers. */
enum formula_kind {
    FORMULA_NONE,
    FORMULA_NUMBER, /* the encoded number as it stands */
    /* These five work in the columns' own units. */
    FORMULA_DIFFERENCE,
    FORMULA_SUM,
    FORMULA_RATIO,
    FORMULA_PRODUCT,
    FORMULA_EQUAL, /* 1 or 0; a missing number equals nothing, not even itself */
    /* These three look up a statistic of the row's cell: its level, or its pair of levels. */
    FORMULA_DEVIATION, /* the encoded number, less its mean in the cell */
    FORMULA_FREQUENCY,
    FORMULA_TARGET,
    FORMULA_KIND_COUNT,
};

/* A formula of one column has the same feature twice. */
struct formula {
    enum formula_kind kind;
    int features[2]; /* among the encoder's numbers or categories */
    int sketch;      /* for FORMULA_TARGET; see derived.h */
};

/* How many of its features are numbers. Those come first. */
int formula_number_count(enum formula_kind kind);

/* Such as "debt / assets". NULL means no memory. */
const char *formula_name(const struct encoder *encoder, struct formula formula,
                         struct arena *arena);

/* Encoding as a float moves a number by at most half of this share of its distance from the
 * column's centre. One that is within that of zero, or of another, is taken to be equal to it. */
#define ENCODING_SLACK 0x1p-23

enum { MAX_CELLS = 16381 }; /* a prime, so that the pairs of a larger cross share cells evenly */

/* A row's cell is (its first code * stride + its second code) % count. */
struct cell_layout {
    uint32_t stride, count; /* both 0 for a formula without statistics */
};
struct cell_layout formula_cells(const struct encoder *encoder, struct formula formula);

/* What a formula reads of some rows. */
struct formula_inputs {
    float *numbers[2];
    uint32_t *cells;
    size_t count;
};

/* With room for `count` rows. A lack of memory shows in the arena. */
struct formula_inputs formula_inputs_new(size_t count, struct arena *arena);

void formula_gather(const struct encoder *encoder, struct formula formula, const struct rows *table,
                    struct row_list rows, struct formula_inputs *out);

/* Writes a value for each row, which is not finite where there is none. */
void formula_apply(const struct encoder *encoder, struct formula formula,
                   const struct formula_inputs *inputs, const float *statistics, float *out);

/* Fills the statistics of a deviation or a frequency from the rows that `inputs` was gathered from.
 * `owners` is as in struct fold_data, and `scratch` has room for MAX_CELLS. */
struct cell_sums {
    double amount, weight;
    uint32_t owner_count, first_owner;
};
void formula_describe_cells(const struct encoder *encoder, struct formula formula,
                            const struct formula_inputs *inputs, struct row_list rows,
                            const uint32_t *owners, struct cell_sums *scratch, float *statistics);

/* Counts owners only as far as is_shared() needs. */
void cell_add(struct cell_sums *cell, double amount, double weight, uint32_t owner);
