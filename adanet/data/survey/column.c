#include "adanet/data/survey/column.h"

#include <stdio.h>

void column_explain(struct column *column, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    (void)vsnprintf(column->reason, sizeof column->reason, format, args);
    va_end(args);
}

bool column_is_named(const struct column *column, const char *const *words)
{
    return span_has_word(span_of(column->name), words);
}

enum column_type column_final_type(const struct column *column)
{
    if (column->role == ROLE_NONE)
        return COLUMN_IGNORED;
    if (!column_is_only_bag(column))
        return column->type;
    return column->is_sparse ? COLUMN_SPARSE : COLUMN_TEXT;
}

size_t column_strays(const struct column *column)
{
    const size_t *kinds = column->found.evidence.kinds;
    if (column->type == COLUMN_CATEGORICAL)
        return 0;
    return kinds[CELL_WORD] + kinds[column->type == COLUMN_NUMERIC ? CELL_DATE : CELL_NUMBER];
}

size_t column_missing(const struct column *column)
{
    const size_t *kinds = column->found.evidence.kinds;
    bool is_na_a_level = column->type == COLUMN_CATEGORICAL && !column->is_logical;
    return kinds[CELL_MISSING] + (is_na_a_level ? 0 : kinds[CELL_NA]) + column_strays(column);
}

const char *example_words(const struct example *example, char out[EXAMPLE_SIZE])
{
    bool several = example->reader->input.file_count > 1;
    (void)snprintf(out, EXAMPLE_SIZE, "'%s' on %s %zu%s%s", example->text,
                   example->reader->format->unit, example->line, several ? " of " : "",
                   several ? example->reader->input.name : "");
    return out;
}
