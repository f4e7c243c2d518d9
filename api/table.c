#include "adanet/data/table.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/json/parse.h"
#include "adanet/base/system/locale.h"
#include "adanet/data/dataset.h"
#include "adanet/data/read/arrow/batches.h"
#include "api/arguments.h"

/* Makes a table whose files or other contents have these names. */
static adanet_status new_table(enum table_kind kind, const char *const *names, size_t count,
                               adanet_table **out, adanet_error *err)
{
    OWNED(adanet_table_free) adanet_table *table = NEW(adanet_table, 1);
    if (!table)
        return fail_memory(err);
    table->kind = kind;
    table->names = (struct text_list){ARENA_NEW(&table->arena, const char *, count), (int)count};
    for (size_t i = 0; i < count && table->names.items; i++)
        table->names.items[i] = arena_text(&table->arena, names[i]);
    if (table->arena.failed)
        return fail_memory(err);
    *out = TAKE(table);
    return ADANET_OK;
}

adanet_status adanet_table_from_files(const char *const *paths, size_t count, adanet_table **out,
                                      adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, true, out, err));
    if (!paths || count == 0 || count > INT_MAX)
        return fail(err, ADANET_ERR_USAGE, "a table needs at least one file");
    int standard_inputs = 0;
    for (size_t i = 0; i < count; i++) {
        if (!paths[i])
            return fail(err, ADANET_ERR_USAGE, "path %zu of the table is NULL", i);
        standard_inputs += strcmp(paths[i], "-") == 0;
    }
    if (standard_inputs > 1)
        return fail(err, ADANET_ERR_USAGE, "standard input (-) can be read only once");
    return new_table(TABLE_FILES, paths, count, out, err);
}

adanet_status adanet_table_from_bytes(const char *name, const void *bytes, size_t size,
                                      adanet_table **out, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, true, out, err));
    if (!bytes && size > 0)
        return fail(err, ADANET_ERR_USAGE, "the table's bytes are NULL");
    OWNED(adanet_table_free) adanet_table *table = NULL;
    TRY(new_table(TABLE_BYTES, (const char *[]){name ? name : "the table"}, 1, &table, err));
    table->bytes = (struct span){arena_copy(&table->arena, bytes, size, 1), size};
    if (!table->bytes.text)
        return fail_memory(err);
    *out = TAKE(table);
    return ADANET_OK;
}

adanet_status adanet_table_set_labels(adanet_table *table, const char *path, adanet_error *err)
{
    USE_C_LOCALE;
    if (!table || !path)
        return fail_null(err, __func__);
    if (table->names.count > 1)
        return fail(err, ADANET_ERR_USAGE, "a file of labels goes with one file of rows, not %d",
                    table->names.count);
    table->labels = arena_text(&table->arena, path);
    return table->labels ? ADANET_OK : fail_memory(err);
}

adanet_status adanet_table_new(size_t rows, adanet_table **out, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, true, out, err));
    TRY(new_table(TABLE_COLUMNS, (const char *[]){"the table"}, 1, out, err));
    (*out)->rows = rows;
    return ADANET_OK;
}

size_t adanet_table_row_count(const adanet_table *table)
{
    return table ? table->rows : 0;
}

static adanet_status check_open(const adanet_table *table, adanet_error *err)
{
    if (!table || table->kind != TABLE_COLUMNS)
        return fail(err, ADANET_ERR_USAGE, "columns can be added only after adanet_table_new()");
    return ADANET_OK;
}

static adanet_status add_column(adanet_table *table, struct memory_column column, adanet_error *err)
{
    struct span name = span_of(column.name);
    if (tally_find_text(&table->column_names, name) >= 0)
        return fail(err, ADANET_ERR_USAGE, "the table already has a column '%s'", column.name);
    const struct tally_entry *entry =
        RESERVE(table->columns, table->column_capacity, table->column_count + 1)
            ? tally_add_text(&table->column_names, name)
            : NULL;
    if (!entry)
        return fail_memory(err);
    column.name = entry->text;
    table->columns[table->column_count++] = column;
    return ADANET_OK;
}

static adanet_status begin_copy(adanet_table *table, const char *name, const void *values,
                                adanet_error *err)
{
    TRY(check_open(table, err));
    if (!name || (!values && table->rows > 0))
        return fail(err, ADANET_ERR_USAGE, "a column needs a name and values");
    table->arena.failed = false;
    return ADANET_OK;
}

adanet_status adanet_table_add_numbers(adanet_table *table, const char *name, const double *values,
                                       adanet_error *err)
{
    USE_C_LOCALE;
    TRY(begin_copy(table, name, values, err));
    const double *numbers = arena_copy(&table->arena, values, table->rows, sizeof *values);
    if (table->arena.failed)
        return fail_memory(err);
    return add_column(table, (struct memory_column){name, .numbers = numbers}, err);
}

adanet_status adanet_table_add_texts(adanet_table *table, const char *name,
                                     const char *const *values, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(begin_copy(table, name, (const void *)values, err));
    const char **texts = ARENA_NEW(&table->arena, const char *, table->rows);
    for (size_t row = 0; texts && row < table->rows; row++)
        texts[row] = values[row] ? arena_text(&table->arena, values[row]) : NULL;
    if (table->arena.failed)
        return fail_memory(err);
    return add_column(table, (struct memory_column){name, .texts = texts}, err);
}

adanet_status adanet_table_add_sparse(adanet_table *table, const char *name, const int64_t *starts,
                                      const int64_t *indices, const double *values,
                                      adanet_error *err)
{
    USE_C_LOCALE;
    TRY(begin_copy(table, name, starts, err));
    const char **texts = ARENA_NEW(&table->arena, const char *, table->rows);
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t row = 0; row < table->rows && !table->arena.failed; row++) {
        if (starts[row] < 0 || starts[row + 1] < starts[row] ||
            (starts[row + 1] > starts[row] && (!indices || !values)))
            return fail(err, ADANET_ERR_USAGE,
                        "column '%s' needs indices, values, and starts that never fall", name);
        text.size = 0;
        for (int64_t i = starts[row]; i < starts[row + 1]; i++)
            if (!isnan(values[i]))
                buffer_printf(&text, "%lld:%.9g ", (long long)indices[i], values[i]);
        table->arena.failed |= text.failed;
        texts[row] = text.size > 0 && !text.failed ? arena_text(&table->arena, text.data) : "";
    }
    if (table->arena.failed)
        return fail_memory(err);
    return add_column(table, (struct memory_column){name, .texts = texts, .is_sparse = true}, err);
}

adanet_status adanet_table_add_images(adanet_table *table, const char *name, const void *pixels,
                                      adanet_pixel_type type, const size_t sizes[3],
                                      adanet_error *err)
{
    USE_C_LOCALE;
    TRY(begin_copy(table, name, pixels, err));
    if (!sizes || (type != ADANET_PIXELS_UINT8 && type != ADANET_PIXELS_FLOAT))
        return fail(err, ADANET_ERR_USAGE, "images need their sizes and a type of pixel");
    const struct element floats = {'f', sizeof(float), __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__};
    struct image_data first;
    if (image_array_describe(type == ADANET_PIXELS_FLOAT ? floats : BYTE_ELEMENT, sizes, 3, &first,
                             err) != ADANET_OK) {
        error_prefix(err, "cannot use the images of column '%s'", name);
        return ADANET_ERR_USAGE;
    }
    size_t size = image_size(first.shape) * (size_t)first.element.size;
    first.bytes = (struct span){arena_copy(&table->arena, pixels, table->rows, size), size};
    const struct image_data *images = arena_copy(&table->arena, &first, 1, sizeof first);
    if (table->arena.failed)
        return fail_memory(err);
    return add_column(table, (struct memory_column){name, .images = images}, err);
}

static adanet_status add_arrow_columns(adanet_table *table, const struct arrow_batches *batches,
                                       adanet_error *err)
{
    if (batches->rows != table->rows && (table->rows > 0 || table->column_count > 0))
        return fail(err, ADANET_ERR_USAGE, "column '%s' has %zu rows, but the table has %zu",
                    batches->column_count > 0 ? batches->columns->name : "", batches->rows,
                    table->rows);
    for (size_t i = 0; i < batches->column_count; i++)
        TRY(add_column(
            table,
            (struct memory_column){batches->columns[i].name, .arrow = batches, .arrow_column = i},
            err));
    return ADANET_OK;
}

/* Takes over batches that were made with this status, and adds all their columns or none. */
static adanet_status add_batches(adanet_table *table, struct arrow_batches *batches,
                                 adanet_status status, adanet_error *err)
{
    size_t known = table->column_count;
    if (status == ADANET_OK)
        status = add_arrow_columns(table, batches, err);
    if (status != ADANET_OK) {
        tally_truncate(&table->column_names, table->column_count = known);
        arrow_batches_free(batches);
        return status;
    }
    table->rows = batches->rows;
    batches->next = table->arrow;
    table->arrow = batches;
    return ADANET_OK;
}

adanet_status adanet_table_add_arrow(adanet_table *table, const struct ArrowSchema *schema,
                                     struct ArrowArray *array, const char *const *names,
                                     size_t name_count, adanet_error *err)
{
    USE_C_LOCALE;
    struct arrow_batches *batches = NULL;
    adanet_status status = schema && array ? check_open(table, err) : fail_null(err, __func__);
    if (status == ADANET_OK) {
        status = arrow_batches_new(schema, names, name_count, &batches, err);
        if (status == ADANET_OK)
            status = arrow_batches_add(batches, array, err);
        status = add_batches(table, batches, status, err);
    }
    if (array && array->release)
        array->release(array);
    return status;
}

adanet_status adanet_table_add_arrow_stream(adanet_table *table, struct ArrowArrayStream *stream,
                                            const char *const *names, size_t name_count,
                                            adanet_error *err)
{
    USE_C_LOCALE;
    if (!stream)
        return fail_null(err, __func__);
    TRY(check_open(table, err));
    struct arrow_batches *batches = NULL;
    adanet_status status = arrow_batches_drain(stream, names, name_count, &batches, err);
    return add_batches(table, batches, status, err);
}

adanet_status adanet_table_inspect(const adanet_table *table, const char *options,
                                   const adanet_observer *observer, char **json, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, table, json, err));
    OWNED(cJSON_Delete) cJSON *parsed = NULL;
    cJSON *description = NULL;
    TRY(json_parse_options(options, "data", &parsed, err));
    const struct dataset_request request = {
        .table = table, .options = parsed, .observer = observer};
    TRY(dataset_inspect(&request, &description, err));
    return json_finish(description, json, err);
}

void adanet_table_free(adanet_table *table)
{
    if (!table)
        return;
    arrow_batches_free(table->arrow);
    free(table->columns);
    tally_free(&table->column_names);
    arena_free(&table->arena);
    free(table);
}
