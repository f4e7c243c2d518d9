#include "adanet/data/fit/warnings.h"

#include "adanet/data/survey/conventions.h"

enum { TOLD_ONE_BY_ONE = 10 };

/* Whether it has cells that do not fit, or would be numbers but for such cells. */
static bool has_strays(const struct column *column)
{
    const size_t *kinds = column->found.evidence.kinds;
    size_t others = kinds[CELL_WORD] + kinds[CELL_DATE];
    if (column->type != COLUMN_CATEGORICAL)
        return column_strays(column) > 0;
    return !column->type_given && others > 0 && kinds[CELL_NUMBER] > others;
}

static bool warn_of_strays(const struct survey *survey, const struct column *column)
{
    const enum cell_kind kinds[] = {CELL_WORD,
                                    column->type == COLUMN_DATETIME ? CELL_NUMBER : CELL_DATE};
    SCOPED(buffer_free) struct buffer list = {0};
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        for (size_t i = 0; i < MIN(column->found.evidence.kinds[kinds[k]], EXAMPLE_COUNT); i++)
            buffer_printf(&list, "%s%s", list.size ? ", " : "",
                          EXAMPLE(&column->found.examples[kinds[k]][i]));
    size_t strays = column_strays(column);
    if (list.failed)
        return false;
    if (column->type == COLUMN_CATEGORICAL)
        observer_tell(survey->observer, ADANET_WARNING,
                      "column '%s' is mostly numbers, but is read as categories because of %s; "
                      "`data.numeric` reads such cells as missing",
                      SHOWN(column), list.data);
    else
        observer_tell(
            survey->observer, ADANET_WARNING,
            "column '%s' has %zu cell%s that %s no %s and read as missing: %s; `data.missing` "
            "accepts a spelling, and `data.categorical` keeps it as a level",
            SHOWN(column), strays, strays == 1 ? "" : "s", strays == 1 ? "is" : "are",
            column->type == COLUMN_NUMERIC ? "number" : "date", list.data);
    return true;
}

static bool mixes_units(const struct column *column)
{
    return column->type == COLUMN_CATEGORICAL && !column->type_given && *column->conventions.unit &&
           column->found.units.count > 0;
}

static void warn_of_units(const struct survey *survey, const struct column *column)
{
    observer_tell(
        survey->observer, ADANET_WARNING,
        "column '%s' has numbers in several units, such as '%s' and '%s', and so is not "
        "read as numbers; write them in one unit, or `data.numeric` reads those in '%s' alone",
        SHOWN(column), column->conventions.unit, column->found.units.entries->text,
        column->conventions.unit);
}

/* Numbers that are not read as such. */
static bool was_retyped(const struct column *column)
{
    const size_t *kinds = column->found.evidence.kinds;
    if (column->type == COLUMN_DATETIME)
        return column->was_tried_as_dates;
    return column->type == COLUMN_CATEGORICAL && !column->type_given &&
           column->found.evidence.forms[FORM_PADDED] > 0 &&
           kinds[CELL_WORD] + kinds[CELL_DATE] == 0;
}

static void warn_of_percentages(const struct survey *survey, const struct column *column)
{
    const struct evidence *own = &column->found.evidence;
    if (column->type != COLUMN_NUMERIC || own->percentages == 0)
        return;
    const struct summary *values = column->found.parts;
    size_t zeros = 0;
    for (size_t i = 0; i < values->share_count; i++)
        if (values->shares[i].value == 0)
            zeros = values->shares[i].count * values->count / values->share_total;
    if (own->percentages + zeros < own->kinds[CELL_NUMBER])
        observer_tell(survey->observer, ADANET_WARNING,
                      "column '%s' has numbers both with and without a percent sign; 24%% is read "
                      "as 24, so if the others are fractions such as 0.24, write them all one way",
                      SHOWN(column));
}

/* Tells of the first that was merged, if any. That 1.0 is 1, or TRUE is true, goes without saying.
 */
static bool tell_of_look_alike(const struct survey *survey, const struct column *column)
{
    const struct level_list *levels = &column->found.levels;
    if (column->type_given || column->found.texts.count >= MOST_FOLDED)
        return false;
    for (size_t i = 0; i < levels->spelling_count; i++) {
        const struct level *spelling = &levels->spellings[i];
        const char *usual = levels->items[spelling->code].text;
        if (spelling->text == usual || !isnan(spelling->number) ||
            span_truth(span_of(spelling->text)) >= 0)
            continue;
        observer_tell(
            survey->observer, ADANET_NOTE,
            "column '%s': '%s' is read as '%s'; `data.categorical` keeps look-alikes apart",
            SHOWN(column), EXCERPT(spelling->text), EXCERPT(usual));
        return true;
    }
    return false;
}

/* One sentinel often runs through many columns, and gets one warning. */
static bool warn_of_sentinels(const struct survey *survey)
{
    SCOPED(tally_free) struct tally sentinels = {0};
    for (int c = 0; c < survey->column_count; c++) {
        const struct column *column = &survey->columns[c];
        bool is_read = column->role == ROLE_INPUT && column->type == COLUMN_NUMERIC;
        double sentinel = is_read ? summary_sentinel(column->found.parts) : NAN;
        if (isnan(sentinel))
            continue;
        struct tally_entry *entry = tally_add_number(&sentinels, sentinel);
        if (!entry)
            return false;
        char scratch[NUMBER_TEXT_SIZE];
        const char *text = text_of_double(sentinel, scratch);
        if (entry->count++ == 0)
            observer_tell(survey->observer, ADANET_WARNING,
                          "%s stands far from the other values of column '%s'; if it means that "
                          "a value is missing, there or elsewhere, give `data.missing=%s`",
                          text, SHOWN(column), text);
    }
    return true;
}

bool warnings_tell(const struct survey *survey)
{
    size_t retyped_columns = 0;
    size_t stray_columns = 0;
    size_t look_alike_columns = 0;
    for (int c = 0; c < survey->column_count; c++) {
        const struct column *column = &survey->columns[c];
        if (mixes_units(column))
            warn_of_units(survey, column);
        if (column->role == ROLE_NONE || column->type == COLUMN_IMAGE ||
            column_is_only_bag(column) || mixes_units(column))
            continue;
        if (was_retyped(column) && ++retyped_columns <= TOLD_ONE_BY_ONE)
            observer_tell(survey->observer, ADANET_NOTE, "column '%s': %s", SHOWN(column),
                          column->reason);
        if (has_strays(column) && ++stray_columns <= TOLD_ONE_BY_ONE &&
            !warn_of_strays(survey, column))
            return false;
        warn_of_percentages(survey, column);
        if (look_alike_columns < TOLD_ONE_BY_ONE)
            look_alike_columns += tell_of_look_alike(survey, column);
    }
    if (stray_columns > TOLD_ONE_BY_ONE)
        observer_tell(survey->observer, ADANET_WARNING,
                      "%zu more columns mix words with numbers; adanet_table_inspect() shows them",
                      stray_columns - TOLD_ONE_BY_ONE);
    conventions_warn(survey);
    size_t unlabelled = survey->rows - survey->labelled_rows;
    if (unlabelled > 0 && survey->labelled_rows > 0)
        observer_tell(survey->observer, ADANET_WARNING,
                      "%zu of %zu rows have no target, and are left out of training", unlabelled,
                      survey->rows);
    return warn_of_sentinels(survey);
}
