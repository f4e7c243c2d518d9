#include "cli/support.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct {
    char **texts;
    size_t count, room;
} scratch;

void out_of_memory(void)
{
    fputs("adanet: error: out of memory\n", stderr);
    _Exit(EXIT_FAILURE);
}

void *must(void *allocation)
{
    if (!allocation)
        out_of_memory();
    return allocation;
}

char *scratch_keep(char *text)
{
    if (scratch.count == scratch.room) {
        scratch.room = 2 * scratch.room + 64;
        scratch.texts = must(reallocarray(scratch.texts, scratch.room, sizeof *scratch.texts));
    }
    return scratch.texts[scratch.count++] = must(text);
}

char *scratch_printf(const char *format, ...)
{
    char *text = NULL;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return scratch_keep(length < 0 ? NULL : text);
}

size_t scratch_mark(void)
{
    return scratch.count;
}

void scratch_release(size_t mark)
{
    while (scratch.count > mark)
        free(scratch.texts[--scratch.count]);
}

bool same_text(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && same_text(text + length - end_length, end);
}

const char *after_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : text;
}

const char *list_with(const char *list, const char *item)
{
    return scratch_printf("%s%s%s", list, *list ? ", " : "", item);
}

const char *shell_word(const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+./,:@%=";
    if (*word && word[strspn(word, plain)] == '\0')
        return word;

    char *quoted = scratch_keep(malloc(4 * strlen(word) + 3)), *end = quoted;
    *end++ = '\'';
    for (; *word; word++) {
        if (*word == '\'')
            end = stpcpy(end, "'\\'");
        *end++ = *word;
    }
    stpcpy(end, "'");
    return quoted;
}

enum { LONGEST_GUESS = 40 };

/* Insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`. */
static size_t count_edits(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[LONGEST_GUESS + 1][LONGEST_GUESS + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0) {
                size_t gap = cost[i - 1][j] < cost[i][j - 1] ? cost[i - 1][j] : cost[i][j - 1];
                least = cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]);
                if (gap + 1 < least)
                    least = gap + 1;
            }
            bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            cost[i][j] = swapped && cost[i - 2][j - 2] < least ? cost[i - 2][j - 2] + 1 : least;
        }
    }
    return cost[a_length][b_length];
}

void guess_consider(struct guess *guess, const char *choice)
{
    size_t typed = strlen(guess->typed), length = strlen(choice);
    if (typed > LONGEST_GUESS || length > LONGEST_GUESS)
        return;
    size_t edits = count_edits(guess->typed, typed, choice, length);
    if (edits > 1 && typed >= 3 && strncmp(choice, guess->typed, typed) == 0)
        edits = 1; /* an abbreviation */
    bool contained = typed >= 3 && (strstr(choice, guess->typed) || strstr(guess->typed, choice));
    if ((contained || 3 * edits <= typed + 1) && (!guess->choice || edits < guess->edits)) {
        guess->choice = choice;
        guess->edits = edits;
    }
}

double steady_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
