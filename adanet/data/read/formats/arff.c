/* Weka's ARFF, dense or sparse. Every value must be what its attribute declares. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "adanet/data/read/reader.h"

static const adanet_value ZERO = {NULL, 0};

static char unescape(char letter)
{
    static const char letters[] = "abfnrtv";
    const char *known = strchr(letters, letter);
    return (char)(known ? "\a\b\f\n\r\t\v"[known - letters] : letter);
}

/* Takes a quoted value, or a bare one up to any of `stops`. */
static adanet_status take_value(struct reader *reader, struct span *line, const char *stops,
                                struct arena *arena, const char **out, adanet_error *err)
{
    span_skip_spaces(line);
    const char *at = line->text;
    const char *end = at + line->size;
    char quote = (char)(at < end && (*at == '\'' || *at == '"') ? *at++ : 0);
    const char *start = at;
    while (at < end && (quote ? *at != quote : !strchr(stops, *at)))
        at += quote && *at == '\\' && at + 1 < end ? 2 : 1;
    if (quote && at == end)
        return reader_fail(reader, err, "a quote is opened and never closed");
    char *text = ARENA_NEW(arena, char, (size_t)(at - start) + 1);
    if (!text)
        return fail_memory(err);
    for (*out = text; start < at; start++)
        *text++ = (char)(quote && *start == '\\' ? unescape(*++start) : *start);
    while (!quote && text > *out && (text[-1] == ' ' || text[-1] == '\t'))
        *--text = '\0';
    at += quote != 0;
    *line = (struct span){at, (size_t)(end - at)};
    span_skip_spaces(line);
    return ADANET_OK;
}

static bool is_over(struct span line)
{
    return line.size == 0 || *line.text == '%';
}

static adanet_status read_labels(struct reader *reader, struct span line, struct declaration *out,
                                 adanet_error *err)
{
    const char *stops = memchr(line.text, ',', line.size) ? ",}" : " \t}";
    out->type = DECLARED_LABELS;
    out->labels = ARENA_NEW(&reader->arena, const char *, line.size + 1);
    if (!out->labels)
        return fail_memory(err);
    for (; line.size > 0 && *line.text != '}'; span_take(&line, ","))
        TRY(take_value(reader, &line, stops, &reader->arena, &out->labels[out->label_count++],
                       err));
    out->first_label = out->labels[0];
    qsort((void *)out->labels, out->label_count, sizeof *out->labels, reader_by_text);
    return ADANET_OK;
}

/* Turns a pattern of Java's SimpleDateFormat into one of strptime(). There %Z passes over the rest
 * of a word, which suits a zone, as the time is taken as written, and a fraction of a second. */
static adanet_status read_date_format(struct reader *reader, const char *pattern,
                                      struct declaration *out, adanet_error *err)
{
    static const char letters[] = "yMdDEHhamsSzZX";
    static const char fields[] = "YmdjaHIpMSZZZZ";
    char *format = ARENA_NEW(&reader->arena, char, 2 * strlen(pattern) + 1);
    if (!(out->date_format = format))
        return fail_memory(err);
    for (bool is_quoted = false; *pattern;) {
        const char *known = strchr(letters, *pattern);
        size_t run = strspn(pattern, (const char[]){*pattern, '\0'});
        if (*pattern == '\'') {
            is_quoted = !is_quoted;
            pattern++;
        } else if (is_quoted || !is_letter(*pattern)) {
            format = stpcpy(format, *pattern == '%' ? "%%" : (const char[]){*pattern, '\0'});
            pattern++;
        } else if (known) {
            char field = fields[known - letters];
            *format++ = '%';
            *format++ = (char)(field == 'Y' && run == 2  ? 'y'
                               : field == 'm' && run > 2 ? 'b'
                                                         : field);
            pattern += field == 'Z' ? strcspn(pattern, " ") : run;
        } else {
            return reader_fail(reader, err, "'%c' in a date pattern is not read; declare a string",
                               *pattern);
        }
    }
    return ADANET_OK;
}

static adanet_status read_attribute(struct reader *reader, struct span line, adanet_error *err)
{
    const char *text = "";
    TRY(take_value(reader, &line, " \t{", &reader->arena, &text, err));
    TRY(reader_add_column(reader, span_trimmed(text), err));
    struct declaration *declared = &reader->declared[reader->names.count - 1];
    if (span_take(&line, "{"))
        return read_labels(reader, line, declared, err);
    if (span_take(&line, "date")) {
        declared->type = DECLARED_DATE;
        TRY(take_value(reader, &line, "%", &reader->arena, &text, err));
        return *text ? read_date_format(reader, text, declared, err) : ADANET_OK;
    }
    if (span_take(&line, "string"))
        declared->type = DECLARED_TEXT;
    else if (span_take(&line, "numeric") || span_take(&line, "real") || span_take(&line, "integer"))
        declared->type = DECLARED_NUMBER;
    else
        return reader_fail(reader, err,
                           "an attribute must be numeric, nominal, a string or a date; flatten a "
                           "relational one in Weka");
    return ADANET_OK;
}

static adanet_status learn(struct reader *reader, adanet_error *err)
{
    reader->has_header = true;
    for (;; reader->line++) {
        struct span line;
        TRY(reader_take_line(reader, &line, err));
        if (!line.text)
            return reader_fail(reader, err, "the ARFF file ends before its @data line");
        reader->data_offset += (size_t)(reader->stream.data - line.text);
        reader->data_line++;
        span_skip_spaces(&line);
        if (span_take(&line, "@data"))
            return ADANET_OK;
        if (span_take(&line, "@attribute"))
            TRY(read_attribute(reader, line, err));
        else if (!is_over(line) && *line.text != '@')
            return reader_fail(reader, err, "expected @attribute or @data");
    }
}

/* Rewrites a date as ISO 8601, which has one reading. False if it does not follow the format. */
static bool read_date(const char *format, struct arena *arena, const char **text)
{
    struct tm time = {.tm_year = 70, .tm_mday = 1};
    const char *rest = strptime(*text, format, &time);
    if (rest && !*rest)
        *text = arena_printf(arena, "%04d-%02d-%02d %02d:%02d:%02d", time.tm_year + 1900,
                             time.tm_mon + 1, time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec);
    return rest && !*rest;
}

static adanet_status take_cell(struct reader *reader, struct span *line, const char *stops,
                               size_t column, adanet_value *out, adanet_error *err)
{
    const struct declaration *declared = &reader->declared[column];
    struct arena *arena = &reader->block.texts;
    span_skip_spaces(line);
    bool is_bare = *line->text != '\'' && *line->text != '"';
    *out = (adanet_value){"", NAN};
    TRY(take_value(reader, line, stops, arena, &out->text, err));
    if (is_bare && (!*out->text || strcmp(out->text, "?") == 0)) {
        out->text = NULL;
        return ADANET_OK;
    }
    if (declared->type == DECLARED_NUMBER)
        return reader_check_number(reader, out->text, err);
    if (declared->labels
            ? bsearch((const void *)&out->text, (const void *)declared->labels,
                      declared->label_count, sizeof out->text, reader_by_text) != NULL
            : !declared->date_format || read_date(declared->date_format, arena, &out->text))
        return arena->failed ? fail_memory(err) : ADANET_OK;
    return reader_fail(reader, err, "'%s' is not as attribute '%s' declares; mend one or the other",
                       EXCERPT(out->text), EXCERPT(reader->names.entries[column].text));
}

static adanet_status read_sparse(struct reader *reader, struct span *line, adanet_value *row,
                                 adanet_error *err)
{
    struct arena *arena = &reader->block.texts;
    for (size_t i = 0; i < reader->names.count; i++)
        row[i].text = reader->declared[i].type == DECLARED_DATE ? "1970-01-01"
                                                                : reader->declared[i].first_label;
    for (span_skip_spaces(line); !span_take(line, "}"); span_take(line, ",")) {
        const char *index = "";
        char *end = NULL;
        TRY(take_value(reader, line, " \t,}", arena, &index, err));
        unsigned long column = strtoul(index, &end, 10);
        if (!is_digit(*index) || *end || column >= reader->names.count)
            return reader_fail(reader, err,
                               "a sparse row is {index value, ...}, with each index "
                               "below %zu",
                               reader->names.count);
        TRY(take_cell(reader, line, ",}", column, &row[column], err));
    }
    span_skip_spaces(line);
    return ADANET_OK;
}

static adanet_status read_dense(struct reader *reader, struct span *line, adanet_value *row,
                                adanet_error *err)
{
    const char *stops = memchr(line->text, ',', line->size) ? ",%" : " \t%";
    for (size_t i = 0; i < reader->names.count; i++) {
        if (i > 0 && is_over(*line))
            return reader_fail(reader, err,
                               "the row has %zu of the %zu attributes; complete or "
                               "remove the line",
                               i, reader->names.count);
        if (i > 0)
            span_take(line, ",");
        TRY(take_cell(reader, line, stops, i, &row[i], err));
    }
    return ADANET_OK;
}

static adanet_status read_row(struct reader *reader, struct span line, adanet_error *err)
{
    adanet_value *row = reader_add_row(reader, ZERO);
    if (!row)
        return fail_memory(err);
    TRY(span_take(&line, "{") ? read_sparse(reader, &line, row, err)
                              : read_dense(reader, &line, row, err));
    span_take(&line, ",");
    span_skip_spaces(&line);
    if (span_take(&line, "{"))
        return reader_fail(reader, err,
                           "a row's weight in braces is not read; make it an "
                           "attribute, and name that with --weight");
    if (!is_over(line))
        return reader_fail(reader, err,
                           "the row has more than the %zu attributes; put quotes "
                           "around a value that holds a comma",
                           reader->names.count);
    return ADANET_OK;
}

static adanet_status read_rows(struct reader *reader, adanet_error *err)
{
    for (; !reader_block_is_full(reader); reader->line++) {
        struct span line;
        TRY(reader_take_line(reader, &line, err));
        if (!line.text)
            break;
        span_skip_spaces(&line);
        if (!is_over(line))
            TRY(read_row(reader, line, err));
    }
    return ADANET_OK;
}

const struct format arff_format = {"arff", "line", NULL, learn, read_rows};
