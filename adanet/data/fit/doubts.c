/* Warnings about what may have been read otherwise than the user meant. */
#include "adanet/data/fit/schema.h"

enum { TOLD_ONE_BY_ONE = 10 };

static void list_examples(const struct survey *survey, const struct column *column,
                          enum cell_kind kind, struct buffer *out)
{
    for (size_t i = 0; i < MIN(column->found.evidence.kinds[kind], EXAMPLE_COUNT); i++) {
        const struct example *example = &column->found.examples[kind][i];
        bool several = survey->source.reader_count > 1;
        buffer_printf(out, "%s'%s' on %s %zu%s%s", out->size ? ", " : "", example->text,
                      example->reader->format->unit, example->line, several ? " of " : "",
                      several ? example->reader->input.name : "");
    }
}

/* Lists the cells that do not fit, and tells whether there is a warning to give. */
static bool list_strays(const struct survey *survey, const struct column *column,
                        struct buffer *list)
{
    const size_t *kinds = column->found.evidence.kinds;
    if (column->type == COLUMN_CATEGORICAL &&
        (column->type_given || kinds[CELL_NUMBER] <= kinds[CELL_WORD] + kinds[CELL_DATE]))
        return false;
    list_examples(survey, column, CELL_WORD, list);
    list_examples(survey, column, column->type == COLUMN_DATETIME ? CELL_NUMBER : CELL_DATE, list);
    return list->size > 0 && !list->failed;
}

static void warn_of_strays(const struct survey *survey, const struct column *column,
                           const char *list)
{
    size_t strays = column_strays(column);
    if (column->type == COLUMN_CATEGORICAL)
        observer_tell(survey->observer, ADANET_WARNING,
                      "column '%s' is mostly numbers, but is read as categories because of %s; "
                      "--numeric reads such cells as missing",
                      SHOWN(column), list);
    else
        observer_tell(survey->observer, ADANET_WARNING,
                      "column '%s' has %zu cell%s that %s no %s and read as missing: %s; --missing "
                      "accepts a spelling, and --categorical keeps it as a level",
                      SHOWN(column), strays, strays == 1 ? "" : "s", strays == 1 ? "is" : "are",
                      column->type == COLUMN_NUMERIC ? "number" : "date", list);
}

static bool is_decimal_in_doubt(const struct survey *survey, const struct column *column,
                                const struct evidence *table)
{
    const size_t *own = column->found.evidence.forms;
    if (column->type != COLUMN_NUMERIC || column->conventions.decimal_given ||
        evidence_lone_marks(&column->found.evidence) == 0)
        return false;
    const size_t *forms = own[FORM_POINT] + own[FORM_COMMA] > 0 ? own : table->forms;
    char delimiter = survey->source.readers->tokenizer.syntax.delimiter;
    /* Between commas, another column's "1,5" may as well be a list. */
    if (forms != own && forms[FORM_COMMA] > 0 && delimiter == ',' && own[FORM_LONE_POINT] > 0)
        return true;
    if (forms[FORM_POINT] + forms[FORM_COMMA] > 0)
        return forms[FORM_POINT] > 0 && forms[FORM_COMMA] > 0;
    return own[FORM_LONE_COMMA] > 0 || delimiter == ';';
}

static bool is_order_in_doubt(const struct column *column, const struct evidence *table)
{
    const struct evidence *own = &column->found.evidence;
    enum date_order order = column->conventions.order;
    if (column->type != COLUMN_DATETIME || column->conventions.order_given || order > ORDER_DMY ||
        own->orders[order] == 0)
        return false;
    enum date_order other = order == ORDER_MDY ? ORDER_DMY : ORDER_MDY;
    if (own->orders[order] == own->orders[other])
        return table->orders[order] == table->orders[other];
    /* Some dates can only be read the other way. */
    return own->orders[order] < own->ordered_dates;
}

static void warn_of_conventions(const struct survey *survey, const struct column *column,
                                const struct evidence *table, bool *decimal_told)
{
    bool comma = column->conventions.decimal == ',';
    if (!*decimal_told && is_decimal_in_doubt(survey, column, table)) {
        *decimal_told = true;
        observer_tell(survey->observer, ADANET_WARNING,
                      "column '%s' does not settle the decimal mark; it is taken to be a %s, so "
                      "1%s234 is over a thousand; --decimal %s reads it the other way",
                      SHOWN(column), comma ? "comma" : "point", comma ? "." : ",",
                      comma ? "point" : "comma");
    }
    bool day_first = column->conventions.order == ORDER_DMY;
    if (is_order_in_doubt(column, table))
        observer_tell(
            survey->observer, ADANET_WARNING,
            "column '%s' does not settle whether the day or the month comes first; the %s "
            "is taken to, and --date-order %s reads it the other way",
            SHOWN(column), day_first ? "day" : "month", day_first ? "mdy" : "dmy");
}

static double sentinel_of(const struct column *column)
{
    bool is_read = column->role <= ROLE_TARGET && column->type == COLUMN_NUMERIC;
    return is_read ? summary_sentinel(column->found.parts) : NAN;
}

/* One sentinel often runs through many columns, and gets one warning. */
static bool warn_of_sentinels(const struct survey *survey)
{
    struct tally sentinels = {0};
    bool enough_memory = true;
    for (int c = 0; c < survey->column_count && enough_memory; c++) {
        double sentinel = sentinel_of(&survey->columns[c]);
        if (isnan(sentinel))
            continue;
        struct tally_entry *entry = tally_add_number(&sentinels, sentinel);
        enough_memory = entry != NULL;
        if (entry && entry->count++ == 0)
            observer_tell(survey->observer, ADANET_WARNING,
                          "%.0f stands far from the other values of column '%s'; if it means that "
                          "a value is missing, there or elsewhere, give --missing=%.0f",
                          sentinel, SHOWN(&survey->columns[c]), sentinel);
    }
    tally_free(&sentinels);
    return enough_memory;
}

bool schema_warn(const struct survey *survey)
{
    struct evidence table = {0};
    for (int c = 0; c < survey->column_count; c++)
        if (survey->columns[c].type != COLUMN_CATEGORICAL)
            evidence_merge(&table, &survey->columns[c].found.evidence);
    bool decimal_told = false;
    size_t stray_columns = 0;
    struct buffer list = {0};
    for (int c = 0; c < survey->column_count; c++) {
        const struct column *column = &survey->columns[c];
        if (column->role == ROLE_NONE)
            continue;
        list.size = 0;
        if (list_strays(survey, column, &list) && ++stray_columns <= TOLD_ONE_BY_ONE)
            warn_of_strays(survey, column, list.data);
        warn_of_conventions(survey, column, &table, &decimal_told);
    }
    if (stray_columns > TOLD_ONE_BY_ONE)
        observer_tell(survey->observer, ADANET_WARNING,
                      "%zu more columns mix words with numbers; `adanet inspect` shows them",
                      stray_columns - TOLD_ONE_BY_ONE);
    if (*survey->total_row)
        observer_tell(
            survey->observer, ADANET_WARNING,
            "%s looks like a row of totals, and is read like any other; if it is one, remove it",
            survey->total_row);
    size_t unlabelled = survey->rows - survey->labelled_rows;
    if (unlabelled > 0 && survey->labelled_rows > 0)
        observer_tell(survey->observer, ADANET_WARNING,
                      "%zu of %zu rows have no target, and are left out of training", unlabelled,
                      survey->rows);
    bool enough_memory = !list.failed;
    buffer_free(&list);
    return enough_memory && warn_of_sentinels(survey);
}
