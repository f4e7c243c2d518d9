/* Text and sparse columns as C. */
#pragma once

#include "adanet/base/text.h"
#include "adanet/data/encoder.h"

/* adanet/data/terms/tokens.h, which meson.build turns into a string. */
extern const char embedded_tokens[];

/* The tokenizer, the vocabularies, and add_bag(), which the code of a bag layer calls. */
void c_bags(struct buffer *out, const struct encoder *encoder, struct arena *arena);
