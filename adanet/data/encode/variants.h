/* The usual other ways to write a category. An export cannot fold or parse text, so it carries a
 * finite list of them, and --strict accepts no others. */
#pragma once

#include "adanet/data/values/tally.h"

/* Adds the text in each letter case, composed and decomposed; and `number`, unless it is NaN, with
 * and without decimals. False means no memory, as for the next. */
bool variants_add(struct tally *out, const char *text, double number);

/* Adds the variants of every mark of a missing value, the user's own among them. */
bool variants_add_marks(struct tally *out, const struct missing_values *missing);

enum { MAX_PADDING = 255 };

/* How many plain spaces stand around a text. */
struct padding {
    size_t before, after;
};

static inline struct padding padding_of(struct span text)
{
    struct padding padding = {0};
    while (padding.after < text.size && text.text[text.size - 1 - padding.after] == ' ')
        padding.after++;
    while (padding.after < text.size && text.text[padding.before] == ' ')
        padding.before++;
    return padding;
}

static inline struct padding padding_widest(struct padding a, struct padding b)
{
    return (struct padding){MAX(a.before, b.before), MAX(a.after, b.after)};
}

/* What a list of `count` texts can afford of the padding `wanted`: at least a space a side. */
struct padding padding_afforded(struct padding wanted, size_t count);
