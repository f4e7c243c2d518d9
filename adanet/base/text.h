/* A growing buffer of text or bytes, and small string helpers. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "adanet/base/error.h"

/* A zeroed buffer is empty. Once anything is added, `data` ends in a NUL that `size` leaves out.
 * After a failure `failed` stays set and additions do nothing, so that a writer checks once. */
struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_csv(struct buffer *buffer, const char *text); /* a formula gains a ' */
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args) PRINTF_LIKE(2, 0);
void buffer_free(struct buffer *buffer);

bool is_utf8(const char *text);

/* The shortest text that reads back as the same value. */
enum { NUMBER_TEXT_SIZE = 32 };
const char *text_of_double(double value, char out[NUMBER_TEXT_SIZE]);
const char *text_of_float(float value, char out[NUMBER_TEXT_SIZE]);

/* The double with the fewest decimal digits that rounds to `value`. */
double shortest_decimal(float value);

/* Finds the likeliest intended word for a misspelt one: offer each choice, then read `best`, which
 * stays NULL if none is close. Start with {.word = ...}. */
struct suggestion {
    const char *word, *best;
    size_t rank;
};
void suggestion_offer(struct suggestion *suggestion, const char *choice);

/* ADANET_ERR_USAGE, with the message and then the suggestion, or else `advice` unless NULL. */
#define fail_suggesting(err, suggestion, advice, ...)                                 \
    (error_write((err), __VA_ARGS__), suggestion_tell((suggestion), (advice), (err)), \
     ADANET_ERR_USAGE)
void suggestion_tell(const struct suggestion *suggestion, const char *advice, adanet_error *err);

/* The position of `word` among `words`, which end with NULL; or -1. */
int word_position(const char *const *words, const char *word);
