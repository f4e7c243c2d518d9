/* The cells that an export recognizes in a column of categories. */
#pragma once

#include "adanet/data/encoder.h"

struct spelling {
    const char *text;
    double number;
    uint32_t code;
};

/* Rising and distinct: by `number` where the category is from_numbers, else by strcmp() of `text`.
 * The texts are the levels and the usual ways to write a missing one, empty text among them, each
 * also with a space before or after it. NULL when memory runs out. */
const struct spelling *spellings_of(const struct encoder *encoder,
                                    const struct category_feature *category, struct arena *arena,
                                    size_t *count);
