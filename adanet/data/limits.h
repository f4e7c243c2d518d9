/* What the readers refuse to go beyond. docs/data.md states the same figures. */
#pragma once

enum {
    MAX_COLUMNS = 100000,
    MOST_DENSE_COLUMNS = 1000, /* a file that mentions few of more than these gives sparse rows */
    MAX_CLASSES = 10000,
    MAX_ROWS = 2000000000,
    MAX_RECORD_MIB = 64, /* one row, and so one field */
    MAX_RECORD_BYTES = MAX_RECORD_MIB << 20,
    /* A gzip file may grow to this size freely, and beyond it by this factor. */
    FREE_EXPANSION_MIB = 256,
    MAX_EXPANSION = 200,
};
