/* CSV and its relatives. */
#include <string.h>

#include "adanet/data/read/delimited/header.h"
#include "adanet/data/read/delimited/margins.h"

enum {
    SAMPLE_BYTES = 1 << 15,
    ENOUGH_RECORDS = 20,
    LARGE_SAMPLE_BYTES = 1 << 22,
    WINDOW_BYTES = 1 << 17,
    LONG_WINDOW_BYTES = 1 << 21, /* for a reader that wants more rows */
    USUAL_CELL_BYTES = 8,
    WINDOW_BYTES_PER_COLUMN = 256, /* keeps a few dozen rows of a wide table in each block */
};

static struct span window_of(const struct reader *reader)
{
    return (struct span){reader->stream.data, reader->stream.size};
}

static adanet_status skip_line(struct reader *reader, struct span *line, adanet_error *err)
{
    TRY(reader_take_line(reader, line, err));
    if (line->text) {
        reader->data_offset += (size_t)(reader->stream.data - line->text);
        reader->data_line = ++reader->line;
    }
    return ADANET_OK;
}

/* Passes the lines that the user named, and Excel's "sep=;", which names the delimiter. */
static adanet_status skip_preamble(struct reader *reader, struct data_options *options,
                                   adanet_error *err)
{
    struct span line = {"", 0};
    for (int i = 0; i < options->skip_lines && line.text; i++)
        TRY(skip_line(reader, &line, err));
    TRY(stream_fill(&reader->stream, SAMPLE_BYTES, err));
    struct span text = window_of(reader);
    span_take(&text, "\"");
    if (!span_take(&text, "sep=") || text.size < 2 || !strchr(",;\t|:", *text.text))
        return ADANET_OK;
    if (!options->delimiter)
        options->delimiter = *text.text;
    return skip_line(reader, &line, err);
}

static adanet_status take_sample(struct reader *reader, const struct data_options *options,
                                 struct record_sample *sample, adanet_error *err)
{
    const struct stream *stream = &reader->stream;
    for (;;) {
        if (!dialect_find_syntax(sample, window_of(reader), stream->ended, reader->line, options))
            return fail_memory(err);
        if (sample->end == TOKEN_BINARY || (token_is_fault(sample->end) && sample->count < 2)) {
            reader->line = sample->tokenizer->line;
            return reader_fail_token(reader, sample->end, err);
        }
        if (stream->ended || sample->end != TOKEN_END || sample->count >= ENOUGH_RECORDS ||
            (sample->count >= 2 && stream->size >= LARGE_SAMPLE_BYTES))
            return ADANET_OK;
        TRY(reader_widen(reader, err));
    }
}

/* R leaves the column of row names out of the header. Rows that merely end in a delimiter, or that
 * repeat their first field, are something else. */
static bool has_row_names(const struct record_sample *sample, size_t header)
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
        last_is_filled |= !is_blank(&cells[width - 1]);
    }
    return last_is_filled && sample->count > header + 2;
}

static adanet_status read_header(struct reader *reader, const struct record_sample *sample,
                                 size_t record, adanet_error *err)
{
    const adanet_value *cells = sample_cells(sample, record);
    size_t count = sample->records[record].count;
    if (count > sample->width && strcmp(cells->text, "#") == 0) {
        cells++;
        count--;
    }
    while (count > MAX(sample->width, 1) && is_blank(&cells[count - 1]))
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

/* The fields up to the last that has a name or a value. */
static size_t count_least_fields(const struct reader *reader, const struct record_sample *sample,
                                 size_t start)
{
    size_t least = 1;
    for (size_t r = start; r < sample->count; r++)
        for (size_t i = least; i < MIN(sample->records[r].count, reader->names.count); i++)
            least = is_blank(sample_cells(sample, r) + i) ? least : i + 1;
    return least;
}

/* One end of a table, and the flag that counts the records there which are not rows. */
struct edge {
    const char *key, *suspects;
    int given, least; /* the key's value, and that which keeps every row */
};

/* Counts the sample's records from `first` on that are not rows, and tells of them. */
static adanet_status count_margin(struct reader *reader, struct record_sample *sample, size_t first,
                                  bool is_whole, struct edge edge, size_t *count, adanet_error *err)
{
    sample->width = reader->least_fields;
    struct margin margin = edge.given < 0
                               ? margin_find(reader, sample, first, is_whole)
                               : (struct margin){(size_t)(edge.given - edge.least), VERDICT_ROW};
    *count = margin.count;
    if (first + margin.count > sample->count)
        return fail(err, ADANET_ERR_DATA, "%s: `%s=%d` is too many for this file",
                    reader->input.name, edge.key, edge.given);
    if (margin.verdict == VERDICT_ROW)
        return ADANET_OK;
    const struct record *inmost = &sample->records[first + margin.count - 1];
    if (margin.verdict == VERDICT_DOUBTFUL) {
        reader->line = inmost->line;
        return reader_fail(
            reader, err,
            "this may be %s and not a row; `%s=%zu` leaves it out, and `%s=%d` keeps it",
            edge.suspects, edge.key, margin.count + (size_t)edge.least, edge.key, edge.least);
    }
    observer_tell(reader->input.observer, ADANET_NOTE,
                  "%s: %zu row%s from line %zu %s left out as %s; `%s=%d` keeps every row",
                  reader->input.name, margin.count, margin.count == 1 ? "" : "s",
                  MIN(sample->records[first].line, inmost->line), margin.count == 1 ? "is" : "are",
                  edge.suspects, edge.key, edge.least);
    return ADANET_OK;
}

static struct span first_line(const char *text)
{
    return (struct span){text, strcspn(text, "\r\n")};
}

/* Moves the start of the data past the header, and past the records under it that are not rows. */
static adanet_status pass_header(struct reader *reader, struct record_sample *sample, size_t header,
                                 adanet_error *err)
{
    const struct edge edge = {"data.header_rows", "a second header, units or totals",
                              reader->expected->options->header_rows, 1};
    bool is_whole = sample->end == TOKEN_END && reader->stream.ended;
    size_t more = 0;
    TRY(count_margin(reader, sample, header + 1, is_whole, edge, &more, err));
    for (size_t r = header + 1; r <= header + more; r++)
        if (!tally_add_text(&reader->header_lines,
                            first_line(reader->stream.data + sample->records[r].offset)))
            return fail_memory(err);
    reader->data_offset += sample->records[header + more].next_offset;
    reader->data_line = sample->records[header + more].next_line;
    return ADANET_OK;
}

/* Finds where the rows end, once the window holds the end of the file. */
static adanet_status find_footer(struct reader *reader, adanet_error *err)
{
    const struct edge edge = {"data.footer_rows", "totals or a footer",
                              reader->expected->options->footer_rows, 0};
    struct record_sample sample = {.tokenizer = &reader->tokenizer};
    if (!sample_last_records(&sample, window_of(reader), reader->line))
        return fail_memory(err);
    bool is_whole = reader->line == reader->data_line && sample.count < SAMPLE_RECORDS;
    size_t count = 0;
    if (sample.end == TOKEN_END)
        TRY(count_margin(reader, &sample, 0, is_whole, edge, &count, err));
    reader->footer_line = count > 0 ? sample.records[count - 1].line : SIZE_MAX;
    return ADANET_OK;
}

static adanet_status learn(struct reader *reader, adanet_error *err)
{
    struct record_sample *sample = &(struct record_sample){.tokenizer = &reader->tokenizer};
    struct data_options options = *reader->expected->options;
    TRY(skip_preamble(reader, &options, err));
    TRY(take_sample(reader, &options, sample, err));
    if (header_is_of_one_column(sample, reader->expected)) {
        options.delimiter = ';';
        TRY(take_sample(reader, &options, sample, err));
    }
    if (sample->count == 0)
        return ADANET_OK;
    size_t start = options.skip_lines < 0 ? header_find_start(sample, reader->expected) : 0;
    reader->skipped_lines = sample->records[start].line - 1;
    reader->has_header = header_is_at(sample, start, reader->expected);
    TRY(reader->has_header ? read_header(reader, sample, start, err)
                           : reader_number_columns(reader, sample->width, err));
    bool is_doubtful = reader->has_header && options.header == ANSWER_AUTO &&
                       header_may_be_row(sample, start, reader->expected);
    reader->least_fields = count_least_fields(reader, sample, start);

    const adanet_observer *observer = reader->input.observer;
    if (start > 0)
        observer_tell(observer, ADANET_NOTE,
                      "%s: the table starts at line %zu; `data.skip_lines` sets where",
                      reader->input.name, reader->skipped_lines + 1);
    if (is_doubtful)
        observer_tell(
            observer, ADANET_NOTE,
            "%s: line %zu is taken for the header; `data.header=false` says that it is a row",
            reader->input.name, reader->skipped_lines + 1);
    if (!reader->has_header && options.header == ANSWER_AUTO && !reader->expected->no_header)
        observer_tell(
            observer, ADANET_NOTE,
            "%s has no header, so its columns are numbered from 0; `data.header=true` says that it "
            "has one",
            reader->input.name);
    if (reader->has_header)
        return pass_header(reader, sample, start, err);
    if (start > 0) {
        reader->data_offset += sample->records[start].offset;
        reader->data_line = sample->records[start].line;
    }
    return ADANET_OK;
}

static bool are_blank(const adanet_value *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!is_blank(&cells[i]))
            return false;
    return true;
}

/* Files joined with cat repeat their header. */
static bool repeats_header(const struct reader *reader, const adanet_value *cells, size_t count)
{
    bool has_word = false;
    for (size_t i = count; reader->has_header && i-- > 0;) {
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

/* Whether a line has a record's fields, and no word where that has a number. A space after a
 * comma, where the record has none, shows a sentence. */
static bool is_like(const struct tokenizer *line, const adanet_value *cells, size_t count,
                    size_t width)
{
    for (size_t i = 0; i < MIN(count, line->count); i++)
        if ((i > 0 && *line->cells[i].text == ' ' && *cells[i].text != ' ') ||
            (cell_read(&cells[i], &USUAL_CONVENTIONS).kind == CELL_NUMBER &&
             cell_read(&line->cells[i], &USUAL_CONVENTIONS).kind == CELL_WORD))
            return false;
    return line->count == width;
}

/* Two stray quotes make one cell of the rows between them. It shows if the lines are split alone.
 */
static adanet_status check_quotes(struct reader *reader, struct span text, size_t count,
                                  adanet_error *err)
{
    const struct tokenizer *own = &reader->tokenizer;
    SCOPED(tokenizer_free) struct tokenizer plain = {.syntax = {own->syntax.delimiter, 0, false}};
    size_t width = reader->names.count;
    size_t lines = 0;
    size_t rows = 0;
    enum token token = tokenizer_start(&plain, text, true, 0) ? TOKEN_RECORD : TOKEN_NO_MEMORY;
    for (; token == TOKEN_RECORD && (token = tokenizer_next(&plain)) == TOKEN_RECORD;
         plain.count = 0) {
        lines += !are_blank(plain.cells, plain.count);
        rows += is_like(&plain, own->cells + own->count - count, count, width);
    }
    if (token == TOKEN_NO_MEMORY)
        return fail_memory(err);
    if (rows < 2 || 2 * rows <= lines)
        return ADANET_OK;
    return reader_fail(
        reader, err,
        "a quote makes one cell of %zu lines that look like rows; give `data.quote=none` "
        "if quotes are plain text in this file, or `data.quote=%c` if it is one cell",
        lines, own->syntax.quote);
}

static adanet_status fail_width(const struct reader *reader, size_t count, adanet_error *err)
{
    size_t width = reader->names.count;
    bool is_first = reader->block.rows == 0 && reader->line <= reader->data_line + 1;
    return reader_fail(
        reader, err, "the row has %zu field%s, but %s %zu; %s, check `data.delimiter`, or %s",
        count, count == 1 ? "" : "s", reader->has_header ? "the header has" : "others have", width,
        count > width ? "put quotes around a value that holds the delimiter"
                      : "complete or remove the line",
        is_first ? "give `data.skip_lines` if the table starts lower down"
                 : "give `data.footer_rows` if the table has ended");
}

/* Judges the record just split, which began at `start`. */
static adanet_status check_record(struct reader *reader, const char *start, size_t count,
                                  bool *is_row, adanet_error *err)
{
    const struct tokenizer *tokenizer = &reader->tokenizer;
    const adanet_value *cells = tokenizer->cells + tokenizer->count - count;
    size_t width = reader->names.count;
    if (tokenizer->line > reader->line + 1 && width > 1 && !reader->expected->options->quote)
        TRY(check_quotes(reader, (struct span){start, (size_t)(tokenizer->at - start)}, count,
                         err));
    bool fits = count >= width ? are_blank(cells + width, count - width)
                               : count >= reader->least_fields && !is_blank(&cells[count - 1]);
    if (are_blank(cells, count)) {
        /* In a table of one column that is a blank line, unless it is DOS's end of file. */
        bool has_fields = fits && *start != '\x1a';
        *is_row = has_fields && reader->keeps_empty_rows;
        reader->empty_rows += has_fields && !*is_row;
        return ADANET_OK;
    }
    reader->is_in_header =
        (fits && repeats_header(reader, cells, MIN(count, width))) ||
        (reader->is_in_header && tally_find_text(&reader->header_lines, first_line(start)) >= 0);
    *is_row = fits && !reader->is_in_header;
    return fits || reader->is_in_header || is_comment(reader, start, count)
               ? ADANET_OK
               : fail_width(reader, count, err);
}

/* Adds the window's whole records to the block, and consumes them. Those in the last `reserve`
 * bytes stay, so that a footer is never met without rows to compare it with. */
static adanet_status split_window(struct reader *reader, size_t reserve, adanet_error *err)
{
    struct tokenizer *tokenizer = &reader->tokenizer;
    struct block *block = &reader->block;
    if (!tokenizer_start(tokenizer, window_of(reader), reader->stream.ended, reader->line))
        return fail_memory(err);
    for (;; reader->line = tokenizer->line) {
        const char *start = tokenizer->at;
        size_t first = tokenizer->count;
        enum token token = tokenizer_next(tokenizer);
        if (token_is_fault(token))
            return reader_fail_token(reader, token, err);
        if (token == TOKEN_END || (size_t)(tokenizer->end - tokenizer->at) < reserve) {
            stream_consume(&reader->stream, (size_t)(start - reader->stream.data));
            return ADANET_OK;
        }
        bool is_row = false;
        if (!reader->footer_line || reader->line < reader->footer_line)
            TRY(check_record(reader, start, tokenizer->count - first, &is_row, err));
        size_t end = first + (is_row ? reader->names.count : 0);
        while (tokenizer->count < end)
            if (!tokenizer_add_empty(tokenizer))
                return fail_memory(err);
        tokenizer->count = end;
        if (!RESERVE(block->lines, block->line_capacity, block->rows + 1))
            return fail_memory(err);
        block->lines[block->rows] = reader->line;
        block->rows += is_row;
    }
}

/* Far from the ends, only a window that spells the word is worth a look at each row. */
static adanet_status check_subtotals(struct reader *reader, const char *window, adanet_error *err)
{
    bool is_suspect = reader->block.is_first || reader->stream.ended || strstr(window, "otal") ||
                      strstr(window, "OTAL");
    const size_t *line = is_suspect ? margin_find_subtotal(reader) : NULL;
    if (!line)
        return ADANET_OK;
    reader->line = *line;
    return reader_fail(reader, err,
                       "this is a subtotal; remove all such rows, count the last ones with "
                       "`data.footer_rows`, or give `data.footer_rows=0` to keep them");
}

static adanet_status read_rows(struct reader *reader, adanet_error *err)
{
    struct stream *stream = &reader->stream;
    struct tokenizer *tokenizer = &reader->tokenizer;
    struct block *block = &reader->block;
    size_t wanted = reader->wanted_rows * reader->names.count * USUAL_CELL_BYTES;
    size_t least = MAX(WINDOW_BYTES, MIN(wanted, LONG_WINDOW_BYTES));
    size_t window = MAX(least, WINDOW_BYTES_PER_COLUMN * reader->names.count);
    size_t reserve = window / 4;
    bool seeks_subtotals = !reader->footer_line && reader->expected->options->footer_rows != 0;
    block->is_first = reader->line == reader->data_line;
    do {
        size_t line = reader->line;
        TRY(stream_fill(stream, window + reserve, err));
        const char *text = stream->data;
        if (stream->ended && !reader->footer_line)
            TRY(find_footer(reader, err));
        TRY(split_window(reader, stream->ended ? 0 : reserve, err));
        if (seeks_subtotals)
            TRY(check_subtotals(reader, text, err));
        if (reader->line == line && !stream->ended)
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
