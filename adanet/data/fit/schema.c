#include "adanet/data/fit/schema.h"

#include "adanet/data/fit/roles.h"
#include "adanet/data/fit/useless.h"
#include "adanet/data/fit/warnings.h"
#include "adanet/data/images/fit.h"
#include "adanet/data/survey/conventions.h"
#include "adanet/data/terms/prose.h"
#include "adanet/data/values/period.h"

/* How many different values of one kind, and how many different words, a column holds. */
struct variety {
    size_t values, words;
    bool only_truths;
    double least, greatest; /* of the values */
};

static struct variety variety_of(const struct findings *found, enum cell_kind kind)
{
    struct variety variety = {.only_truths = true, .least = INFINITY, .greatest = -INFINITY};
    for (size_t i = 0; i < found->texts.count; i++) {
        const struct tally_entry *entry = &found->texts.entries[i];
        if (entry->reading.kind == kind) {
            variety.values++;
            variety.least = MIN(variety.least, entry->reading.value);
            variety.greatest = MAX(variety.greatest, entry->reading.value);
        }
        variety.words += entry->reading.kind == CELL_WORD;
        if (variety.only_truths && !kind_is_blank(entry->reading.kind))
            variety.only_truths = span_truth(span_of(entry->text)) >= 0;
    }
    const struct summary *numbers = found->parts;
    if (numbers) {
        variety.values = numbers->is_sampled ? SIZE_MAX : numbers->share_count;
        variety.least = numbers->least;
        variety.greatest = numbers->greatest;
        variety.only_truths &=
            !numbers->has_fractions && numbers->least >= 0 && numbers->greatest <= 1;
    }
    return variety;
}

static bool are_few(size_t strays, size_t fitting)
{
    return strays * 100 <= (strays + fitting) * 5 || (strays <= 2 && strays * 3 <= fitting);
}

/* However often they come, a few remarks such as "unknown" do not make many values categories. */
static bool has_few_words(const struct variety *variety)
{
    return variety->values > 20 && variety->words <= (variety->values > 100 ? 10 : 3);
}

/* Whole numbers whose leading zeros, or digits past a double's, may tell them apart. */
static bool are_codes(const struct column *column, const struct variety *variety)
{
    static const char *const measures[] = {"year",   "month",  "week", "day",   "hour",      "time",
                                           "minute", "second", "age",  "stamp", "timestamp", NULL};
    const size_t *forms = column->found.evidence.forms;
    size_t numbers = column->found.evidence.kinds[CELL_NUMBER];
    if (forms[FORM_PLAIN] + forms[FORM_PADDED] + forms[FORM_LONG] < numbers || variety->least < 0)
        return false;
    if (forms[FORM_LONG] > 0 && variety->greatest - variety->least < 1e-9 * variety->least)
        return true;
    return !column->conventions.is_format_1 && !column_is_named(column, measures) &&
           (forms[FORM_PADDED] * 200 >= numbers ||
            (forms[FORM_LONG] * 2 > numbers && variety->values <= numbers / 2));
}

static bool is_numeric(const struct column *column, size_t numbers, size_t strays,
                       bool may_be_codes)
{
    const struct findings *found = &column->found;
    struct variety variety = variety_of(found, CELL_NUMBER);
    if (may_be_codes && are_codes(column, &variety))
        return false;
    if (strays == 0)
        return true;
    /* Among a handful of numbers, a word that keeps coming is one more level: 1, 2, 3, 4+. */
    if (variety.only_truths ||
        (variety.values <= 10 && variety.words > 0 && strays >= 10 * variety.words))
        return false;
    return are_few(strays, numbers) ||
           (has_few_words(&variety) && found->evidence.kinds[CELL_DATE] < numbers);
}

static bool is_datetime(const struct findings *found, size_t dates, size_t strays)
{
    struct variety variety = variety_of(found, CELL_DATE);
    return are_few(strays, dates) ||
           (has_few_words(&variety) && are_few(found->evidence.kinds[CELL_NUMBER], dates));
}

static bool holds_periods(const struct column *column)
{
    const struct findings *found = &column->found;
    return !column->conventions.is_format_1 &&
           found->evidence.kinds[CELL_WORD] > found->evidence.kinds[CELL_NUMBER] &&
           !isnan(period_start(span_trimmed(found->examples[CELL_WORD]->text)));
}

static enum column_type choose_type(const struct survey *survey, const struct column *column)
{
    const size_t *kinds = column->found.evidence.kinds;
    size_t numbers = kinds[CELL_NUMBER];
    size_t dates = kinds[CELL_DATE];
    size_t words = kinds[CELL_WORD];
    if (column->role == ROLE_TIME)
        return dates > numbers || holds_periods(column) ? COLUMN_DATETIME : COLUMN_NUMERIC;
    if (dates > 0 && column->role != ROLE_TARGET &&
        is_datetime(&column->found, dates, numbers + words))
        return COLUMN_DATETIME;
    bool may_be_codes = column->role != ROLE_TARGET || !task_takes_numbers(survey->options.task);
    if (numbers > 0 && is_numeric(column, numbers, dates + words, may_be_codes))
        return COLUMN_NUMERIC;
    return COLUMN_CATEGORICAL;
}

static enum column_type declared_type_or(const struct survey *survey, int c,
                                         enum column_type inferred)
{
    enum declared_type declared = reader_declared(survey->source.readers, c);
    enum column_role role = survey->columns[c].role;
    if (declared == DECLARED_NUMBER)
        return COLUMN_NUMERIC;
    if (declared == DECLARED_DATE && role != ROLE_TARGET)
        return COLUMN_DATETIME;
    bool needs_numbers =
        role == ROLE_TIME || (role == ROLE_TARGET && task_takes_numbers(survey->options.task));
    bool is_category = declared == DECLARED_DICTIONARY ||
                       (declared == DECLARED_TEXT && inferred == COLUMN_NUMERIC);
    return is_category && !needs_numbers ? COLUMN_CATEGORICAL : inferred;
}

static bool is_logical_target(const struct column *column)
{
    static const char *const truths[] = {"true", "false", NULL};
    const struct tally *texts = &column->found.texts;
    if (column->role != ROLE_TARGET || column->type != COLUMN_CATEGORICAL)
        return false;
    for (size_t i = 0; i < texts->count; i++)
        if (!kind_is_blank(texts->entries[i].reading.kind) &&
            !span_is_one_of(span_of(texts->entries[i].text), truths))
            return false;
    return column->found.evidence.kinds[CELL_WORD] > 0;
}

/* 20180304 shows what it is once there are enough of them. 201803, and a spreadsheet's 43163, need
 * the column's name to say so. */
static bool holds_dates_as_numbers(const struct column *column)
{
    enum { TELLING_COUNT = 8 };
    static const char *const days[] = {"date", "datetime", "datum", "fecha", "dob", NULL};
    static const char *const months[] = {"month", "period", "yearmonth", "yyyymm", NULL};
    static const char *const amounts[] = {"to", "per", "since", "until", "days", "price", NULL};
    const struct summary *values = column->found.parts;
    if (!values || column->role == ROLE_TARGET)
        return false;
    double least = values->share_count >= TELLING_COUNT ? 1e7 : INFINITY;
    if (column_is_named(column, months))
        least = 1e5;
    if (column_is_named(column, days) && !column_is_named(column, amounts)) /* sales to date */
        least = 0;
    size_t counts[2] = {0}; /* of others, and of dates */
    for (size_t i = 0; i < values->share_count; i++) {
        struct value_count share = values->shares[i];
        counts[share.value >= least && !isnan(date_of_number(share.value))] += share.count;
    }
    return counts[1] > 0 && are_few(counts[0], counts[1]);
}

/* A unit or dates among numbers show only in another pass, which then has the last word. */
static enum column_type infer_type(const struct survey *survey, int c, bool *changed)
{
    struct column *column = &survey->columns[c];
    bool may_change = !column->conventions.is_format_1;
    bool is_open = may_change && !column->type_given &&
                   reader_declared(survey->source.readers, c) == DECLARED_NOTHING;
    if (may_change && (is_open || column->type == COLUMN_NUMERIC) &&
        conventions_adopt_unit(column)) {
        *changed = true;
        return COLUMN_NUMERIC;
    }
    if (column->type_given)
        return column->type;
    enum column_type type = declared_type_or(survey, c, choose_type(survey, column));
    if (column->was_tried_as_dates && column->type == COLUMN_DATETIME && type != COLUMN_DATETIME)
        return COLUMN_NUMERIC;
    if (!is_open || type != COLUMN_NUMERIC || column->was_tried_as_dates ||
        !holds_dates_as_numbers(column))
        return type;
    column->was_tried_as_dates = true;
    return COLUMN_DATETIME;
}

/* Whether every column that may hold the number has it as its sentinel, and several do. */
static bool is_sentinel_throughout(const struct survey *survey, double number)
{
    enum { SEVERAL = 3 };
    int count = 0;
    for (int c = 0; c < survey->column_count; c++) {
        const struct column *column = &survey->columns[c];
        const struct summary *values = column->found.parts;
        if (column->type != COLUMN_NUMERIC || number < values->least || number > values->greatest)
            continue;
        if (column->type_given || summary_sentinel(values) != number)
            return false;
        count++;
    }
    return count >= SEVERAL;
}

/* A sentinel in a target alone is refused as doubtful. One that inputs have too leaves no doubt,
 * unless it is as ordinary a number as -1 or 99. True if there is a new spelling of missing. */
static bool adopt_sentinel(struct survey *survey)
{
    const struct column *target = survey->target_count ? &survey->columns[*survey->targets] : NULL;
    if (!target || target->type != COLUMN_NUMERIC || survey_is_format_1(survey))
        return false;
    double sentinel = summary_sentinel(target->found.parts);
    if (!(fabs(sentinel) >= 100) || !is_sentinel_throughout(survey, sentinel))
        return false;
    char scratch[NUMBER_TEXT_SIZE];
    const char *text = text_of_double(sentinel, scratch);
    struct missing_values *missing = &survey->options.conventions.missing;
    *missing = missing_values_join(missing->texts, (struct text_list){&text, 1}, &survey->arena);
    for (int c = 0; c < survey->column_count; c++)
        survey->columns[c].conventions.missing = *missing;
    observer_tell(survey->observer, ADANET_WARNING,
                  "%s stands far from the other values of target '%s' and of several inputs, so it "
                  "is read as missing; name the target with `data.numeric` if it is real",
                  text, SHOWN(target));
    return true;
}

/* Decides by the latest findings, and tells whether they were gathered under other decisions. */
static bool decide(struct survey *survey)
{
    bool changed = false;
    for (int c = 0; c < survey->column_count; c++) {
        struct column *column = &survey->columns[c];
        enum column_type type = infer_type(survey, c, &changed);
        changed |= type != column->type;
        column->type = type;
        bool is_logical = is_logical_target(column);
        changed |= is_logical != column->is_logical;
        column->is_logical = is_logical;
    }
    return conventions_decide(survey) || changed;
}

static void explain_type(struct column *column, enum declared_type declared)
{
    const struct findings *found = &column->found;
    const size_t *kinds = found->evidence.kinds;
    size_t strays = column_strays(column);
    if (column->role == ROLE_NONE)
        column_explain(column, "named by `data.ignore`");
    else if (column->type_given)
        return;
    else if (column->type == COLUMN_CATEGORICAL && declared == DECLARED_TEXT)
        column_explain(column, "declared text");
    else if (column->type == COLUMN_CATEGORICAL && declared == DECLARED_DICTIONARY)
        column_explain(column, "declared categories");
    else if (column->type == COLUMN_CATEGORICAL && kinds[CELL_NUMBER] + kinds[CELL_DATE] == 0)
        column_explain(column, "words");
    else if (column->type == COLUMN_CATEGORICAL && kinds[CELL_WORD] > 0)
        column_explain(column, "words such as '%s'", found->examples[CELL_WORD]->text);
    else if (column->type == COLUMN_CATEGORICAL && kinds[CELL_DATE] == 0)
        column_explain(column, "%s; `data.numeric` reads them as numbers",
                       found->evidence.forms[FORM_PADDED] ? "codes with leading zeros"
                                                          : "long codes");
    else if (column->type == COLUMN_CATEGORICAL)
        column_explain(column, kinds[CELL_NUMBER] ? "dates and numbers" : "dates as labels");
    else if (strays > 0)
        column_explain(column, "%s in all but %zu cell%s",
                       column->type == COLUMN_NUMERIC ? "numbers" : "dates or times", strays,
                       strays == 1 ? "" : "s");
    else if (column->type == COLUMN_DATETIME && column->was_tried_as_dates)
        column_explain(column, "dates written as numbers; `data.numeric` keeps them numbers");
    else if (*column->conventions.unit)
        column_explain(column, "numbers in %s", column->conventions.unit);
    else if (column->type == COLUMN_DATETIME)
        column_explain(column, "dates or times");
    else if (!found->parts->has_fractions)
        column_explain(column, "whole numbers");
    else
        column_explain(column, "numbers%s",
                       column->conventions.decimal == ',' ? " with decimal commas" : "");
}

static adanet_status make_columns(struct survey *survey, adanet_error *err)
{
    const struct tally *names = &survey->source.names;
    const struct conventions *given = &survey->options.conventions;
    survey->columns = ARENA_NEW(&survey->arena, struct column, names->count);
    survey->targets = ARENA_NEW(&survey->arena, int, names->count);
    survey->file_marks =
        ARENA_NEW(&survey->arena, struct marks, survey->source.reader_count * names->count);
    if (survey->arena.failed)
        return fail_memory(err);
    survey->column_count = (int)names->count;
    for (size_t c = 0; c < names->count; c++) {
        survey->columns[c].name = names->entries[c].text;
        survey->columns[c].conventions = *given;
        reader_declare(survey->source.readers, (int)c, &survey->columns[c].conventions);
        survey->columns[c].marks = (struct marks){given->decimal, (uint8_t)given->order, true};
    }
    return roles_assign(survey, err);
}

adanet_status schema_open(const struct dataset_request *request, struct survey *survey,
                          adanet_error *err)
{
    *survey = (struct survey){.pool = request->pool, .observer = request->observer};
    TRY(data_options_read(request->options, &survey->arena, &survey->options, err));
    if (request->encoder)
        survey->options.sparse = ANSWER_NO;
    TRY(source_open(&survey->source, request->table, &survey->options, request->observer, err));
    /* A run of format 1 goes on with the rows that it began with, read as they were. */
    survey->options.conventions.is_format_1 = request->encoder != NULL;
    return make_columns(survey, err);
}

adanet_status schema_infer(struct survey *survey, adanet_error *err)
{
    enum { MOST_MORE_PASSES = 3 };
    /* The first block nearly always foretells the rest, which saves a pass. */
    TRY(survey_run(survey, false, err));
    decide(survey);
    TRY(survey_run(survey, true, err));
    for (int more = 0; more < MOST_MORE_PASSES && decide(survey); more++)
        TRY(survey_run(survey, true, err));
    if (adopt_sentinel(survey))
        TRY(survey->arena.failed ? fail_memory(err) : survey_run(survey, true, err));

    for (int c = 0; c < survey->column_count; c++)
        explain_type(&survey->columns[c], reader_declared(survey->source.readers, c));
    bool reads_text = !survey_is_format_1(survey) && survey->options.horizon == 0;
    for (int c = 0; c < survey->column_count && reads_text; c++)
        if (!prose_recognize(&survey->columns[c]))
            return fail_memory(err);
    TRY(images_survey(survey, err));
    useless_columns_drop(survey);
    return warnings_tell(survey) ? ADANET_OK : fail_memory(err);
}
