/* What a row is compared with. A model keeps one histogram for each input, over the values that its
 * encoder holds anyway, so it says nothing of which values came together in a row. */
#pragma once

#include "adanet/data/encoder.h"

/* The histograms of the first `count` rows, as the text that a model keeps; release it with free().
 */
adanet_status background_summarize(const struct encoder *encoder, const struct rows *rows,
                                   size_t count, char **out, adanet_error *err);

/* Makes up `count` rows in which each input follows its histogram, unrelated to the others. An
 * input without choices is blank. Trusts nothing in `summary`. */
adanet_status background_rows(const struct encoder *encoder, const char *summary, size_t count,
                              struct arena *arena, struct rows *out, adanet_error *err);
