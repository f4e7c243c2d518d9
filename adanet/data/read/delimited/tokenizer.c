#include "adanet/data/read/delimited/tokenizer.h"

#include <simde/x86/sse2.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/data/limits.h"

enum { STRIDE = 64 }; /* bytes searched at once, and so the slack after the copied text */
_Static_assert((int)STRIDE >= CELL_PADDING, "the cells are padded");

bool tokenizer_start(struct tokenizer *tokenizer, struct span text, bool is_final, size_t line)
{
    /* unify_line_ends() may copy a field twice. */
    if (!RESERVE(tokenizer->texts, tokenizer->text_capacity, 2 * text.size + 2 + STRIDE))
        return false;
    tokenizer->at = text.text;
    tokenizer->end = text.text + text.size;
    tokenizer->is_final = is_final;
    tokenizer->line = line;
    tokenizer->stray_quotes = 0;
    tokenizer->count = 0;
    tokenizer->out = tokenizer->texts + 1; /* so that a byte precedes every field */
    return true;
}

static enum token make_room(struct tokenizer *t, size_t first, size_t more)
{
    if (t->count - first > MAX_COLUMNS)
        return TOKEN_TOO_WIDE;
    if (t->count + more > t->capacity && !RESERVE(t->cells, t->capacity, t->count + more))
        return TOKEN_NO_MEMORY;
    return TOKEN_RECORD;
}

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r' || c == '\0';
}

/* A bit for each byte of a stride. Stops are quotes, line ends and other low control codes. */
struct stride_marks {
    uint64_t delimiters, stops;
};

/* Copies a stride, with a zero for each delimiter. */
static struct stride_marks copy_stride(const char *text, char *out, struct syntax syntax)
{
    struct stride_marks marks = {0};
    for (int i = 0; i < STRIDE; i += 16) {
        simde__m128i bytes = simde_mm_loadu_si128(text + i);
        simde__m128i delimiters = simde_mm_cmpeq_epi8(bytes, simde_mm_set1_epi8(syntax.delimiter));
        simde__m128i stops = simde_mm_or_si128(
            simde_mm_cmpeq_epi8(bytes, simde_mm_min_epu8(bytes, simde_mm_set1_epi8('\r'))),
            simde_mm_cmpeq_epi8(bytes, simde_mm_set1_epi8(syntax.quote)));
        simde_mm_storeu_si128(out + i, simde_mm_andnot_si128(delimiters, bytes));
        marks.delimiters |= (uint64_t)simde_mm_movemask_epi8(delimiters) << i;
        marks.stops |= (uint64_t)simde_mm_movemask_epi8(stops) << i;
    }
    marks.stops &= ~marks.delimiters;
    return marks;
}

/* Takes the fields before the first stop, which in the common case are all but the last. */
static enum token split_plain(struct tokenizer *t, size_t first)
{
    const char *text = t->at;
    char *line = t->out, *field = line;
    struct stride_marks marks = {0};
    for (size_t at = 0; !marks.stops && at + STRIDE <= (size_t)(t->end - text); at += STRIDE) {
        enum token token = make_room(t, first, STRIDE);
        if (token != TOKEN_RECORD)
            return token;
        marks = copy_stride(text + at, line + at, t->syntax);
        adanet_value *cell = t->cells + t->count;
        for (uint64_t ends = marks.delimiters & (marks.stops ^ (marks.stops - 1)); ends;
             ends &= ends - 1) {
            (cell++)->text = field;
            field = line + at + __builtin_ctzll(ends) + 1;
        }
        t->count = (size_t)(cell - t->cells);
    }
    t->at += field - line;
    t->out = field;
    return TOKEN_RECORD;
}

static bool is_delimiter(const struct tokenizer *t, char c)
{
    return c == t->syntax.delimiter || (c == '\t' && t->syntax.delimiter == ' ');
}

static const char *after_padding(const struct tokenizer *t, const char *at)
{
    while (*at == ' ' || (*at == '\t' && t->syntax.delimiter != '\t'))
        at++;
    return at;
}

static void copy_bare(struct tokenizer *t)
{
    const char *at = t->at;
    char *out = t->out;
    while (!is_line_end(*at) && !is_delimiter(t, *at))
        *out++ = *at++;
    t->at = at;
    t->out = out;
}

/* Copies from an opening quote to its closing one. */
static enum token copy_quoted(struct tokenizer *t)
{
    char quote = *t->at++;
    for (;; t->at++) {
        char c = *t->at;
        if (c == '\0') {
            if (t->at < t->end)
                return TOKEN_BINARY;
            return t->is_final ? TOKEN_OPEN_QUOTE : TOKEN_END;
        }
        if (c == quote && t->at[1] != quote)
            break;
        if (c == quote ||
            (c == '\\' && t->syntax.backslash_escapes && (t->at[1] == quote || t->at[1] == c)))
            c = *++t->at;
        t->line += c == '\n' || (c == '\r' && t->at[1] != '\n');
        *t->out++ = c;
    }
    t->at++;
    return TOKEN_RECORD;
}

/* Copies the last field again with each line end as \n, so that names and levels are the same on
 * every system. A \r before the copy tells that the original precedes it. */
static const char *unify_line_ends(struct tokenizer *t, const char *field)
{
    *t->out++ = '\0';
    *t->out++ = '\r';
    const char *copy = t->out;
    for (; *field; field++)
        if (*field != '\r' || field[1] != '\n')
            *t->out++ = (char)(*field == '\r' ? '\n' : *field);
    return copy;
}

static enum token copy_field(struct tokenizer *t, const char **text)
{
    *text = t->out;
    const char *start = after_padding(t, t->at);
    if (!*start || *start != t->syntax.quote) {
        copy_bare(t);
        return TOKEN_RECORD;
    }
    size_t line = t->line;
    char *field = t->out;
    *t->out++ = *start; /* for tokenizer_was_quoted() */
    *text = t->out;
    t->at = start;
    enum token token = copy_quoted(t);
    if (token == TOKEN_RECORD && t->line > line && memchr(field, '\r', (size_t)(t->out - field)))
        *text = unify_line_ends(t, *text);
    if (token != TOKEN_RECORD || is_delimiter(t, *t->at))
        return token;
    t->at = after_padding(t, t->at);
    if (is_line_end(*t->at) || is_delimiter(t, *t->at))
        return TOKEN_RECORD;
    /* A quote that took in whole lines and then ended badly was never closed. */
    if (t->line > line)
        return TOKEN_OPEN_QUOTE;
    /* Otherwise the quotes are part of the text, as in: "Big" Jim. */
    t->stray_quotes++;
    *text = field;
    t->out = mempcpy(field, start, (size_t)(t->at - start));
    copy_bare(t);
    return TOKEN_RECORD;
}

static enum token split_carefully(struct tokenizer *t, size_t first)
{
    bool runs = t->syntax.delimiter == ' ';
    for (;; t->at++) {
        if (runs) {
            t->at = after_padding(t, t->at);
            if (is_line_end(*t->at) && t->count > first)
                return TOKEN_RECORD;
        }
        const char *field = NULL;
        enum token token = make_room(t, first, 1);
        if (token == TOKEN_RECORD)
            token = copy_field(t, &field);
        if (token != TOKEN_RECORD)
            return token;
        *t->out++ = '\0';
        t->cells[t->count++].text = field;
        if (is_line_end(*t->at))
            return TOKEN_RECORD;
    }
}

/* Passes the line end at `at`, if it is all there. */
static enum token end_line(struct tokenizer *t, const char *at)
{
    if (at < t->end && *at == '\0')
        return TOKEN_BINARY;
    if (!t->is_final && (at == t->end || (*at == '\r' && at + 1 == t->end)))
        return TOKEN_END;
    t->at = at == t->end ? at : at + 1 + (at[0] == '\r' && at[1] == '\n');
    t->line++;
    return TOKEN_RECORD;
}

enum token tokenizer_next(struct tokenizer *tokenizer)
{
    if (tokenizer->at == tokenizer->end)
        return TOKEN_END;
    const struct tokenizer before = *tokenizer;
    enum token token =
        before.syntax.delimiter == ' ' ? TOKEN_RECORD : split_plain(tokenizer, before.count);
    if (token == TOKEN_RECORD)
        token = split_carefully(tokenizer, before.count);
    if (token == TOKEN_RECORD)
        token = end_line(tokenizer, tokenizer->at);
    if (token == TOKEN_RECORD)
        return token;
    tokenizer->at = before.at;
    tokenizer->out = before.out;
    tokenizer->line = before.line;
    tokenizer->count = before.count;
    return token;
}

bool tokenizer_was_quoted(const adanet_value *cell)
{
    return cell->text[-1] != '\0';
}

const char *tokenizer_verbatim(const adanet_value *cell)
{
    if (cell->text[-1] != '\r')
        return cell->text;
    const char *quote = cell->text - 2;
    while (quote[-1] != '\0')
        quote--;
    return quote + 1;
}

bool tokenizer_add_empty(struct tokenizer *tokenizer)
{
    static const char zeros[2 + CELL_PADDING];
    if (!RESERVE(tokenizer->cells, tokenizer->capacity, tokenizer->count + 1))
        return false;
    tokenizer->cells[tokenizer->count++].text = zeros + 1;
    return true;
}

void tokenizer_free(struct tokenizer *tokenizer)
{
    free(tokenizer->cells);
    free(tokenizer->texts);
    *tokenizer = (struct tokenizer){.syntax = tokenizer->syntax};
}
