/* Columns that can teach nothing: empty, constant, row counters and identifiers. */
#include <string.h>

#include "adanet/data/fit/schema.h"

enum {
    LEAST_ROWS = 20, /* in fewer, any column may happen to count or to be all different */
    LEAST_ROWS_IF_NAMED = 8,
    TOLD_ONE_BY_ONE = 8,
};

static bool is_unnamed(const char *name)
{
    struct span span = span_of(name);
    return span_equals(span, "unnamed_0") || span_take(&span, "unnamed: 0");
}

static bool is_named_like_an_index(const char *name)
{
    static const char *const names[] = {"id", "index", "idx", "row",       "rowid", "rownames",
                                        "#",  "no",    "no.", "row.names", NULL};
    struct span span = span_of(name);
    if (span_is_one_of(span, names) || is_unnamed(name))
        return true;
    if (span.size < 3)
        return false;
    const char *end = name + span.size - 2;
    bool new_word = strchr("_ .-", end[-1]) || (end[0] == 'I' && end[-1] >= 'a');
    return new_word && lower_case(end[0]) == 'i' && lower_case(end[1]) == 'd';
}

static bool is_counter(const struct survey *survey, const struct column *column)
{
    const struct summary *summary = column->found.parts;
    if (column->type != COLUMN_NUMERIC || summary->has_fractions || column_missing(column) > 0)
        return false;
    /* Each file may start again. */
    bool counts = column->found.steps + survey->source.reader_count >= survey->rows &&
                  2 * column->found.steps > survey->rows;
    /* Joined data frames restart their index any number of times. */
    counts |= is_unnamed(column->name) && 2 * column->found.steps > survey->rows;
    if (is_named_like_an_index(column->name))
        return survey->rows >= LEAST_ROWS_IF_NAMED && (counts || !summary->has_repeats);
    return survey->rows >= LEAST_ROWS && counts && summary->least >= 0 && summary->least <= 1;
}

/* Of the rows that have a target: the cells with a value, and how many values there are. */
struct usage {
    size_t cells, values;
};

static struct usage usage_of(const struct column *column)
{
    const struct findings *found = &column->found;
    if (found->parts)
        return (struct usage){found->parts->count, found->parts->share_count};
    struct usage usage = {0};
    for (size_t i = 0; i < found->texts.count; i++) {
        const struct tally_entry *entry = &found->texts.entries[i];
        if (entry->reading.kind != CELL_MISSING) {
            usage.cells += entry->count;
            usage.values += entry->count > 0;
        }
    }
    return usage;
}

static void explain_uniqueness(struct column *column)
{
    const size_t *kinds = column->found.evidence.kinds;
    if (kinds[CELL_WORD] > 0 && kinds[CELL_NUMBER] > kinds[CELL_WORD])
        column_explain(column,
                       "numbers among many words, such as '%s'; --numeric keeps the numbers",
                       column->found.examples[CELL_WORD]->text);
    else
        column_explain(column,
                       "text that is different in nearly every row; --categorical keeps it");
}

static bool is_useless(const struct survey *survey, struct column *column)
{
    struct usage usage = usage_of(column);
    bool all_rows = usage.cells + column->found.infinities == survey->labelled_rows;
    if (usage.cells == 0)
        column_explain(column, column_strays(column) ? "no numbers" : "empty");
    else if (usage.values == 1 && all_rows)
        column_explain(column, "constant");
    else if (column->type == COLUMN_CATEGORICAL && !column->type_given &&
             (column->found.gave_up_on_texts ||
              (usage.cells >= LEAST_ROWS && usage.values * 20 >= usage.cells * 19)))
        explain_uniqueness(column);
    else
        return false;
    return true;
}

static void drop(const struct survey *survey, struct column *column, size_t *dropped)
{
    column->role = ROLE_NONE;
    if (++*dropped <= TOLD_ONE_BY_ONE)
        observer_tell(survey->observer, ADANET_NOTE, "column '%s' is ignored: %s", SHOWN(column),
                      column->reason);
}

void schema_drop_useless(struct survey *survey)
{
    size_t dropped = 0;
    bool has_other_inputs = false;
    if (survey->labelled_rows == 0)
        return;
    for (int c = 0; c < survey->column_count; c++) {
        struct column *column = &survey->columns[c];
        if (column->role == ROLE_INPUT && is_useless(survey, column))
            drop(survey, column, &dropped);
        has_other_inputs |= column->role == ROLE_INPUT && !is_counter(survey, column);
    }
    /* A counter that is the only input is the x of a series. */
    for (int c = 0; c < survey->column_count && has_other_inputs; c++) {
        struct column *column = &survey->columns[c];
        if (column->role == ROLE_INPUT && !column->type_given && is_counter(survey, column)) {
            column_explain(column, "a row counter or identifier; --numeric keeps it");
            drop(survey, column, &dropped);
        }
    }
    if (dropped > TOLD_ONE_BY_ONE)
        observer_tell(survey->observer, ADANET_NOTE,
                      "%zu more columns are ignored; `adanet inspect` lists them",
                      dropped - TOLD_ONE_BY_ONE);
}
