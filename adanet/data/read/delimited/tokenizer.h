/* Splits delimited text into records and fields. */
#pragma once

#include "adanet/data/values/cell.h"

struct syntax {
    char delimiter; /* ' ' is runs of spaces and tabs */
    char quote;     /* that may enclose a field, or 0 */
    bool backslash_escapes;
};

enum token {
    TOKEN_RECORD,
    TOKEN_END, /* no whole record is left */
    TOKEN_OPEN_QUOTE,
    TOKEN_BINARY,
    TOKEN_TOO_WIDE,
    TOKEN_NO_MEMORY,
};

static inline bool token_is_fault(enum token token)
{
    return token != TOKEN_RECORD && token != TOKEN_END;
}

/* Zero it, and set the syntax. Fields are copied out, so the text is never changed. */
struct tokenizer {
    struct syntax syntax;
    const char *at, *end;
    bool is_final;       /* nothing follows `end` */
    size_t line;         /* the number of the line at `at` */
    size_t stray_quotes; /* fields that went on after their closing quote */
    adanet_value *cells; /* the fields of every record so far; the caller may drop the last ones */
    size_t count, capacity;
    char *texts, *out;
    size_t text_capacity;
};

/* Drops all fields, and turns to `text`, which a NUL must follow. False means no memory. */
bool tokenizer_start(struct tokenizer *tokenizer, struct span text, bool is_final, size_t line);

/* Adds the next record's fields, of which there is at least one. Any other result changes nothing.
 */
enum token tokenizer_next(struct tokenizer *tokenizer);

bool tokenizer_was_quoted(const adanet_value *cell);

/* A field's text with its line ends as they were written. */
const char *tokenizer_verbatim(const adanet_value *cell);

/* Adds an empty field to the last record. False means no memory. */
bool tokenizer_add_empty(struct tokenizer *tokenizer);

void tokenizer_free(struct tokenizer *tokenizer);
