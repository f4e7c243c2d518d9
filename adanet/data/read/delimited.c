/* CSV and its relatives. */
#include <stdlib.h>
#include <string.h>

#include "adanet/data/read/dialect.h"

enum {
    SAMPLE_BYTES = 1 << 15,
    ENOUGH_RECORDS = 20,
    LARGE_SAMPLE_BYTES = 1 << 22,
    WINDOW_BYTES = 1 << 17,
    WINDOW_BYTES_PER_COLUMN = 256, /* keeps a few dozen rows of a wide table in each block */
};

static struct span window_of(const struct reader *reader)
{
    return (struct span){reader->stream.data, reader->stream.size};
}

static void pass_to(struct reader *reader, size_t offset, size_t line)
{
    stream_consume(&reader->stream, offset);
    reader->data_offset += offset;
    reader->data_line = reader->line = line;
}

static adanet_status skip_line(struct reader *reader, bool *ended, adanet_error *err)
{
    struct span line;
    TRY(reader_take_line(reader, &line, err));
    *ended = !line.text;
    if (line.text) {
        reader->data_offset += (size_t)(reader->stream.data - line.text);
        reader->data_line = ++reader->line;
    }
    return ADANET_OK;
}

/* Passes the lines that the user named, and Excel's "sep=;", which names the delimiter. */
static adanet_status skip_preamble(struct reader *reader, struct data_options *options,
                                   adanet_error *err)
{
    bool ended = false;
    for (int i = 0; i < options->skip_lines && !ended; i++)
        TRY(skip_line(reader, &ended, err));
    TRY(stream_fill(&reader->stream, SAMPLE_BYTES, err));
    struct span text = window_of(reader);
    span_take(&text, "\"");
    if (!span_take(&text, "sep=") || text.size < 2 || !strchr(",;\t|:", *text.text))
        return ADANET_OK;
    if (!options->delimiter)
        options->delimiter = *text.text;
    return skip_line(reader, &ended, err);
}

static adanet_status take_sample(struct reader *reader, const struct data_options *options,
                                 struct sample *sample, adanet_error *err)
{
    const struct stream *stream = &reader->stream;
    for (;;) {
        if (!dialect_find_syntax(sample, window_of(reader), stream->ended, reader->line, options))
            return fail_memory(err);
        if (sample->end > TOKEN_END && sample->count < 2)
            return tokenizer_fail(sample->tokenizer, sample->end, reader->input.name, err);
        if (stream->ended || sample->end != TOKEN_END || sample->count >= ENOUGH_RECORDS ||
            (sample->count >= 2 && stream->size >= LARGE_SAMPLE_BYTES))
            return ADANET_OK;
        TRY(reader_widen(reader, err));
    }
}

/* R leaves the column of row names out of the header. Rows that merely end in a delimiter, or that
 * repeat their first field, are something else. */
static bool has_row_names(const struct sample *sample, size_t header)
{
    size_t width = sample->records[header].count + 1;
    bool last_is_filled = false;
    for (size_t r = header + 1; r < sample->count; r++) {
        const adanet_value *cells = sample_cells(sample, r);
        if (sample->records[r].count != width)
            return false;
        for (size_t above = header + 1; above < r; above++)
            if (strcmp(cells->text, sample_cells(sample, above)->text) == 0)
                return false;
        last_is_filled |= span_trimmed(cells[width - 1].text).size > 0;
    }
    return last_is_filled && sample->count > header + 2;
}

static adanet_status read_header(struct reader *reader, const struct sample *sample, size_t record,
                                 adanet_error *err)
{
    const adanet_value *cells = sample_cells(sample, record);
    size_t count = sample->records[record].count;
    if (count > sample->width && strcmp(cells->text, "#") == 0) {
        cells++;
        count--;
    }
    while (count > MAX(sample->width, 1) && span_trimmed(cells[count - 1].text).size == 0)
        count--;
    if (has_row_names(sample, record)) {
        observer_tell(reader->input.observer, ADANET_WARNING,
                      "%s: every row has one field more than the header, so the first is taken for "
                      "the row's name, as R writes it; if it is not, mend the header",
                      reader->input.name);
        TRY(reader_add_column(reader, span_of(""), err));
    }
    for (size_t i = 0; i < count; i++) {
        struct span name = span_trimmed(cells[i].text);
        /* NumPy writes its header as a comment. */
        if (i == 0 && strncmp(name.text, "# of ", strlen("# of ")) != 0)
            span_take(&name, "# ");
        TRY(reader_add_column(reader, name, err));
    }
    return ADANET_OK;
}

/* Moves the start of the data to a record of the sample, which began at `origin`. */
static void pass_to_record(struct reader *reader, const struct sample *sample, size_t record,
                           const char *origin)
{
    struct tokenizer *tokenizer = sample->tokenizer;
    tokenizer->at = origin + sample->records[record].offset;
    tokenizer->line = sample->records[record].line;
    if (reader->has_header) {
        /* Splitting the header again finds its end, with any empty rows after it left in. */
        tokenizer->out = tokenizer->texts;
        tokenizer->count = 0;
        (void)tokenizer_next(tokenizer);
    }
    pass_to(reader, (size_t)(tokenizer->at - origin), tokenizer->line);
}

static adanet_status learn_from(struct reader *reader, struct sample *sample, adanet_error *err)
{
    struct data_options options = *reader->expected->options;
    TRY(skip_preamble(reader, &options, err));
    TRY(take_sample(reader, &options, sample, err));
    if (dialect_is_one_column(sample, reader->expected)) {
        options.delimiter = ';';
        TRY(take_sample(reader, &options, sample, err));
    }
    if (sample->count == 0)
        return ADANET_OK;
    size_t start = options.skip_lines < 0 ? dialect_find_start(sample, reader->expected) : 0;
    reader->skipped_lines = sample->records[start].line - 1;
    reader->has_header = dialect_is_header(sample, start, reader->expected);
    TRY(reader->has_header ? read_header(reader, sample, start, err)
                           : reader_number_columns(reader, sample->width, err));
    bool is_doubtful = reader->has_header && options.header == ANSWER_AUTO &&
                       dialect_may_be_row(sample, start, reader->expected);
    pass_to_record(reader, sample, start, reader->stream.data);

    const adanet_observer *observer = reader->input.observer;
    if (start > 0)
        observer_tell(observer, ADANET_NOTE,
                      "%s: the table starts at line %zu; --skip-lines sets where",
                      reader->input.name, reader->skipped_lines + 1);
    if (is_doubtful)
        observer_tell(observer, ADANET_NOTE,
                      "%s: line %zu is taken for the header; --no-header says that it is a row",
                      reader->input.name, reader->skipped_lines + 1);
    if (!reader->has_header && options.header == ANSWER_AUTO && !reader->expected->no_header)
        observer_tell(observer, ADANET_NOTE,
                      "%s has no header, so its columns are numbered from 0; --header says that it "
                      "has one",
                      reader->input.name);
    return ADANET_OK;
}

static adanet_status learn(struct reader *reader, adanet_error *err)
{
    struct sample sample = {.tokenizer = &reader->tokenizer};
    return learn_from(reader, &sample, err);
}

static bool are_blank(const adanet_value *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((signed char)*cells[i].text > ' ' || span_trimmed(cells[i].text).size > 0)
            return false;
    return true;
}

/* Files joined with cat repeat their header. */
static bool repeats_header(const struct reader *reader, const adanet_value *cells)
{
    bool has_word = false;
    for (size_t i = reader->names.count; reader->has_header && i-- > 0;) {
        struct span text = span_trimmed(cells[i].text);
        if ((text.size > 0 || i > 0) && !span_equals(text, reader->names.entries[i].text))
            return false;
        has_word |= is_letter(*text.text);
    }
    return has_word && reader->names.count > 1;
}

/* A row that starts with a value such as #fff or #N/A must not pass for a comment. */
static bool is_comment(const struct reader *reader, const char *start, size_t count)
{
    char delimiter = reader->tokenizer.syntax.delimiter;
    size_t word = strcspn(start, (const char[]){delimiter, ' ', '\r', '\n', '\0'});
    return *start == '#' && (count == 1 || word == 1 || start[word] == ' ');
}

/* Judges the record just split, which began at `start`. */
static adanet_status check_record(struct reader *reader, const char *start, size_t count,
                                  bool *is_row, adanet_error *err)
{
    const struct tokenizer *tokenizer = &reader->tokenizer;
    const adanet_value *cells = tokenizer->cells + tokenizer->count - count;
    size_t width = reader->names.count;
    bool fits = count >= width && are_blank(cells + width, count - width);
    *is_row = false;
    if (are_blank(cells, count)) {
        /* A lone missing value is written "" to tell it from a blank line. */
        bool has_fields = fits && (count > 1 || *start == '"');
        *is_row = has_fields && reader->keeps_empty_rows;
        reader->empty_rows += has_fields && !*is_row;
        return ADANET_OK;
    }
    if (fits || is_comment(reader, start, count)) {
        *is_row = fits && !repeats_header(reader, cells);
        return ADANET_OK;
    }
    return reader_fail(reader, err, "the row has %zu field%s, but %s %zu; %s", count,
                       count == 1 ? "" : "s", reader->has_header ? "the header has" : "others have",
                       width,
                       count > width ? "put quotes around a value that holds the delimiter, or "
                                       "check --delimiter"
                                     : "complete or remove the line, or check --delimiter");
}

/* Adds every whole record of the window to the block. */
static adanet_status split_window(struct reader *reader, adanet_error *err)
{
    struct tokenizer *tokenizer = &reader->tokenizer;
    struct block *block = &reader->block;
    if (!tokenizer_start(tokenizer, window_of(reader), reader->stream.ended, reader->line))
        return fail_memory(err);
    for (;; reader->line = tokenizer->line) {
        const char *start = tokenizer->at;
        size_t first = tokenizer->count;
        enum token token = tokenizer_next(tokenizer);
        if (token == TOKEN_END)
            return ADANET_OK;
        if (token != TOKEN_RECORD)
            return tokenizer_fail(tokenizer, token, reader->input.name, err);
        bool is_row = false;
        TRY(check_record(reader, start, tokenizer->count - first, &is_row, err));
        tokenizer->count = first + (is_row ? reader->names.count : 0);
        if (!RESERVE(block->lines, block->line_capacity, block->rows + 1))
            return fail_memory(err);
        block->lines[block->rows] = reader->line;
        block->rows += is_row;
    }
}

static adanet_status read_rows(struct reader *reader, adanet_error *err)
{
    struct stream *stream = &reader->stream;
    struct tokenizer *tokenizer = &reader->tokenizer;
    struct block *block = &reader->block;
    size_t window = MAX(WINDOW_BYTES, WINDOW_BYTES_PER_COLUMN * reader->names.count);
    do {
        TRY(stream_fill(stream, window, err));
        TRY(split_window(reader, err));
        size_t used = (size_t)(tokenizer->at - stream->data);
        stream_consume(stream, used);
        if (used == 0 && !stream->ended)
            TRY(reader_widen(reader, err));
    } while (block->rows == 0 && stream->size + !stream->ended > 0);

    /* The fields are already laid out as a block, so the two trade arrays. */
    adanet_value *spare = block->cells;
    size_t spare_capacity = block->cell_capacity;
    block->cells = tokenizer->cells;
    block->cell_capacity = tokenizer->capacity;
    tokenizer->cells = spare;
    tokenizer->capacity = spare_capacity;
    return ADANET_OK;
}

const struct format delimited_format = {"csv", "line", NULL, learn, read_rows};
