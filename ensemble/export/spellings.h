/* The cells that an export recognizes as categories or as missing. */
#pragma once

#include "adanet/data/encoder.h"

struct spelling {
    const char *text;
    double number;
    uint32_t code;
};

/* Rising and distinct: by `number` where the category is from_numbers, else by strcmp() of `text`.
 * The texts are those of encoder_lists(), with every padding up to `padding`. NULL when memory runs
 * out. */
const struct spelling *spellings_of(const struct encoder *encoder,
                                    const struct category_feature *category, struct padding padding,
                                    struct arena *arena, size_t *count);

/* The value that the user's missing text at `index` has in an input of numbers or dates, or NaN. */
double missing_value_of(const struct encoder *encoder, const struct input_column *input, int index);
