/* Text as a cell of CSV. It stands alone, so that the command shares it with the library. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <strings.h>

/* Whether a spreadsheet would compute the text. It takes a signed number, or signs alone, as is. */
static inline bool csv_is_formula(const char *text)
{
    text += strspn(text, " \t\r\n");
    if (*text != '+' && *text != '-')
        return *text == '=' || *text == '@';
    if (!text[strspn(text, "+-")] || !strcasecmp(text + 1, "inf") ||
        !strcasecmp(text + 1, "infinity"))
        return false;
    text += 1 + strspn(text + 1, "0123456789.,$% ");
    if ((*text == 'e' || *text == 'E') && strchr("0123456789.", text[-1])) {
        text += 1 + (text[1] == '+' || text[1] == '-');
        text += strspn(text, "0123456789");
    }
    return *text != '\0';
}

static inline size_t csv_cell_room(const char *text)
{
    return 2 * strlen(text) + sizeof "\"'\"";
}

/* Writes the cell to `out`, which has csv_cell_room(), and gives its length. An apostrophe keeps a
 * formula as text. Semicolons and tabs are quoted too, as a spreadsheet may split at them. */
static inline size_t csv_cell(const char *text, char *out)
{
    bool is_formula = csv_is_formula(text);
    bool is_padded = *text && (*text == ' ' || text[strlen(text) - 1] == ' ');
    bool is_quoted = is_formula || is_padded || strpbrk(text, "\",;\t\r\n");
    char *end = stpcpy(out, is_formula ? "\"'" : is_quoted ? "\"" : "");
    for (; *text; text++) {
        if (*text == '"')
            *end++ = '"';
        *end++ = *text;
    }
    return (size_t)(stpcpy(end, is_quoted ? "\"" : "") - out);
}
