#include "cli/support.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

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
    if (!RESERVE(scratch.texts, scratch.room, scratch.count + 1))
        out_of_memory();
    return scratch.texts[scratch.count++] = must(text);
}

char *scratch_buffer(struct buffer *buffer)
{
    buffer_add_text(buffer, "");
    return scratch_keep(buffer->failed ? NULL : buffer->data);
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

char *next_part(const char **text, char separator)
{
    const char *at = *text;
    char *part = scratch_keep(malloc(strlen(at) + 1)), *end = part;
    for (; *at && *at != separator; at++) {
        at += at[0] == '\\' && at[1] == separator;
        *end++ = *at;
    }
    *end = '\0';
    *text = *at ? at + 1 : NULL;
    return part;
}
