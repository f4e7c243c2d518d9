/* The headers of IDX and .npy files. */
#pragma once

#include "adanet/data/images/element.h"
#include "adanet/data/read/stream.h"
#include "adanet/data/values/span.h"

enum { MAX_ARRAY_RANK = 4 };

struct array_header {
    struct element element;
    int rank;
    size_t sizes[MAX_ARRAY_RANK]; /* each at most MAX_ROWS */
    size_t length;                /* in bytes; the numbers follow, row after row */
};

bool is_array_file(struct span head);

/* From the start of an open stream. */
adanet_status array_header_read(struct stream *stream, const char *name, struct array_header *out,
                                adanet_error *err);
