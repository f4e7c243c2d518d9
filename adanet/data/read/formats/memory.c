/* A table that the caller built column by column. */
#include "adanet/data/read/reader.h"

static adanet_status learn(struct reader *reader, adanet_error *err)
{
    reader->has_header = true;
    for (size_t i = 0; i < reader->table->column_count; i++)
        TRY(reader_add_column(reader, span_trimmed(reader->table->columns[i].name), err));
    return ADANET_OK;
}

static adanet_status read_rows(struct reader *reader, adanet_error *err)
{
    const adanet_table *table = reader->table;
    for (; reader->line <= table->rows && !reader_block_is_full(reader); reader->line++) {
        adanet_value *row = reader_add_row(reader, (adanet_value){NULL, NAN});
        if (!row)
            return fail_memory(err);
        for (size_t i = 0; i < table->column_count; i++) {
            if (table->columns[i].texts)
                row[i].text = table->columns[i].texts[reader->line - 1];
            else
                row[i].number = table->columns[i].numbers[reader->line - 1];
        }
    }
    return ADANET_OK;
}

const struct format memory_format = {"memory", "row", NULL, learn, read_rows};
