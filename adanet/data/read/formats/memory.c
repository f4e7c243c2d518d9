/* A table that the caller built column by column. */
#include "adanet/data/read/arrow/batches.h"
#include "adanet/data/read/reader.h"

static enum declared_type declared_by(const struct arrow_type *type)
{
    if (type->dictionary)
        return DECLARED_DICTIONARY;
    switch (type->kind) {
    case ARROW_SIGNED:
    case ARROW_UNSIGNED:
        return DECLARED_WHOLE;
    case ARROW_DECIMAL:
        return type->scale == 0 ? DECLARED_WHOLE : DECLARED_NUMBER;
    case ARROW_FLOAT:
    case ARROW_DURATION:
        return DECLARED_NUMBER;
    case ARROW_DAYS:
    case ARROW_TIMESTAMP:
    case ARROW_TIME:
        return DECLARED_DATE;
    default:
        return DECLARED_TEXT;
    }
}

static adanet_status learn(struct reader *reader, adanet_error *err)
{
    reader->has_header = true;
    for (size_t i = 0; i < reader->table->column_count; i++) {
        const struct memory_column *column = &reader->table->columns[i];
        TRY(reader_add_column(reader, span_trimmed(column->name), err));
        if (column->is_sparse)
            reader->declared[i].type = DECLARED_SPARSE;
        if (column->images)
            reader->declared[i].type = DECLARED_IMAGE;
        if (column->arrow)
            reader->declared[i].type =
                declared_by(&column->arrow->columns[column->arrow_column].type);
    }
    return ADANET_OK;
}

static adanet_status read_column(const struct memory_column *column, struct cell_range range,
                                 adanet_error *err)
{
    if (column->arrow)
        return arrow_batches_read(column->arrow, column->arrow_column, range, err);
    for (size_t i = 0; i < range.count; i++) {
        adanet_value *cell = &range.cells[i * range.stride];
        if (column->texts)
            cell->text = column->texts[range.first_row + i];
        else
            cell->number = column->numbers[range.first_row + i];
    }
    return ADANET_OK;
}

static adanet_status hold_images(struct reader *reader, struct image_data image,
                                 struct cell_range range, adanet_error *err)
{
    image.bytes.text += range.first_row * image.bytes.size;
    for (size_t i = 0; i < range.count; i++, image.bytes.text += image.bytes.size)
        if (!reader_hold_image(reader, image, &range.cells[i * range.stride]))
            return fail_memory(err);
    return ADANET_OK;
}

static adanet_status read_rows(struct reader *reader, adanet_error *err)
{
    const adanet_table *table = reader->table;
    struct block *block = &reader->block;
    size_t first_row = reader->line - 1;
    for (; reader->line <= table->rows && !reader_block_is_full(reader); reader->line++)
        if (!reader_add_row(reader, (adanet_value){NULL, NAN}))
            return fail_memory(err);
    for (size_t i = 0; i < table->column_count && block->rows > 0; i++) {
        struct cell_range range = {first_row, block->rows, block->cells + i, table->column_count,
                                   &block->texts};
        const struct memory_column *column = &table->columns[i];
        TRY(column->images ? hold_images(reader, *column->images, range, err)
                           : read_column(column, range, err));
    }
    return ADANET_OK;
}

const struct format memory_format = {"memory", "row", NULL, learn, read_rows};
