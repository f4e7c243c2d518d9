/* The Arrow types that a column may have, and whether an array is laid out as its type says. */
#pragma once

#include "adanet/data/read/arrow/abi.h"
#include "adanet/data/read/arrow/zone.h"

enum arrow_kind {
    ARROW_NULL,
    ARROW_BOOLEAN,
    ARROW_SIGNED,
    ARROW_UNSIGNED,
    ARROW_FLOAT,
    ARROW_DECIMAL,
    ARROW_DURATION,
    ARROW_DAYS,
    ARROW_TIMESTAMP,
    ARROW_TIME,
    ARROW_STRING,
    ARROW_STRING_VIEW,
};

struct arrow_type {
    enum arrow_kind kind;
    int size;  /* the bytes of a value, or of a string's offset */
    int scale; /* the digits after the point: of a decimal, or of seconds */
    const struct zone *zone;
    const struct arrow_type *dictionary; /* if set, the values are positions in one of this type */
};

adanet_status arrow_type_read(const struct ArrowSchema *schema, struct arena *arena,
                              struct arrow_type *out, adanet_error *err);

/* The interface gives no buffer's size, so one that is too short cannot be found out. */
adanet_status arrow_check_array(const struct ArrowArray *array, const struct arrow_type *type,
                                int64_t least_length, adanet_error *err);

/* For an array that only holds others. */
adanet_status arrow_check_parent(const struct ArrowArray *array, int64_t child_count,
                                 adanet_error *err);

#define fail_malformed(err, what) fail((err), ADANET_ERR_DATA, "malformed Arrow data: %s", (what))
