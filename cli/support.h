/* Failure, memory and text for the command, which sees nothing of the library but adanet.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "adanet/adanet.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define FORMAT(position) __attribute__((format(printf, position, (position) + 1)))

/* Writes the message and gives `status`. */
#define refuse(err, status, ...) \
    (snprintf((err)->message, sizeof((err)->message), __VA_ARGS__), (status))
#define misuse(err, ...) refuse((err), ADANET_ERR_USAGE, __VA_ARGS__)

/* The command's own allocations are small and come before or after the library's work, so running
 * out ends the process with a message. must() gives its argument unless that is NULL. */
_Noreturn void out_of_memory(void);
void *must(void *allocation) __attribute__((returns_nonnull));

/* Text that its user need not release: main() does so last. scratch_keep() adopts text from
 * malloc(). A long loop releases what was made since a mark. */
char *scratch_printf(const char *format, ...) FORMAT(1) __attribute__((returns_nonnull));
char *scratch_keep(char *text) __attribute__((returns_nonnull));
size_t scratch_mark(void);
void scratch_release(size_t mark);

bool same_text(const char *a, const char *b); /* false if either is NULL */
bool ends_with(const char *text, const char *end);
const char *after_prefix(const char *text, const char *prefix); /* `text` itself if it lacks it */

/* Scratch text: `list`, a comma unless that is empty, and `item`. */
const char *list_with(const char *list, const char *item);

/* `word` as a shell reads it back: quoted only if it must be. Scratch text. */
const char *shell_word(const char *word);

/* The closest of the choices that are offered for a misspelt word. Start with {.typed = ...};
 * `choice` stays NULL if none is close. */
struct guess {
    const char *typed, *choice;
    size_t edits;
};
void guess_consider(struct guess *guess, const char *choice);

/* Seconds on a clock that never goes back. Safe in a signal handler. */
double steady_seconds(void);
