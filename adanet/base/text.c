#include "adanet/base/text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

#include "adanet/base/memory.h"

static bool buffer_make_room(struct buffer *buffer, size_t more)
{
    if (!buffer->failed && !RESERVE(buffer->data, buffer->capacity, buffer->size + more + 1))
        buffer->failed = true;
    return !buffer->failed;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (!buffer_make_room(buffer, size))
        return;
    if (size)
        memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

/* Whether a spreadsheet would compute the text. It takes a signed number, or signs alone, as is. */
static bool is_formula(const char *text)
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

/* Semicolons and tabs are quoted too, as a spreadsheet may split at them. */
void buffer_add_csv(struct buffer *buffer, const char *text)
{
    if (!buffer_make_room(buffer, 2 * strlen(text) + strlen("\"'\"")))
        return;
    bool is_marked = is_formula(text);
    bool is_padded = *text && (*text == ' ' || text[strlen(text) - 1] == ' ');
    bool is_quoted = is_marked || is_padded || strpbrk(text, "\",;\t\r\n");
    char *end = stpcpy(buffer->data + buffer->size, is_marked ? "\"'" : is_quoted ? "\"" : "");
    for (; *text; text++) {
        if (*text == '"')
            *end++ = '"';
        *end++ = *text;
    }
    buffer->size = (size_t)(stpcpy(end, is_quoted ? "\"" : "") - buffer->data);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    char short_text[256];
    int length = vsnprintf(short_text, sizeof short_text, format, args);
    if (length < 0)
        buffer->failed = true;
    else if ((size_t)length < sizeof short_text)
        buffer_add(buffer, short_text, (size_t)length);
    else if (buffer_make_room(buffer, (size_t)length))
        buffer->size +=
            (size_t)vsnprintf(buffer->data + buffer->size, (size_t)length + 1, format, again);
    va_end(again);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(buffer, format, args);
    va_end(args);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

bool is_utf8(const char *text)
{
    return utf8proc_decompose((const utf8proc_uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0;
}

const char *text_of_double(double value, char out[NUMBER_TEXT_SIZE])
{
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(out, NUMBER_TEXT_SIZE, "%.*g", digits, value);
        if (strtod(out, NULL) == value)
            break;
    }
    return out;
}

double shortest_decimal(float value)
{
    char text[NUMBER_TEXT_SIZE];
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, (double)value);
        double decimal = strtod(text, NULL);
        if (fabs(decimal) <= FLT_MAX && (float)decimal == value)
            return decimal;
    }
    return value;
}

const char *text_of_float(float value, char out[NUMBER_TEXT_SIZE])
{
    return text_of_double(shortest_decimal(value), out);
}

enum { LONGEST_WORD = 64 };

static int folded(char letter)
{
    if (letter == '-' || letter == ' ')
        return '_';
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t best = i + j;
            if (i && j) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1U;
                best =
                    MIN(best, cost[i - 1][j - 1] + (size_t)(folded(a[i - 1]) != folded(b[j - 1])));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *choice)
{
    const char *word = suggestion->word;
    size_t word_length = strnlen(word, LONGEST_WORD), length = strnlen(choice, LONGEST_WORD);
    size_t distance = edit_distance(word, word_length, choice, length);
    bool is_part = MIN(word_length, length) >= 3 && (strstr(choice, word) || strstr(word, choice));
    bool close = distance <= MAX(1, MAX(word_length, length) / 3) || is_part;
    /* An abbreviation ranks behind one edit and ahead of two, the shortest first. */
    bool abbreviates = is_part && distance > 1 && strncmp(choice, word, word_length) == 0;
    size_t rank = abbreviates ? LONGEST_WORD + distance : LONGEST_WORD * distance;
    if (close && (!suggestion->best || rank < suggestion->rank)) {
        suggestion->best = choice;
        suggestion->rank = rank;
    }
}

void suggestion_tell(const struct suggestion *suggestion, const char *advice, adanet_error *err)
{
    const adanet_error start = err ? *err : (adanet_error){{0}};
    if (suggestion->best)
        error_write(err, "%s; did you mean '%s'?", start.message, suggestion->best);
    else if (advice)
        error_write(err, "%s; %s", start.message, advice);
}

int word_position(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (strcmp(words[i], word) == 0)
            return i;
    return -1;
}
