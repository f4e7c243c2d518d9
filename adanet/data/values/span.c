#include "adanet/data/values/span.h"

#include <string.h>

#include "adanet/base/memory.h"

/* No-break, narrow, thin and zero-width spaces, and a stray byte order mark. */
static const char *const WIDE_SPACES[] = {"\u00a0", "\u202f", "\u2009", "\u200b", "\ufeff"};

/* The size of the space at one end of the span, or 0. */
static size_t space_size(struct span span, bool at_end)
{
    if (span.size == 0)
        return 0;
    unsigned char edge = (unsigned char)span.text[at_end ? span.size - 1 : 0];
    if (edge < 0x80)
        return edge <= ' ';
    for (size_t i = 0; i < COUNT_OF(WIDE_SPACES); i++) {
        size_t size = strlen(WIDE_SPACES[i]);
        if (size <= span.size &&
            memcmp(span.text + (at_end ? span.size - size : 0), WIDE_SPACES[i], size) == 0)
            return size;
    }
    return 0;
}

struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

void span_skip_spaces(struct span *span)
{
    for (size_t size; (size = space_size(*span, false)) > 0; span->size -= size)
        span->text += size;
}

struct span span_trimmed(const char *text)
{
    struct span span = span_of(text);
    if ((signed char)*text <= ' ')
        span_skip_spaces(&span);
    for (size_t size; (size = space_size(span, true)) > 0;)
        span.size -= size;
    return span;
}

bool span_equals(struct span span, const char *text)
{
    return strncmp(text, span.text, span.size) == 0 && text[span.size] == '\0';
}

bool span_is_one_of(struct span span, const char *const *words)
{
    char first = (char)(span.size > 0 ? lower_case(*span.text) : 0);
    for (; *words; words++) {
        struct span rest = span;
        if (**words == first && span_take(&rest, *words) && rest.size == 0)
            return true;
    }
    return false;
}

struct span span_take_word(struct span *span)
{
    const char *at = span->text, *end = at + span->size;
    while (at < end && !is_letter(*at))
        at++;
    const char *start = at;
    while (at < end && is_letter(*at) && (at == start || at[-1] < 'a' || *at >= 'a'))
        at++;
    *span = (struct span){at, (size_t)(end - at)};
    return (struct span){start, (size_t)(at - start)};
}

bool span_has_word(struct span span, const char *const *words)
{
    while (span.size > 0)
        if (span_is_one_of(span_take_word(&span), words))
            return true;
    return false;
}

const char *const *const truth_words[2] = {
    (const char *const[]){"false", "f", "no", "n", "off", "0", "0.0", NULL},
    (const char *const[]){"true", "t", "yes", "y", "on", "1", "1.0", NULL},
};

int span_truth(struct span span)
{
    if (span_is_one_of(span, truth_words[1]))
        return 1;
    return span_is_one_of(span, truth_words[0]) ? 0 : -1;
}

const char *span_excerpt(struct span span, char out[EXCERPT_SIZE])
{
    static const char ellipsis[] = "...";
    size_t size = MIN(span.size, EXCERPT_SIZE - sizeof ellipsis);
    while (size > 0 && size < span.size && (span.text[size] & 0xc0) == 0x80)
        size--;
    for (size_t i = 0; i < size; i++)
        out[i] = (char)((unsigned char)span.text[i] < ' ' ? ' ' : span.text[i]);
    out[size] = '\0';
    if (size < span.size)
        memcpy(out + size, ellipsis, sizeof ellipsis);
    return out;
}
