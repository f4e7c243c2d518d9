/* One value of an Arrow array, as a cell. */
#pragma once

#include "adanet/data/read/arrow/type.h"

/* Positions count from the array's own offset. */
static inline bool arrow_is_null(const struct ArrowArray *array, int64_t position)
{
    const uint8_t *is_valid = array->buffers[0];
    int64_t at = array->offset + position;
    return array->null_count != 0 && is_valid && !(is_valid[at / 8] >> at % 8 & 1);
}

/* The array must have passed arrow_check_array(). A null leaves `out` as it is. What a double
 * cannot hold becomes text in `texts` that has only one reading: a date is in ISO 8601, with its
 * zone's clock, and a whole number of over 15 digits has them all. */
adanet_status arrow_cell(const struct ArrowArray *array, const struct arrow_type *type,
                         int64_t position, struct arena *texts, adanet_value *out,
                         adanet_error *err);
