/* An IDX or .npy file: a column "image" or, with fewer dimensions, columns "0", "1"... of numbers.
 * A second array may give it a column "label". */
#include "adanet/data/limits.h"
#include "adanet/data/read/formats/array_header.h"
#include "adanet/data/read/reader.h"

struct array {
    struct array_header header;
    struct image_data image; /* without its bytes; no shape for numbers */
    size_t row_size;         /* in numbers */
    const double *labels;
    bool has_whole_labels;
};

static adanet_status fail_cut_short(const char *name, adanet_error *err)
{
    return fail(err, ADANET_ERR_DATA, "%s is cut short; write or copy it again", name);
}

/* Reading to the end checks a gzip file's sum, too. */
static adanet_status check_end(struct stream *stream, const char *name, adanet_error *err)
{
    TRY(stream_fill(stream, 1, err));
    if (stream->size > 0)
        return fail(err, ADANET_ERR_DATA, "%s holds more than its header says", name);
    return ADANET_OK;
}

static adanet_status read_labels(struct reader *reader, const char *path, struct array *array,
                                 adanet_error *err)
{
    const adanet_table table = {.kind = TABLE_FILES, .names = {&path, 1}};
    SCOPED(input_close) struct input input = input_of(&table, 0, reader->input.observer);
    SCOPED(stream_close) struct stream stream = {0};
    struct array_header header;
    input.is_last_pass = true;
    TRY(stream_open(&stream, &input, NULL, err));
    TRY(array_header_read(&stream, input.name, &header, err));
    size_t count = header.sizes[0], size = header.length + count * (size_t)header.element.size;
    if (header.rank > 2 || (header.rank == 2 && header.sizes[1] != 1))
        return fail(err, ADANET_ERR_DATA, "%s must hold one label for each row, not an array",
                    input.name);
    if (count != array->header.sizes[0])
        return fail(err, ADANET_ERR_DATA, "%s has %zu labels, but %s has %zu rows", input.name,
                    count, reader->input.name, array->header.sizes[0]);
    while (stream.size < size && !stream.ended) /* the header alone must not claim memory */
        TRY(stream_fill(&stream, MIN(2 * stream.size + 1, size), err));
    if (stream.size < size)
        return fail_cut_short(input.name, err);
    double *labels = ARENA_NEW(&reader->arena, double, count);
    if (!labels)
        return fail_memory(err);
    for (size_t i = 0; i < count; i++)
        labels[i] = element_at(header.element, stream.data + header.length, i);
    array->labels = labels;
    array->has_whole_labels = header.element.kind != 'f';
    stream_consume(&stream, size);
    return check_end(&stream, input.name, err);
}

static adanet_status add_image_column(struct reader *reader, struct array *array, adanet_error *err)
{
    adanet_status status = image_array_describe(array->header.element, array->header.sizes + 1,
                                                array->header.rank - 1, &array->image, err);
    if (status != ADANET_OK) {
        error_prefix(err, "%s, image 1", reader->input.name);
        return status;
    }
    array->row_size = image_size(array->image.shape);
    TRY(reader_add_column(reader, span_of("image"), err));
    reader->declared->type = DECLARED_IMAGE;
    return ADANET_OK;
}

static adanet_status learn(struct reader *reader, adanet_error *err)
{
    const char *labels = reader->table->labels;
    struct array *array = reader->layout = ARENA_NEW(&reader->arena, struct array, 1);
    if (!array)
        return fail_memory(err);
    TRY(array_header_read(&reader->stream, reader->input.name, &array->header, err));
    reader->data_offset = array->header.length;
    reader->has_header = true;
    array->row_size = array->header.rank == 2 ? array->header.sizes[1] : 1;
    TRY(array->header.rank > 2 ? add_image_column(reader, array, err)
                               : reader_number_columns(reader, array->row_size, err));
    if (!labels || reader->names.count == 0)
        return ADANET_OK;
    TRY(read_labels(reader, labels, array, err));
    TRY(reader_add_column(reader, span_of("label"), err));
    reader->declared[reader->names.count - 1].type =
        array->has_whole_labels ? DECLARED_DICTIONARY : DECLARED_NOTHING;
    return ADANET_OK;
}

static bool add_row(struct reader *reader, const struct array *array, struct span bytes)
{
    adanet_value *row = reader_add_row(reader, (adanet_value){NULL, NAN});
    if (!row)
        return false;
    if (array->labels) {
        double label = array->labels[reader->line - 1];
        const char *text =
            array->has_whole_labels ? arena_printf(&reader->block.texts, "%.0f", label) : NULL;
        row[reader->names.count - 1] = (adanet_value){text, label};
    }
    if (array->image.shape.channels == 0) {
        for (size_t i = 0; i < array->row_size; i++)
            row[i].number = element_at(array->header.element, bytes.text, i);
        return !reader->block.texts.failed;
    }
    struct image_data image = array->image;
    image.bytes =
        (struct span){arena_copy(&reader->block.texts, bytes.text, bytes.size, 1), bytes.size};
    return !reader->block.texts.failed && reader_hold_image(reader, image, row);
}

static adanet_status read_rows(struct reader *reader, adanet_error *err)
{
    const struct array *array = reader->layout;
    struct stream *stream = &reader->stream;
    size_t size = array->row_size * (size_t)array->header.element.size;
    if (size > MAX_RECORD_BYTES)
        return reader_fail(reader, err, "over %d MiB long, which is the limit", MAX_RECORD_MIB);
    for (; !reader_block_is_full(reader); reader->line++) {
        if (reader->line > array->header.sizes[0])
            return check_end(stream, reader->input.name, err);
        TRY(stream_fill(stream, size, err));
        if (stream->size < size)
            return fail_cut_short(reader->input.name, err);
        if (!add_row(reader, array, (struct span){stream->data, size}))
            return fail_memory(err);
        stream_consume(stream, size);
        reader->block.bytes += size;
    }
    return ADANET_OK;
}

const struct format array_format = {"array", "row", NULL, learn, read_rows};
