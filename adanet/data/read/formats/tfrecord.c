/* TFRecord files of tf.train.Example. A key is a column, or "key.0", "key.1"... for a list.
 * Identifiers or words in lists of varying length are one sparse column, and so are very many
 * floats. */
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "adanet/data/example.pb-c.h"
#include "adanet/data/limits.h"
#include "adanet/data/read/formats/tfrecord_frame.h"
#include "adanet/data/read/reader.h"

static const adanet_value MISSING = {NULL, NAN};

/* What a key's reading.form tells of its lists. */
enum { LIST_HAS_VALUES = 1, LIST_VARIES = 2, LIST_OF_FLOATS = 4 };

static void *allocate(void *arena, size_t size)
{
    return arena_new(arena, size, 1);
}

static void release(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

/* Decodes the next record into the block's arena. NULL is the end. */
static adanet_status take_example(struct reader *reader, Tfrecord__Example **example,
                                  adanet_error *err)
{
    struct stream *stream = &reader->stream;
    uint64_t size = 0;
    *example = NULL;
    TRY(stream_fill(stream, TFRECORD_HEADER_SIZE, err));
    if (stream->size == 0)
        return ADANET_OK;
    if (stream->size >= TFRECORD_HEADER_SIZE && !tfrecord_read_header(stream->data, &size))
        return reader_fail(reader, err, "the length's checksum is wrong, so the file is damaged");
    if (size > MAX_RECORD_BYTES)
        return reader_fail(reader, err, "over %d MiB long, which is the limit", MAX_RECORD_MIB);
    size_t framed = TFRECORD_HEADER_SIZE + size + TFRECORD_FOOTER_SIZE;
    TRY(stream_fill(stream, framed, err));
    if (stream->size < framed)
        return reader_fail(reader, err, "the file is cut short; write or copy it again");
    const uint8_t *record = (const uint8_t *)stream->data + TFRECORD_HEADER_SIZE;
    if (!tfrecord_is_intact(record, size))
        return reader_fail(reader, err, "the checksum is wrong, so the file is damaged");
    ProtobufCAllocator allocator = {allocate, release, &reader->block.texts};
    *example = tfrecord__example__unpack(&allocator, size, record);
    stream_consume(stream, framed);
    reader->block.bytes += framed;
    if (reader->block.texts.failed)
        return fail_memory(err);
    if (*example && (*example)->feature_lists.len > 0)
        return reader_fail(
            reader, err,
            "a tf.train.SequenceExample is not read; write each of its feature lists "
            "as one list of a tf.train.Example");
    return *example ? ADANET_OK : reader_fail(reader, err, "this is not a tf.train.Example");
}

static size_t count_entries(const Tfrecord__Example *example)
{
    return example->features ? example->features->n_feature : 0;
}

static size_t count_values(const Tfrecord__Feature *feature)
{
    if (!feature)
        return 0;
    if (feature->bytes_list)
        return feature->bytes_list->n_value;
    if (feature->float_list)
        return feature->float_list->n_value;
    return feature->int64_list ? feature->int64_list->n_value : 0;
}

/* Bytes as text, with anything that is not UTF-8, and zeros, written as \xNN. */
static const char *text_of(const uint8_t *bytes, size_t size, struct arena *arena)
{
    static const char hex[] = "0123456789abcdef";
    char *text = ARENA_NEW(arena, char, 4 * size + 1);
    char *out = text;
    for (size_t at = 0; text && at < size;) {
        int32_t character = 0;
        utf8proc_ssize_t length =
            utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(size - at), &character);
        if (character > 0)
            out = mempcpy(out, bytes + at, (size_t)length);
        else
            out = mempcpy(out, (const char[]){'\\', 'x', hex[bytes[at] >> 4], hex[bytes[at] & 15]},
                          4);
        at += character > 0 ? (size_t)length : 1;
    }
    return text;
}

static adanet_status note_keys(struct reader *reader, const Tfrecord__Example *example,
                               adanet_error *err)
{
    for (size_t i = 0; i < count_entries(example); i++) {
        const Tfrecord__Entry *entry = example->features->feature[i];
        struct tally_entry *key = tally_add_text(&reader->lists, span_of(entry->key));
        if (!key)
            return fail_memory(err);
        size_t count = count_values(entry->value);
        if (count > 0 && (key->reading.form & LIST_HAS_VALUES) && count != key->count)
            key->reading.form |= LIST_VARIES;
        if (count > 0)
            key->reading.form |= LIST_HAS_VALUES | (entry->value->float_list ? LIST_OF_FLOATS : 0);
        key->count = (uint32_t)MAX(key->count, MAX(count, 1));
        if (count > 0 && entry->value->bytes_list)
            key->reading.kind = CELL_WORD;
        if (reader->lists.count > MAX_COLUMNS)
            return reader_fail(reader, err, "over %d columns, which is the limit", MAX_COLUMNS);
    }
    return ADANET_OK;
}

/* A key is a list if it has several values here, or had them in another file. */
static bool is_list(const struct reader *reader, const struct tally_entry *key, const char *first)
{
    return key->count > 1 || (tally_find_text(reader->expected->names, span_trimmed(first)) >= 0 &&
                              tally_find_text(&reader->lists, span_of(first)) < 0);
}

static bool is_sparse(const struct reader *reader, const struct tally_entry *key, const char *name,
                      const char *first)
{
    bool suits = (key->reading.form & LIST_VARIES) &&
                 (!(key->reading.form & LIST_OF_FLOATS) || key->count > MOST_DENSE_COLUMNS) &&
                 tally_find_text(reader->expected->names, span_trimmed(first)) < 0;
    return (key->count > 1 || reader->expected->sparse) && reader_takes_sparse(reader, name, suits);
}

/* Columns go in the order of their keys' names, which no writer's whim can change. Each key's
 * reading.value becomes its first column; its reading.kind tells whether it holds bytes. */
adanet_status tfrecord_name_columns(struct reader *reader, adanet_error *err)
{
    struct tally *lists = &reader->lists;
    struct arena *arena = &reader->block.texts;
    const char **keys = ARENA_NEW(arena, const char *, lists->count);
    if (!keys)
        return fail_memory(err);
    tally_free(&reader->names);
    for (size_t i = 0; i < lists->count; i++)
        keys[i] = lists->entries[i].text;
    qsort((void *)keys, lists->count, sizeof *keys, reader_by_text);
    for (size_t i = 0; i < lists->count; i++) {
        struct tally_entry *key = &lists->entries[tally_find_text(lists, span_of(keys[i]))];
        const char *stem = text_of((const uint8_t *)key->text, strlen(key->text), arena);
        key->reading.value = (double)reader->names.count;
        const char *first = stem ? arena_printf(arena, "%s.0", stem) : NULL;
        if (!first)
            return fail_memory(err);
        if (is_sparse(reader, key, stem, first)) {
            TRY(reader_add_sparse_column(reader, stem, err));
            continue;
        }
        for (uint32_t item = 0; item < key->count; item++) {
            const char *name = arena_printf(arena, "%s.%u", stem, item);
            if (!name)
                return fail_memory(err);
            TRY(reader_add_column(reader, span_trimmed(is_list(reader, key, name) ? name : stem),
                                  err));
            const char *image = reader->expected->image;
            if (key->reading.kind == CELL_WORD)
                reader->declared[reader->names.count - 1].type =
                    image && strcmp(image, stem) == 0 ? DECLARED_IMAGE : DECLARED_TEXT;
        }
    }
    arena_free(arena);
    return ADANET_OK;
}

static adanet_status learn(struct reader *reader, adanet_error *err)
{
    reader->has_header = true;
    for (;; reader->line++) {
        Tfrecord__Example *example = NULL;
        TRY(take_example(reader, &example, err));
        if (!example)
            return tfrecord_name_columns(reader, err);
        TRY(note_keys(reader, example, err));
        arena_free(&reader->block.texts);
    }
}

static adanet_value value_of(const Tfrecord__Feature *feature, size_t item, struct arena *arena)
{
    if (feature->bytes_list) {
        ProtobufCBinaryData bytes = feature->bytes_list->value[item];
        return (adanet_value){text_of(bytes.data, bytes.len, arena), NAN};
    }
    if (!feature->float_list) {
        /* An identifier may have more digits than a double keeps. */
        long long whole = feature->int64_list->value[item];
        bool exact = fabs((double)whole) < 0x1p53;
        return (adanet_value){exact ? NULL : arena_printf(arena, "%lld", whole), (double)whole};
    }
    /* The float nearest 5.1 is read as 5.1, so that it matches the same table in CSV. */
    float value = feature->float_list->value[item];
    char text[NUMBER_TEXT_SIZE];
    struct number number;
    if (isfinite(value) && value != floorf(value) &&
        number_read(span_of(text_of_float(value, text)), '.', &number))
        return (adanet_value){NULL, number.value};
    return (adanet_value){NULL, value};
}

/* A float is the value at its position, and any other item is itself an index. */
static const char *vector_of(const Tfrecord__Feature *feature, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer vector = {0};
    for (size_t item = 0; item < count_values(feature) && !arena->failed; item++) {
        char position[NUMBER_TEXT_SIZE], scratch[NUMBER_TEXT_SIZE];
        adanet_value value = value_of(feature, item, arena);
        const char *text = value.text ? value.text : text_of_double(value.number, scratch);
        if (feature->bytes_list || !feature->float_list)
            reader_add_pair(&vector, text, NULL);
        else if (isfinite(value.number))
            reader_add_pair(&vector, text_of_double((double)item, position), text);
    }
    arena->failed |= vector.failed;
    return vector.size > 0 && !vector.failed ? arena_text(arena, vector.data) : "";
}

/* Bytes are the pixels themselves, a file's contents, or else its path. False means no memory. */
static bool take_image(struct reader *reader, const Tfrecord__Feature *feature, adanet_value *cell)
{
    if (!feature->bytes_list)
        return true;
    ProtobufCBinaryData value = feature->bytes_list->value[0];
    struct image_data image = {{(const char *)value.data, value.len}, .element = BYTE_ELEMENT};
    if (!is_image_file(image.bytes) && value.len == image_size(reader->expected->raw_image))
        image.shape = reader->expected->raw_image;
    if (value.len > 0 && (image.shape.channels > 0 || memchr(value.data, 0, value.len)))
        return reader_hold_image(reader, image, cell);
    *cell = value_of(feature, 0, &reader->block.texts);
    return true;
}

static adanet_status add_example(struct reader *reader, const Tfrecord__Example *example,
                                 adanet_error *err)
{
    adanet_value *row = reader_add_row(reader, MISSING);
    for (size_t i = 0; row && i < count_entries(example); i++) {
        const Tfrecord__Entry *entry = example->features->feature[i];
        int key = tally_find_text(&reader->lists, span_of(entry->key));
        size_t count = count_values(entry->value);
        if (key < 0 || count > reader->lists.entries[key].count)
            return reader_fail(reader, err, "the file changed while it was being read");
        size_t column = (size_t)reader->lists.entries[key].reading.value;
        if (reader->declared[column].type == DECLARED_SPARSE)
            row[column].text = vector_of(entry->value, &reader->block.texts);
        else if (reader->declared[column].type == DECLARED_IMAGE && count > 0)
            reader->block.texts.failed |= !take_image(reader, entry->value, &row[column]);
        else
            for (size_t item = 0; item < count; item++)
                row[column + item] = value_of(entry->value, item, &reader->block.texts);
    }
    return row && !reader->block.texts.failed ? ADANET_OK : fail_memory(err);
}

static adanet_status read_rows(struct reader *reader, adanet_error *err)
{
    for (; !reader_block_is_full(reader); reader->line++) {
        Tfrecord__Example *example = NULL;
        TRY(take_example(reader, &example, err));
        if (!example)
            break;
        TRY(add_example(reader, example, err));
    }
    return ADANET_OK;
}

const struct format tfrecord_format = {"tfrecord", "record", &MISSING, learn, read_rows};
