/* A piece of text, and the words that tables give a meaning to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct span {
    const char *text;
    size_t size;
};

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline char lower_case(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool is_letter(char c)
{
    return lower_case(c) >= 'a' && lower_case(c) <= 'z';
}

struct span span_of(const char *text);

/* Without the spaces, of any width, around it. */
struct span span_trimmed(const char *text);
void span_skip_spaces(struct span *span);

/* Removes `prefix`, which is in lower case, if the span starts with it in any case. */
static inline bool span_take(struct span *span, const char *prefix)
{
    size_t size = 0;
    for (; prefix[size]; size++)
        if (size == span->size || lower_case(span->text[size]) != prefix[size])
            return false;
    span->text += size;
    span->size -= size;
    return true;
}

/* The span must hold no zero byte. */
bool span_equals(struct span span, const char *text);

/* Whether it is, in any case, one of `words`, which are in lower case and end with NULL. */
bool span_is_one_of(struct span span, const char *const *words);

/* Takes the next run of letters, which also ends where lower case turns to upper; empty at the end.
 */
struct span span_take_word(struct span *span);

/* Whether one of those words, such as the Date of OrderDate, is among `words`. */
bool span_has_word(struct span span, const char *const *words);

/* The usual spellings of false and of true. span_truth() gives 0 or 1 for them, and else -1. */
extern const char *const *const truth_words[2];
int span_truth(struct span span);

/* The start of the text, on one line, for a message. */
enum { EXCERPT_SIZE = 48 };
const char *span_excerpt(struct span span, char out[EXCERPT_SIZE]);

/* The same for a string, and for anything that has a name. Each lasts to the end of its block. */
#define EXCERPT(text) span_excerpt(span_of(text), (char[EXCERPT_SIZE]){0})
#define SHOWN(named) EXCERPT((named)->name)
