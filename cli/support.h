/* Failure, memory and text for the command. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "adanet/base/memory.h"
#include "adanet/base/text.h"

OWNABLE(adanet_table_free)
OWNABLE(adanet_model_free)
OWNABLE(adanet_results_close)

#define misuse(err, ...) fail((err), ADANET_ERR_USAGE, __VA_ARGS__)

/* The command's own allocations are small and come before or after the library's work, so running
 * out ends the process with a message. must() gives its argument unless that is NULL. */
_Noreturn void out_of_memory(void);
void *must(void *allocation) __attribute__((returns_nonnull));

/* Text that its user need not release: main() does so last. scratch_keep() adopts text from
 * malloc(), and scratch_buffer() a buffer's. A long loop releases what was made since a mark. */
char *scratch_printf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *scratch_keep(char *text) __attribute__((returns_nonnull));
char *scratch_buffer(struct buffer *buffer) __attribute__((returns_nonnull));
size_t scratch_mark(void);
void scratch_release(size_t mark);

bool same_text(const char *a, const char *b); /* false if either is NULL */
bool ends_with(const char *text, const char *end);

/* Scratch text: `list`, a comma unless that is empty, and `item`. */
const char *list_with(const char *list, const char *item);

/* `word` as a shell reads it back: quoted only if it must be. Scratch text. */
const char *shell_word(const char *word);

/* Cuts `*text` at the first separator that no backslash precedes, and gives the part before it as
 * scratch text. `*text` is NULL after the last part. */
char *next_part(const char **text, char separator);
