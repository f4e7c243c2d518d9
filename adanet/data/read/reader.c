#include "adanet/data/read/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/data/limits.h"
#include "adanet/data/read/detect.h"

enum { BLOCK_CELLS = 1 << 14, BLOCK_MIN_ROWS = 32, BLOCK_MAX_BYTES = 1 << 22 };
enum { WANTED_MAX_CELLS = 1 << 20 };

void reader_init(struct reader *reader, const adanet_table *table, int position,
                 const struct expectations *expected, const adanet_observer *observer)
{
    *reader = (struct reader){.expected = expected,
                              .table = table,
                              .input = input_of(table, position, observer),
                              .data_line = 1};
}

/* Opens the stream at the first row or, until that is known, after any byte order mark. */
static adanet_status start(struct reader *reader, adanet_error *err)
{
    struct stream *stream = &reader->stream;
    stream_close(stream);
    reader->line = reader->data_line;
    reader->empty_rows = 0;
    reader->is_in_header = false;
    TRY(stream_open(stream, &reader->input, reader->encoding, err));
    TRY(stream_fill(stream, reader->data_offset + 4, err));
    struct span text = {stream->data, stream->size};
    if (reader->encoding)
        span_take(&text, "\ufeff");
    stream_consume(stream, MIN(stream->size - text.size + reader->data_offset, stream->size));
    return ADANET_OK;
}

static adanet_status peek(struct reader *reader, struct span *text, adanet_error *err)
{
    TRY(start(reader, err));
    TRY(stream_fill(&reader->stream, DETECT_BYTES, err));
    *text = (struct span){reader->stream.data, MIN(reader->stream.size, DETECT_BYTES)};
    return ADANET_OK;
}

static adanet_status find_format(struct reader *reader, adanet_error *err)
{
    static const struct format *const formats[] = {
        [FORMAT_CSV] = &delimited_format, [FORMAT_TFRECORD] = &tfrecord_format,
        [FORMAT_LIBSVM] = &libsvm_format, [FORMAT_ARFF] = &arff_format,
        [FORMAT_ARRAY] = &array_format,   [FORMAT_IMAGES] = &images_format,
    };
    const struct data_options *options = reader->expected->options;
    enum file_format format = reader->input.is_folder ? FORMAT_IMAGES : options->format;
    struct span head;
    TRY(peek(reader, &head, err));
    if (format == FORMAT_AUTO)
        TRY(detect_binary(head, reader->input.name, &format, err));
    if (format != FORMAT_TFRECORD && format != FORMAT_ARRAY && format != FORMAT_IMAGES) {
        reader->encoding = detect_encoding(head, options->encoding);
        TRY(peek(reader, &head, err));
    }
    if (format == FORMAT_AUTO)
        TRY(detect_text(head, reader->input.name, &format, err));
    reader->format = formats[format];
    /* Such a file must be read through once just to learn its columns. */
    if (reader->format->unmentioned)
        TRY(input_keep(&reader->input, err));
    return ADANET_OK;
}

adanet_status reader_open(struct reader *reader, adanet_error *err)
{
    if (reader->table->kind == TABLE_COLUMNS)
        reader->format = &memory_format;
    else
        TRY(find_format(reader, err));
    if (reader->table->labels && reader->format != &array_format)
        return fail(err, ADANET_ERR_USAGE,
                    "a file of labels goes with an IDX or .npy file, which %s is not",
                    reader->input.name);
    bool is_empty_part =
        reader->stream.size == 0 && reader->table->names.count > 1 && !reader->input.is_folder;
    if (is_empty_part)
        observer_tell(reader->input.observer, ADANET_WARNING, "%s is empty, and adds no rows",
                      reader->input.name);
    else
        TRY(reader->format->learn(reader, err));
    reader_stop(reader);
    if (reader->names.count == 0 && !is_empty_part)
        return fail(err, ADANET_ERR_DATA, "%s is empty: it has no columns and no rows",
                    reader->input.name);
    return ADANET_OK;
}

adanet_status reader_next(struct reader *reader, adanet_error *err)
{
    reader->input.is_last_pass = true;
    if (!reader->stream.decoder)
        TRY(start(reader, err));
    TRY(input_poll(&reader->input, err));
    reader->block.rows = reader->block.bytes = reader->block.image_count = 0;
    arena_free(&reader->block.texts);
    TRY(reader->format->read(reader, err));
    if (reader->block.rows == 0)
        reader_stop(reader);
    return ADANET_OK;
}

void reader_stop(struct reader *reader)
{
    stream_close(&reader->stream);
    input_rest(&reader->input);
    tokenizer_free(&reader->tokenizer);
    free(reader->block.cells);
    free(reader->block.lines);
    free(reader->block.images);
    arena_free(&reader->block.texts);
    reader->block = (struct block){0};
}

void reader_close(struct reader *reader)
{
    reader_stop(reader);
    input_close(&reader->input);
    tally_free(&reader->names);
    tally_free(&reader->header_lines);
    tally_free(&reader->lists);
    free(reader->declared);
    free(reader->attributes);
    arena_free(&reader->arena);
}

struct cells reader_column(const struct reader *reader, int column)
{
    if (column < 0)
        return (struct cells){reader->format->unmentioned, 0, false};
    return (struct cells){reader->block.cells + column, (uint32_t)reader->names.count,
                          reader->format == &delimited_format};
}

enum declared_type reader_declared(const struct reader *reader, int column)
{
    return (size_t)column < reader->names.count ? reader->declared[column].type : DECLARED_NOTHING;
}

const struct image_data *reader_image(const struct reader *reader, int column,
                                      const adanet_value *cell)
{
    bool is_held = reader_declared(reader, column) == DECLARED_IMAGE && !isnan(cell->number);
    return is_held ? &reader->block.images[(size_t)cell->number] : NULL;
}

const char *reader_verbatim(const struct reader *reader, const adanet_value *cell)
{
    return reader->format == &delimited_format ? tokenizer_verbatim(cell) : cell->text;
}

void reader_move_row(struct reader *reader, size_t from, size_t to)
{
    struct block *block = &reader->block;
    size_t width = reader->names.count;
    if (from == to)
        return;
    memcpy(block->cells + to * width, block->cells + from * width, width * sizeof *block->cells);
    block->lines[to] = block->lines[from];
}

static const char *place_of(const struct reader *reader, size_t line, char out[PLACE_SIZE])
{
    (void)snprintf(out, PLACE_SIZE, "%.280s, %s %zu", reader->input.name, reader->format->unit,
                   line);
    return out;
}

const char *reader_place(const struct reader *reader, size_t row, char out[PLACE_SIZE])
{
    return place_of(reader, reader->block.lines[row], out);
}

adanet_status reader_fail(const struct reader *reader, adanet_error *err, const char *format, ...)
{
    char cause[sizeof err->message];
    char place[PLACE_SIZE];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    return fail(err, ADANET_ERR_DATA, "%s: %s", place_of(reader, reader->line, place), cause);
}

adanet_status reader_fail_token(const struct reader *reader, enum token token, adanet_error *err)
{
    if (token == TOKEN_OPEN_QUOTE)
        return reader_fail(
            reader, err,
            "a quote is opened and never closed; close it, or give `data.quote=none` if "
            "quotes are plain text in this file");
    if (token == TOKEN_BINARY)
        return reader_fail(reader, err,
                           "%sthis is not %s text; name the file's encoding, such as "
                           "`data.encoding=windows-1252` for a CSV file from Excel, or if it is no "
                           "text, unpack it or save it as CSV",
                           reader->stream.is_garbled ? "" : "there is a zero byte, so ",
                           reader->encoding);
    if (token == TOKEN_TOO_WIDE)
        return reader_fail(reader, err, "over %d columns, which is the limit", MAX_COLUMNS);
    return fail_memory(err);
}

adanet_status reader_check_number(const struct reader *reader, const char *text, adanet_error *err)
{
    struct conventions conventions = reader->expected->options->conventions;
    conventions.decimal = '.';
    conventions.decimal_given = true;
    enum cell_kind kind = cell_read(&(adanet_value){text, NAN}, &conventions).kind;
    if (kind != CELL_WORD && kind != CELL_DATE)
        return ADANET_OK;
    return reader_fail(reader, err,
                       "'%s' stands where a number must; mend it, or give `data.missing`",
                       EXCERPT(text));
}

void reader_describe(const struct reader *reader, cJSON *object)
{
    json_add_text(object, "format", reader->format->name);
    json_add_bool(object, "gzip", reader->stream.is_gzip);
    if (reader->encoding)
        json_add_text(object, "encoding", reader->encoding);
    if (reader->format != &delimited_format)
        return;
    const struct syntax *syntax = &reader->tokenizer.syntax;
    json_add_text(object, "delimiter", (const char[]){syntax->delimiter, '\0'});
    json_add_text(object, "quote", (const char[]){syntax->quote, '\0'});
    json_add_bool(object, "backslash_escapes", syntax->backslash_escapes);
    json_add_bool(object, "header", reader->has_header);
    json_add_number(object, "skip_lines", (double)reader->skipped_lines);
}

adanet_status reader_add_column(struct reader *reader, struct span name, adanet_error *err)
{
    struct tally *names = &reader->names;
    if (names->count == MAX_COLUMNS)
        return fail(err, ADANET_ERR_DATA, "%s has over %d columns, which is the limit",
                    reader->input.name, MAX_COLUMNS);
    if (!RESERVE(reader->declared, reader->declared_capacity, names->count + 1))
        return fail_memory(err);
    const char *made = name.size ? "" : arena_printf(&reader->arena, "unnamed_%zu", names->count);
    while (made) {
        struct span candidate = *made ? span_of(made) : name;
        int twin = tally_find_text(names, candidate);
        if (twin < 0)
            return tally_add_text(names, candidate) ? ADANET_OK : fail_memory(err);
        struct tally_entry *entry = &names->entries[twin];
        made = arena_printf(&reader->arena, "%s.%u", entry->text, ++entry->count);
    }
    return fail_memory(err);
}

adanet_status reader_number_columns(struct reader *reader, size_t count, adanet_error *err)
{
    char name[NUMBER_TEXT_SIZE];
    for (size_t i = 0; i < count; i++) {
        (void)snprintf(name, sizeof name, "%zu", i);
        TRY(reader_add_column(reader, span_of(name), err));
    }
    return ADANET_OK;
}

bool reader_takes_sparse(const struct reader *reader, const char *name, bool suits)
{
    const struct expectations *expected = reader->expected;
    if (expected->sparse)
        return tally_find_text(expected->sparse, span_trimmed(name)) >= 0;
    enum answer given = expected->options->sparse;
    return given == ANSWER_AUTO ? suits : given == ANSWER_YES;
}

adanet_status reader_add_sparse_column(struct reader *reader, const char *name, adanet_error *err)
{
    TRY(reader_add_column(reader, span_trimmed(name), err));
    reader->declared[reader->names.count - 1].type = DECLARED_SPARSE;
    return ADANET_OK;
}

void reader_add_pair(struct buffer *cell, const char *name, const char *value)
{
    buffer_add_text(cell, " ");
    for (; *name; name++)
        buffer_add(cell, strchr(": \t\r\n", *name) ? "_" : name, 1);
    if (value) {
        buffer_add_text(cell, ":");
        buffer_add_text(cell, value);
    }
}

int reader_by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

adanet_value *reader_add_row(struct reader *reader, adanet_value filler)
{
    struct block *block = &reader->block;
    size_t width = reader->names.count;
    if (!RESERVE(block->cells, block->cell_capacity, (block->rows + 1) * width) ||
        !RESERVE(block->lines, block->line_capacity, block->rows + 1))
        return NULL;
    adanet_value *row = block->cells + block->rows * width;
    for (size_t i = 0; i < width; i++)
        row[i] = filler;
    block->lines[block->rows++] = reader->line;
    return row;
}

bool reader_hold_image(struct reader *reader, struct image_data image, adanet_value *cell)
{
    struct block *block = &reader->block;
    if (!RESERVE(block->images, block->image_capacity, block->image_count + 1))
        return false;
    cell->number = (double)block->image_count;
    block->images[block->image_count++] = image;
    return true;
}

bool reader_block_is_full(const struct reader *reader)
{
    size_t rows = reader->block.rows;
    size_t most_cells = rows < reader->wanted_rows ? WANTED_MAX_CELLS : BLOCK_CELLS;
    return (rows >= BLOCK_MIN_ROWS && rows * reader->names.count >= most_cells) ||
           (rows > 0 && reader->block.bytes >= BLOCK_MAX_BYTES);
}

adanet_status reader_widen(struct reader *reader, adanet_error *err)
{
    if (reader->stream.size >= MAX_RECORD_BYTES)
        return reader_fail(reader, err,
                           "the row is over %d MiB long, which is the limit; is a quote left open?",
                           MAX_RECORD_MIB);
    return stream_fill(&reader->stream, MIN(2 * reader->stream.size + 1, MAX_RECORD_BYTES), err);
}

adanet_status reader_take_line(struct reader *reader, struct span *line, adanet_error *err)
{
    struct stream *stream = &reader->stream;
    size_t size = strcspn(stream->data, "\r\n");
    while (size + 1 >= stream->size && !stream->ended) {
        TRY(reader_widen(reader, err));
        size = strcspn(stream->data, "\r\n");
    }
    const char *end = stream->data + size;
    if (size < stream->size && *end == '\0')
        return reader_fail_token(reader, TOKEN_BINARY, err);
    *line = (struct span){stream->size > 0 ? stream->data : NULL, size};
    reader->block.bytes += size;
    stream_consume(stream, size + (*end != '\0') + (end[0] == '\r' && end[1] == '\n'));
    return ADANET_OK;
}
