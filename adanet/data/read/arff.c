/* Weka's ARFF, dense or sparse. A nominal attribute is categorical even if its values are numbers.
 */
#include <stdlib.h>
#include <string.h>

#include "adanet/data/read/reader.h"

static const adanet_value ZERO = {NULL, 0};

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
    for (*out = text; start < at; start++) {
        bool escaped = quote && *start == '\\';
        start += escaped;
        *text++ = (char)(escaped && *start == 'n'   ? '\n'
                         : escaped && *start == 't' ? '\t'
                                                    : *start);
    }
    at += quote != 0;
    *line = (struct span){at, (size_t)(end - at)};
    span_skip_spaces(line);
    return ADANET_OK;
}

static bool is_over(struct span line)
{
    return line.size == 0 || *line.text == '%';
}

static adanet_status read_attribute(struct reader *reader, struct span line, adanet_error *err)
{
    const char *name = "";
    const char *first_value = NULL;
    TRY(take_value(reader, &line, " \t{", &reader->arena, &name, err));
    if (span_take(&line, "{"))
        TRY(take_value(reader, &line, ",}", &reader->arena, &first_value, err));
    else if (line.size == 0 || span_take(&line, "relational"))
        return reader_fail(reader, err,
                           "an attribute must be numeric, nominal, a string or a date; flatten a "
                           "relational one in Weka");
    if (!RESERVE(reader->first_values, reader->first_value_capacity, reader->names.count + 1))
        return fail_memory(err);
    reader->first_values[reader->names.count] = first_value;
    return reader_add_column(reader, span_trimmed(name), err);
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

static adanet_status read_sparse(struct reader *reader, struct span *line, adanet_value *row,
                                 adanet_error *err)
{
    struct arena *arena = &reader->block.texts;
    for (size_t i = 0; i < reader->names.count; i++)
        row[i].text = reader->first_values[i];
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
        TRY(take_value(reader, line, ",}", arena, &row[column].text, err));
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
        TRY(take_value(reader, line, stops, &reader->block.texts, &row[i].text, err));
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
