/* What is present in a text or a sparse vector, as rows hold it and kernels read it. */
#pragma once

#include <stdint.h>

struct term {
    uint32_t index; /* in its column's vocabulary */
    float value;
};

/* One cell of a text or sparse column: a run of the rows' terms, no two with one index. */
struct bag {
    uint32_t first, count;
    uint32_t key; /* equal for equal cells */
};

enum { BAG_WORDS = sizeof(struct bag) / sizeof(uint32_t) };
