/* One input's cells into its numbers and codes. */
#pragma once

#include "adanet/data/encoder.h"
#include "adanet/data/read/reader.h"
#include "adanet/data/rows.h"

/* Counts cells that a column could not read or has never seen. */
struct trouble {
    size_t count, first_row;
};

/* (value - center) / scale, within LARGEST_ENCODED. NaN stays. */
static inline float encode_number(double value, double center, double scale)
{
    double scaled = (value - center) / scale;
    return (float)(fabs(scaled) > LARGEST_ENCODED ? copysign(LARGEST_ENCODED, scaled) : scaled);
}

/* Fills the numbers and codes of one input for rows `begin` to `end` of both `cells` and `out`. */
struct trouble encode_input(const struct encoder *encoder, const struct input_column *input,
                            struct cells cells, const struct conventions *conventions, size_t begin,
                            size_t end, const struct rows *out);

/* Fills one input's bags for `count` rows of `out` from `first` on, and adds their terms to it.
 * False means no memory. */
bool encode_bags(const struct encoder *encoder, const struct input_column *input,
                 struct cells cells, struct rows *out, size_t first, size_t count,
                 struct trouble *trouble);

/* Finds the first of `count` cells that an export would read otherwise, for its spelling. */
struct trouble encode_find_unlisted(const struct encoder *encoder, const struct input_column *input,
                                    struct cells cells, size_t count);

/* What --strict says of a troubled cell; the caller adds the place. */
adanet_status encode_refuse(const struct table_column *column, const adanet_value *cell,
                            adanet_error *err);

/* Where a file has each of the encoder's columns, and how it spells them. */
struct binding {
    const struct encoder *encoder;
    struct reader *reader;
    int *positions; /* -1 for a column that the file lacks */
    struct conventions *conventions;
};

static inline struct cells binding_cells(const struct binding *binding, int column)
{
    return reader_column(binding->reader, binding->positions[column]);
}

static inline const adanet_value *binding_cell(const struct binding *binding, int column,
                                               size_t row)
{
    return cell_at(binding_cells(binding, column), row);
}
