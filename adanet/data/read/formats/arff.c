/* Weka's ARFF, dense or sparse. Every value must be what its attribute declares. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "adanet/data/limits.h"
#include "adanet/data/read/names.h"
#include "adanet/data/read/reader.h"

struct attribute {
    const char *name;
    struct declaration declared;
    int column; /* or -1 for a part of the sparse column, which is the last */
};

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
    if (!RESERVE(reader->attributes, reader->attribute_capacity, reader->attribute_count + 1))
        return fail_memory(err);
    reader->attributes[reader->attribute_count].name = text;
    struct declaration *declared = &reader->attributes[reader->attribute_count++].declared;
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

/* Numbers, and flags of 0 and 1, unless an option or a model names them. */
static bool may_be_merged(const struct reader *reader, const struct attribute *attribute)
{
    const struct declaration *declared = &attribute->declared;
    bool is_flag = declared->label_count == 2 && strcmp(declared->first_label, "0") == 0 &&
                   strcmp(declared->labels[1], "1") == 0;
    return (declared->type == DECLARED_NUMBER || is_flag) &&
           names_find(reader->expected->names, attribute->name) < 0;
}

/* The first row shows whether the file is sparse. */
static adanet_status add_columns(struct reader *reader, adanet_error *err)
{
    struct span line = {"", 0};
    while (is_over(line)) {
        struct span next;
        TRY(reader_take_line(reader, &next, err));
        if (!next.text)
            break;
        line = next;
        span_skip_spaces(&line);
    }
    size_t count = reader->attribute_count, values = 0;
    for (size_t i = 0; i < line.size; i++)
        values += line.text[i] == ',';
    bool suits = count > MOST_DENSE_COLUMNS && span_take(&line, "{") && 10 * values < count;
    bool is_sparse = reader_takes_sparse(reader, SPARSE_COLUMN, suits);
    for (size_t i = 0; i < count; i++) {
        struct attribute *attribute = &reader->attributes[i];
        attribute->column =
            is_sparse && may_be_merged(reader, attribute) ? -1 : (int)reader->names.count;
        if (attribute->column < 0)
            continue;
        TRY(reader_add_column(reader, span_trimmed(attribute->name), err));
        reader->declared[attribute->column] = attribute->declared;
    }
    return is_sparse ? reader_add_sparse_column(reader, SPARSE_COLUMN, err) : ADANET_OK;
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
            return add_columns(reader, err);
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
                               const struct attribute *attribute, adanet_value *out,
                               adanet_error *err)
{
    const struct declaration *declared = &attribute->declared;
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
                       EXCERPT(out->text), EXCERPT(attribute->name));
}

/* A row's cells, and the text of the sparse one. */
struct arff_row {
    adanet_value *cells;
    struct buffer *vector;
};

static adanet_status take_attribute(struct reader *reader, struct span *line, const char *stops,
                                    size_t position, struct arff_row row, adanet_error *err)
{
    const struct attribute *attribute = &reader->attributes[position];
    adanet_value cell;
    TRY(take_cell(reader, line, stops, attribute, &cell, err));
    if (attribute->column >= 0)
        row.cells[attribute->column] = cell;
    else if (cell.text)
        reader_add_pair(row.vector, attribute->name, cell.text);
    return ADANET_OK;
}

static adanet_status read_sparse(struct reader *reader, struct span *line, struct arff_row row,
                                 adanet_error *err)
{
    struct arena *arena = &reader->block.texts;
    for (size_t i = 0; i < reader->names.count; i++)
        row.cells[i].text = reader->declared[i].type == DECLARED_DATE
                                ? "1970-01-01"
                                : reader->declared[i].first_label;
    for (span_skip_spaces(line); !span_take(line, "}"); span_take(line, ",")) {
        const char *index = "";
        char *end = NULL;
        TRY(take_value(reader, line, " \t,}", arena, &index, err));
        unsigned long column = strtoul(index, &end, 10);
        if (!is_digit(*index) || *end || column >= reader->attribute_count)
            return reader_fail(reader, err,
                               "a sparse row is {index value, ...}, with each index "
                               "below %zu",
                               reader->attribute_count);
        TRY(take_attribute(reader, line, ",}", column, row, err));
    }
    span_skip_spaces(line);
    return ADANET_OK;
}

static adanet_status read_dense(struct reader *reader, struct span *line, struct arff_row row,
                                adanet_error *err)
{
    const char *stops = memchr(line->text, ',', line->size) ? ",%" : " \t%";
    for (size_t i = 0; i < reader->attribute_count; i++) {
        if (i > 0 && is_over(*line))
            return reader_fail(reader, err,
                               "the row has %zu of the %zu attributes; complete or "
                               "remove the line",
                               i, reader->attribute_count);
        if (i > 0)
            span_take(line, ",");
        TRY(take_attribute(reader, line, stops, i, row, err));
    }
    return ADANET_OK;
}

static adanet_status read_row(struct reader *reader, struct span line, adanet_error *err)
{
    SCOPED(buffer_free) struct buffer vector = {0};
    struct arff_row row = {reader_add_row(reader, ZERO), &vector};
    if (!row.cells)
        return fail_memory(err);
    TRY(span_take(&line, "{") ? read_sparse(reader, &line, row, err)
                              : read_dense(reader, &line, row, err));
    span_take(&line, ",");
    span_skip_spaces(&line);
    if (span_take(&line, "{"))
        return reader_fail(reader, err,
                           "a row's weight in braces is not read; make it an "
                           "attribute, and name that with `data.weight`");
    if (!is_over(line))
        return reader_fail(reader, err,
                           "the row has more than the %zu attributes; put quotes "
                           "around a value that holds a comma",
                           reader->attribute_count);
    size_t last = reader->names.count - 1;
    if (reader->declared[last].type == DECLARED_SPARSE && !vector.failed)
        row.cells[last].text = arena_text(&reader->block.texts, vector.size ? vector.data : "");
    return vector.failed || reader->block.texts.failed ? fail_memory(err) : ADANET_OK;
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
