#include "adanet/data/read/source.h"

#include <stdio.h>
#include <stdlib.h>

static bool expect(struct source *source, const char *const *names, int count)
{
    for (int i = 0; i < count; i++)
        if (names[i] && !tally_add_text(&source->expected_names, span_trimmed(names[i])))
            return false;
    return true;
}

static bool expect_options(struct source *source, const struct data_options *options)
{
    const char *const singles[] = {options->image, options->weight, options->group, options->time};
    const struct text_list lists[] = {options->target, options->ignore, options->categorical,
                                      options->numeric, options->text};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (!expect(source, lists[i].items, lists[i].count))
            return false;
    return expect(source, singles, COUNT_OF(singles));
}

static bool add_names(struct tally *names, const struct tally *more)
{
    for (size_t i = 0; i < more->count; i++)
        if (!tally_add_text(names, span_of(more->entries[i].text)))
            return false;
    return true;
}

/* Split files often have the header in the first part alone. */
static bool goes_by_position(const struct source *source, const struct reader *reader)
{
    return !reader->has_header && !reader->format->unmentioned &&
           reader->names.count == source->names.count;
}

static adanet_status check_columns(const struct source *source, const struct reader *reader,
                                   adanet_error *err)
{
    if (reader->format->unmentioned || goes_by_position(source, reader))
        return ADANET_OK;
    if (!reader->has_header)
        return fail(err, ADANET_ERR_DATA,
                    "%s has %zu columns, but the other files have %zu; the files of one table need "
                    "the same columns",
                    reader->input.name, reader->names.count, source->names.count);
    for (size_t i = 0; i < source->names.count; i++) {
        struct span name = span_of(source->names.entries[i].text);
        if (tally_find_text(&reader->names, name) < 0)
            return fail(err, ADANET_ERR_DATA,
                        "%s has no column '%s', which another file has; the files of one table "
                        "need the same columns",
                        reader->input.name, EXCERPT(name.text));
    }
    return ADANET_OK;
}

static adanet_status open_reader(struct source *source, struct reader *reader, adanet_error *err)
{
    TRY(input_keep(&reader->input, err));
    TRY(reader_open(reader, err));
    if (reader->names.count == 0) {
        reader_close(reader);
        source->reader_count--;
        return ADANET_OK;
    }
    /* A later file has a header only if it names a column of those before. */
    source->expected.no_header = true;
    source->expected.sparse = &source->sparse_names;
    for (size_t i = 0; i < reader->names.count; i++)
        if (reader->declared[i].type == DECLARED_SPARSE &&
            !tally_add_text(&source->sparse_names, span_of(reader->names.entries[i].text)))
            return fail_memory(err);
    return add_names(&source->expected_names, &reader->names) ? ADANET_OK : fail_memory(err);
}

static adanet_status join_columns(struct source *source, struct reader *reader, adanet_error *err)
{
    if (reader->format == &tfrecord_format)
        TRY(tfrecord_name_columns(reader, err));
    bool has_names = reader == source->readers || reader->has_header || reader->format->unmentioned;
    return !has_names || add_names(&source->names, &reader->names) ? ADANET_OK : fail_memory(err);
}

adanet_status source_open(struct source *source, const adanet_table *table,
                          const struct data_options *options, const adanet_observer *observer,
                          adanet_error *err)
{
    *source =
        (struct source){.readers = NEW(struct reader, (size_t)table->names.count),
                        .expected = {options, &source->expected_names, .image = options->image,
                                     .raw_image = options->image_shape}};
    if (!source->readers || !expect_options(source, options))
        return fail_memory(err);
    for (int i = 0; i < table->names.count; i++) {
        struct reader *reader = &source->readers[source->reader_count++];
        reader_init(reader, table, i, &source->expected, observer);
        TRY(open_reader(source, reader, err));
    }
    if (source->reader_count == 0)
        return fail(err, ADANET_ERR_DATA, "%s is empty, as are the other files",
                    table->names.items[0]);
    for (size_t i = 0; i < source->reader_count; i++)
        TRY(join_columns(source, &source->readers[i], err));
    for (size_t i = 0; i < source->reader_count; i++)
        TRY(check_columns(source, &source->readers[i], err));
    (void)snprintf(source->name, sizeof source->name, "%.280s%s", source->readers->input.name,
                   source->reader_count > 1 ? " (with the other files)" : "");
    source->positions = NEW(int, source->names.count);
    return source->positions ? ADANET_OK : fail_memory(err);
}

static void turn_to(struct source *source, struct reader *reader)
{
    source->reader = reader < source->readers + source->reader_count ? reader : NULL;
    for (size_t i = 0; source->reader && i < source->names.count; i++)
        source->positions[i] =
            goes_by_position(source, reader)
                ? (int)i
                : tally_find_text(&reader->names, span_of(source->names.entries[i].text));
}

adanet_status source_next(struct source *source, adanet_error *err)
{
    if (!source->reader)
        turn_to(source, source->readers);
    for (; source->reader; turn_to(source, source->reader + 1)) {
        TRY(reader_next(source->reader, err));
        if (source->reader->block.rows > 0)
            break;
    }
    return ADANET_OK;
}

void source_rewind(struct source *source)
{
    if (source->reader)
        reader_stop(source->reader);
    source->reader = NULL;
}

void source_close(struct source *source)
{
    for (size_t i = 0; i < source->reader_count; i++)
        reader_close(&source->readers[i]);
    free(source->readers);
    free(source->positions);
    tally_free(&source->expected_names);
    tally_free(&source->sparse_names);
    tally_free(&source->names);
    *source = (struct source){0};
}
