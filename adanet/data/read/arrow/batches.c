#include "adanet/data/read/arrow/batches.h"

#include <stdlib.h>
#include <string.h>

#include "adanet/base/text.h"
#include "adanet/data/limits.h"
#include "adanet/data/read/arrow/cell.h"

/* ---- The schema ---- */

static adanet_status read_shape(const struct ArrowSchema *schema, struct arrow_batches *batches,
                                adanet_error *err)
{
    if (!schema->release || !schema->format)
        return fail_malformed(err, "the schema has no format, or was released");
    int64_t columns = 1, children = 0;
    if (strcmp(schema->format, "+s") == 0) {
        batches->shape = SHAPE_STRUCT;
        columns = children = schema->n_children;
    } else if (strncmp(schema->format, "+w:", 3) == 0) {
        batches->shape = SHAPE_MATRIX;
        columns = strtoll(schema->format + 3, NULL, 10);
        children = 1;
    }
    if (columns < 0 || columns > MAX_COLUMNS)
        return fail(err, ADANET_ERR_DATA, "the table has %lld columns, and the limit is %d",
                    (long long)columns, MAX_COLUMNS);
    for (int64_t i = 0; i < children; i++)
        if (schema->n_children != children || !schema->children || !schema->children[i])
            return fail_malformed(err, "the schema lacks a child");
    batches->column_count = (size_t)columns;
    return ADANET_OK;
}

static size_t child_of(const struct arrow_batches *batches, size_t column)
{
    return batches->shape == SHAPE_STRUCT ? column : 0;
}

static adanet_status in_column(const struct arrow_column *column, adanet_status status,
                               adanet_error *err)
{
    if (status == ADANET_ERR_DATA)
        error_prefix(err, "column '%.100s'", column->name);
    return status;
}

static adanet_status read_column(const struct ArrowSchema *field, const char *name,
                                 struct arena *arena, struct arrow_column *out, adanet_error *err)
{
    if (name && !is_utf8(name))
        return fail(err, ADANET_ERR_DATA, "a column's name is not UTF-8");
    out->name = arena_text(arena, name ? name : "");
    if (!out->name)
        return fail_memory(err);
    return in_column(out, arrow_type_read(field, arena, &out->type, err), err);
}

adanet_status arrow_batches_new(const struct ArrowSchema *schema, const char *const *names,
                                size_t name_count, struct arrow_batches **out, adanet_error *err)
{
    struct arrow_batches *batches = *out = NEW(struct arrow_batches, 1);
    if (!batches)
        return fail_memory(err);
    TRY(read_shape(schema, batches, err));
    size_t count = batches->column_count;
    if (names ? name_count != count : batches->shape == SHAPE_MATRIX)
        return fail(err, ADANET_ERR_USAGE, "the Arrow data needs a name for each of %zu columns",
                    count);
    batches->columns = ARENA_NEW(&batches->arena, struct arrow_column, count);
    if (!batches->columns)
        return fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        const struct ArrowSchema *field =
            batches->shape == SHAPE_COLUMN ? schema : schema->children[child_of(batches, i)];
        TRY(read_column(field, names ? names[i] : field->name, &batches->arena,
                        &batches->columns[i], err));
    }
    return ADANET_OK;
}

/* ---- The arrays ---- */

static const struct ArrowArray *values_of(const struct arrow_batches *batches,
                                          const struct ArrowArray *array, size_t column)
{
    return batches->shape == SHAPE_COLUMN ? array : array->children[child_of(batches, column)];
}

/* Of a row of one array, among values_of() that column. */
static int64_t position_of(const struct arrow_batches *batches, const struct ArrowArray *array,
                           int64_t row, size_t column)
{
    if (batches->shape == SHAPE_MATRIX)
        return (array->offset + row) * (int64_t)batches->column_count + (int64_t)column;
    return batches->shape == SHAPE_STRUCT ? array->offset + row : row;
}

static adanet_status check_batch(const struct arrow_batches *batches,
                                 const struct ArrowArray *array, adanet_error *err)
{
    int64_t children = batches->shape == SHAPE_STRUCT ? (int64_t)batches->column_count : 1;
    int64_t least_length = 0;
    if (batches->shape != SHAPE_COLUMN) {
        TRY(arrow_check_parent(array, children, err));
        least_length = position_of(batches, array, array->length, 0);
    }
    for (size_t i = 0; i < batches->column_count; i++) {
        const struct arrow_column *column = &batches->columns[i];
        const struct ArrowArray *values = values_of(batches, array, i);
        TRY(in_column(column, arrow_check_array(values, &column->type, least_length, err), err));
    }
    return ADANET_OK;
}

adanet_status arrow_batches_add(struct arrow_batches *batches, struct ArrowArray *array,
                                adanet_error *err)
{
    adanet_status status = check_batch(batches, array, err);
    if (status == ADANET_OK && !RESERVE(batches->items, batches->capacity, batches->count + 1))
        status = fail_memory(err);
    if (status == ADANET_OK) {
        batches->items[batches->count++] = (struct arrow_batch){*array, batches->rows};
        batches->rows += (size_t)array->length;
        array->release = NULL;
    }
    if (array->release)
        array->release(array);
    return status;
}

static adanet_status fail_stream(struct ArrowArrayStream *stream, int code, adanet_error *err)
{
    const char *why = stream->get_last_error ? stream->get_last_error(stream) : NULL;
    return fail(err, ADANET_ERR_IO, "the Arrow stream failed: %s", why ? why : strerror(code));
}

adanet_status arrow_batches_drain(struct ArrowArrayStream *stream, const char *const *names,
                                  size_t name_count, struct arrow_batches **out, adanet_error *err)
{
    *out = NULL;
    if (!stream->release || !stream->get_schema || !stream->get_next)
        return fail_malformed(err, "the stream lacks a function, or was released");
    struct ArrowSchema schema = {0};
    int code = stream->get_schema(stream, &schema);
    if (code != 0)
        return fail_stream(stream, code, err);
    adanet_status status = arrow_batches_new(&schema, names, name_count, out, err);
    if (schema.release)
        schema.release(&schema);
    TRY(status);
    for (;;) {
        struct ArrowArray array = {0};
        code = stream->get_next(stream, &array);
        if (code != 0)
            return fail_stream(stream, code, err);
        if (!array.release)
            return ADANET_OK;
        TRY(arrow_batches_add(*out, &array, err));
    }
}

void arrow_batches_free(struct arrow_batches *batches)
{
    for (struct arrow_batches *next; batches; batches = next) {
        next = batches->next;
        for (size_t i = 0; i < batches->count; i++)
            batches->items[i].array.release(&batches->items[i].array);
        free(batches->items);
        arena_free(&batches->arena);
        free(batches);
    }
}

/* ---- The cells ---- */

static const struct arrow_batch *batch_of(const struct arrow_batches *batches, size_t row)
{
    size_t low = 0, high = batches->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (batches->items[middle].first_row <= row)
            low = middle;
        else
            high = middle;
    }
    return &batches->items[low];
}

adanet_status arrow_batches_read(const struct arrow_batches *batches, size_t column,
                                 struct cell_range range, adanet_error *err)
{
    const struct arrow_column *own = &batches->columns[column];
    for (size_t done = 0; done < range.count;) {
        const struct arrow_batch *batch = batch_of(batches, range.first_row + done);
        const struct ArrowArray *array = &batch->array, *values = values_of(batches, array, column);
        int64_t row = (int64_t)(range.first_row + done - batch->first_row);
        for (; row < array->length && done < range.count; row++, done++) {
            if (values != array && arrow_is_null(array, row))
                continue;
            adanet_status status =
                arrow_cell(values, &own->type, position_of(batches, array, row, column),
                           range.texts, range.cells + done * range.stride, err);
            if (status == ADANET_ERR_DATA)
                error_prefix(err, "row %zu, column '%.100s'", range.first_row + done + 1,
                             own->name);
            TRY(status);
        }
    }
    return ADANET_OK;
}
