/* Warnings about what may have been read otherwise than the user meant. */
#include "adanet/data/fit/schema.h"
#include "adanet/data/survey/conventions.h"
#include "adanet/data/survey/levels.h"

enum { TOLD_ONE_BY_ONE = 10 };

static void list_examples(const struct survey *survey, const struct column *column,
                          enum cell_kind kind, struct buffer *out)
{
    for (size_t i = 0; i < MIN(column->found.evidence.kinds[kind], EXAMPLE_COUNT); i++) {
        char words[EXAMPLE_WORDS_SIZE];
        buffer_printf(out, "%s%s", out->size ? ", " : "",
                      example_words(survey, &column->found.examples[kind][i], words));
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

static bool mixes_units(const struct column *column)
{
    return column->type == COLUMN_CATEGORICAL && !column->type_given && *column->conventions.unit &&
           column->found.units.count > 0;
}

static void warn_of_units(const struct survey *survey, const struct column *column)
{
    observer_tell(survey->observer, ADANET_WARNING,
                  "column '%s' has numbers in several units, such as '%s' and '%s', and so is not "
                  "read as numbers; write them in one unit, or --numeric reads those in '%s' alone",
                  SHOWN(column), column->conventions.unit, column->found.units.entries->text,
                  column->conventions.unit);
}

/* Numbers that are not read as such. */
static bool is_reread(const struct column *column)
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
    size_t zeros = column->found.parts->small_counts[0];
    if (own->percentages + zeros < own->kinds[CELL_NUMBER])
        observer_tell(survey->observer, ADANET_WARNING,
                      "column '%s' has numbers both with and without a percent sign; 24%% is read "
                      "as 24, so if the others are fractions such as 0.24, write them all one way",
                      SHOWN(column));
}

/* That 1.0 is 1, or TRUE is true, goes without saying; AaBb may well not be AABB. */
static bool tell_of_look_alikes(const struct survey *survey, const struct column *column,
                                size_t *told)
{
    if (column->type != COLUMN_CATEGORICAL || column->type_given || *told == TOLD_ONE_BY_ONE ||
        column->found.texts.count >= MOST_FOLDED)
        return true;
    struct levels levels;
    bool enough_memory = levels_of(column, survey->labelled_rows, &levels);
    for (size_t i = 0; enough_memory && i < levels.spelling_count; i++) {
        struct span text = span_of(levels.spellings[i].text);
        const char *usual = levels.items[levels.spellings[i].code].text;
        if (span_equals(text, usual) || !isnan(levels.spellings[i].number) || span_truth(text) >= 0)
            continue;
        char excerpts[2][EXCERPT_SIZE];
        observer_tell(survey->observer, ADANET_NOTE,
                      "column '%s': '%s' is read as '%s'; --categorical keeps look-alikes apart",
                      SHOWN(column), span_excerpt(text, excerpts[0]),
                      span_excerpt(span_of(usual), excerpts[1]));
        ++*told;
        break;
    }
    levels_free(&levels);
    return enough_memory;
}

static double sentinel_of(const struct column *column)
{
    bool is_read = column->role == ROLE_INPUT && column->type == COLUMN_NUMERIC;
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
        char scratch[NUMBER_TEXT_SIZE];
        const char *text = text_of_double(sentinel, scratch);
        if (entry && entry->count++ == 0)
            observer_tell(survey->observer, ADANET_WARNING,
                          "%s stands far from the other values of column '%s'; if it means that "
                          "a value is missing, there or elsewhere, give --missing=%s",
                          text, SHOWN(&survey->columns[c]), text);
    }
    tally_free(&sentinels);
    return enough_memory;
}

bool schema_warn(const struct survey *survey)
{
    size_t reread_columns = 0;
    size_t stray_columns = 0;
    size_t look_alike_columns = 0;
    bool enough_memory = true;
    struct buffer list = {0};
    for (int c = 0; c < survey->column_count; c++) {
        const struct column *column = &survey->columns[c];
        if (mixes_units(column))
            warn_of_units(survey, column);
        if (column->role == ROLE_NONE || mixes_units(column))
            continue;
        if (is_reread(column) && ++reread_columns <= TOLD_ONE_BY_ONE)
            observer_tell(survey->observer, ADANET_NOTE, "column '%s': %s", SHOWN(column),
                          column->reason);
        list.size = 0;
        if (list_strays(survey, column, &list) && ++stray_columns <= TOLD_ONE_BY_ONE)
            warn_of_strays(survey, column, list.data);
        warn_of_percentages(survey, column);
        enough_memory &= tell_of_look_alikes(survey, column, &look_alike_columns);
    }
    if (stray_columns > TOLD_ONE_BY_ONE)
        observer_tell(survey->observer, ADANET_WARNING,
                      "%zu more columns mix words with numbers; `adanet inspect` shows them",
                      stray_columns - TOLD_ONE_BY_ONE);
    conventions_warn(survey);
    size_t unlabelled = survey->rows - survey->labelled_rows;
    if (unlabelled > 0 && survey->labelled_rows > 0)
        observer_tell(survey->observer, ADANET_WARNING,
                      "%zu of %zu rows have no target, and are left out of training", unlabelled,
                      survey->rows);
    enough_memory &= !list.failed;
    buffer_free(&list);
    return enough_memory && warn_of_sentinels(survey);
}
