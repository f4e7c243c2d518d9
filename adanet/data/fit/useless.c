#include "adanet/data/fit/useless.h"

#include <string.h>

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

/* Numbers that are handed out stop abruptly or have one length, while amounts thin out. */
static bool are_handed_out(const struct summary *values)
{
    size_t quarter = values->share_total / 4;
    double lower = summary_at(values, quarter), upper = summary_at(values, 3 * quarter);
    return values->least >= 0 && (values->greatest - upper <= upper - lower ||
                                  (values->least >= 1e4 &&
                                   floor(log10(values->least)) == floor(log10(values->greatest))));
}

/* As userid does, and prepaid and steroid do not. */
static bool ends_in_id(struct span word)
{
    return word.size > 5 && !strchr("aou", lower_case(word.text[word.size - 3])) &&
           span_take(&(struct span){word.text + word.size - 2, 2}, "id");
}

static bool is_named_like_an_identifier(const struct column *column)
{
    static const char *const names[] = {"index",    "idx", "row",       "rowid",
                                        "rownames", "#",   "row.names", NULL};
    static const char *const sure[] = {"id", "key", NULL};
    static const char *const likely[] = {"no", "nr", "code", NULL};
    static const char *const possible[] = {"number",  "num", "serial", "sku",        "phone",
                                           "account", "ssn", "isbn",   "identifier", NULL};
    struct span name = span_of(column->name), rest = name;
    struct span first = span_take_word(&rest), last = first;
    for (struct span word; (word = span_take_word(&rest)).size > 0;)
        last = word;
    if (span_is_one_of(name, names) || is_unnamed(column->name) || span_is_one_of(last, sure) ||
        span_is_one_of(first, (const char *const[]){"id", NULL}))
        return true;
    /* Votes of no, lines of code and an atomic number are amounts, so the values must agree. */
    const struct summary *values = column->found.parts;
    bool is_possible = span_is_one_of(last, possible) || ends_in_id(last) ||
                       strcmp(last.text + last.size, " #") == 0;
    return (span_is_one_of(last, likely) || (is_possible && values->greatest >= 1000)) &&
           !column_is_named(column, (const char *const[]){"of", NULL}) && are_handed_out(values);
}

static bool is_counter(const struct survey *survey, const struct column *column)
{
    const struct summary *summary = column->found.parts;
    bool are_long =
        column->found.evidence.forms[FORM_LONG] > 0; /* and too large to count as whole */
    if (column->type != COLUMN_NUMERIC || (summary->has_fractions && !are_long) ||
        *column->conventions.unit)
        return false;
    /* Each file may start again. */
    bool counts = column->found.steps + survey->source.reader_count >= survey->rows &&
                  2 * column->found.steps > survey->rows;
    /* Joined data frames restart their index any number of times. */
    counts |= is_unnamed(column->name) && 2 * column->found.steps > survey->rows;
    /* A few repeats are the same row entered twice. */
    bool is_nearly_unique = summary->share_count * 10 >= summary->share_total * 9;
    if (summary->count >= LEAST_ROWS_IF_NAMED && is_named_like_an_identifier(column))
        return counts || is_nearly_unique;
    /* Periods that are counted may carry a trend. */
    static const char *const periods[] = {"t",      "time",    "period", "step", "second",
                                          "minute", "hour",    "day",    "days", "week",
                                          "month",  "quarter", "year",   NULL};
    return survey->rows >= LEAST_ROWS && column_missing(column) == 0 && counts &&
           summary->least >= 0 && summary->least <= 1 &&
           (column->conventions.is_format_1 || !column_is_named(column, periods));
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
                       "numbers among many words, such as '%s'; `data.numeric` keeps the numbers",
                       column->found.examples[CELL_WORD]->text);
    else if (kinds[CELL_WORD] == 0 && kinds[CELL_NUMBER] > 0)
        column_explain(column, "codes that differ in nearly every row; `data.numeric` keeps them");
    else
        column_explain(column,
                       "text that is different in nearly every row; `data.text` reads its words");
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

void useless_columns_drop(struct survey *survey)
{
    size_t dropped = 0;
    bool has_other_inputs = false;
    if (survey->labelled_rows == 0)
        return;
    for (int c = 0; c < survey->column_count; c++) {
        struct column *column = &survey->columns[c];
        if (column->role == ROLE_INPUT && c != survey->image && !column_is_only_bag(column) &&
            is_useless(survey, column))
            drop(survey, column, &dropped);
        has_other_inputs |= column->role == ROLE_INPUT && !is_counter(survey, column);
    }
    /* A counter that is the only input is the x of a series. */
    for (int c = 0; c < survey->column_count && has_other_inputs; c++) {
        struct column *column = &survey->columns[c];
        if (column->role == ROLE_INPUT && !column->type_given && is_counter(survey, column)) {
            column_explain(column, "a row counter or identifier; `data.numeric` keeps it");
            drop(survey, column, &dropped);
        }
    }
    if (dropped > TOLD_ONE_BY_ONE)
        observer_tell(survey->observer, ADANET_NOTE,
                      "%zu more columns are ignored; adanet_table_inspect() lists them",
                      dropped - TOLD_ONE_BY_ONE);
}
