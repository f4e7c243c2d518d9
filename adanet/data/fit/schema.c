#include "adanet/data/fit/schema.h"

#include <stdio.h>

void column_explain(struct column *column, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    (void)vsnprintf(column->reason, sizeof column->reason, format, args);
    va_end(args);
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
        if (variety.only_truths && entry->reading.kind <= CELL_WORD)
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
    return strays * 19 <= fitting || (strays <= 2 && strays * 3 <= fitting);
}

/* However often they come, a few remarks such as "unknown" do not make many values categories. */
static bool has_few_words(const struct variety *variety)
{
    return variety->values > 20 && variety->words <= (variety->values > 100 ? 10 : 3);
}

/* Account numbers and the like, which differ only in last digits that a double rounds off. */
static bool are_long_codes(const struct variety *variety)
{
    return isfinite(variety->least) && variety->least >= 0x1p53 &&
           variety->greatest - variety->least < 1e-9 * variety->least;
}

static bool is_numeric(const struct findings *found, size_t numbers, size_t strays)
{
    struct variety variety = variety_of(found, CELL_NUMBER);
    if (are_long_codes(&variety))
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

static enum column_type choose_type(const struct column *column)
{
    const size_t *kinds = column->found.evidence.kinds;
    size_t numbers = kinds[CELL_NUMBER];
    size_t dates = kinds[CELL_DATE];
    size_t words = kinds[CELL_WORD];
    if (column->role == ROLE_TIME)
        return dates > numbers ? COLUMN_DATETIME : COLUMN_NUMERIC;
    if (dates > 0 && column->role != ROLE_TARGET &&
        is_datetime(&column->found, dates, numbers + words))
        return COLUMN_DATETIME;
    if (numbers > 0 && is_numeric(&column->found, numbers, dates + words))
        return COLUMN_NUMERIC;
    return COLUMN_CATEGORICAL;
}

static enum column_type heed_declaration(const struct survey *survey, int c,
                                         enum column_type inferred)
{
    enum declared_type declared = source_declared(&survey->source, c);
    enum column_role role = survey->columns[c].role;
    if (declared == DECLARED_NUMBER)
        return COLUMN_NUMERIC;
    if (declared == DECLARED_DATE && role != ROLE_TARGET)
        return COLUMN_DATETIME;
    bool needs_numbers =
        role == ROLE_TIME || (role == ROLE_TARGET && survey->options.task == TASK_REGRESSION);
    return declared == DECLARED_TEXT && inferred == COLUMN_NUMERIC && !needs_numbers
               ? COLUMN_CATEGORICAL
               : inferred;
}

static bool is_logical_target(const struct column *column)
{
    static const char *const truths[] = {"true", "false", NULL};
    const struct tally *texts = &column->found.texts;
    if (column->role != ROLE_TARGET || column->type != COLUMN_CATEGORICAL)
        return false;
    for (size_t i = 0; i < texts->count; i++)
        if (texts->entries[i].reading.kind <= CELL_WORD &&
            !span_is_one_of(span_of(texts->entries[i].text), truths))
            return false;
    return column->found.evidence.kinds[CELL_WORD] > 0;
}

/* Where a semicolon divides the fields, it is usually because the comma is the decimal mark. */
static struct conventions likely_conventions(const struct survey *survey,
                                             const struct evidence *table)
{
    struct conventions conventions = survey->options.conventions;
    bool semicolons = survey->source.readers->tokenizer.syntax.delimiter == ';';
    if (!conventions.decimal_given && semicolons &&
        table->forms[FORM_LONE_COMMA] > table->forms[FORM_LONE_POINT])
        conventions.decimal = ',';
    if (!conventions.order_given && (semicolons || evidence_decimal(table, '.') == ','))
        conventions.order = ORDER_DMY;
    return conventions;
}

/* Decides by the latest findings, and tells whether they were gathered under other decisions. */
static bool decide(struct survey *survey)
{
    bool changed = false;
    struct evidence table = {0};
    for (int c = 0; c < survey->column_count; c++) {
        struct column *column = &survey->columns[c];
        enum column_type type =
            column->type_given ? column->type : heed_declaration(survey, c, choose_type(column));
        changed |= type != column->type;
        column->type = type;
        bool is_logical = is_logical_target(column);
        changed |= is_logical != column->is_logical;
        column->is_logical = is_logical;
        if (type != COLUMN_CATEGORICAL)
            evidence_merge(&table, &column->found.evidence);
    }
    for (int c = 0; c < survey->column_count; c++) {
        struct column *column = &survey->columns[c];
        const struct evidence *own = &column->found.evidence;
        struct conventions settled = likely_conventions(survey, &table);
        conventions_settle(&settled, own, &table);
        changed |= settled.decimal != column->conventions.decimal && evidence_lone_marks(own) > 0;
        changed |= settled.order != column->conventions.order && column->type == COLUMN_DATETIME;
        column->conventions = settled;
    }
    return changed;
}

static void explain_type(struct column *column, enum declared_type declared)
{
    const struct findings *found = &column->found;
    const size_t *kinds = found->evidence.kinds;
    size_t strays = column_strays(column);
    if (column->role == ROLE_NONE)
        column_explain(column, "named by --ignore");
    else if (column->type_given)
        return;
    else if (column->type == COLUMN_CATEGORICAL && declared == DECLARED_TEXT)
        column_explain(column, "declared text");
    else if (column->type == COLUMN_CATEGORICAL && kinds[CELL_NUMBER] + kinds[CELL_DATE] == 0)
        column_explain(column, "words");
    else if (column->type == COLUMN_CATEGORICAL && kinds[CELL_WORD] > 0)
        column_explain(column, "words such as '%s'", found->examples[CELL_WORD]->text);
    else if (column->type == COLUMN_CATEGORICAL && kinds[CELL_DATE] == 0)
        column_explain(column, "long codes");
    else if (column->type == COLUMN_CATEGORICAL)
        column_explain(column, kinds[CELL_NUMBER] ? "dates and numbers" : "dates as labels");
    else if (strays > 0)
        column_explain(column, "%s in all but %zu cell%s",
                       column->type == COLUMN_NUMERIC ? "numbers" : "dates or times", strays,
                       strays == 1 ? "" : "s");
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
    survey->columns = ARENA_NEW(&survey->arena, struct column, names->count);
    survey->targets = ARENA_NEW(&survey->arena, int, names->count);
    if (survey->arena.failed)
        return fail_memory(err);
    survey->column_count = (int)names->count;
    for (size_t c = 0; c < names->count; c++) {
        survey->columns[c].name = names->entries[c].text;
        survey->columns[c].conventions = survey->options.conventions;
    }
    return schema_apply_options(survey, err);
}

adanet_status schema_open(const struct dataset_request *request, struct survey *survey,
                          adanet_error *err)
{
    *survey = (struct survey){.pool = request->pool, .observer = request->observer};
    TRY(data_options_read(request->options, &survey->arena, &survey->options, err));
    TRY(source_open(&survey->source, request->table, &survey->options, request->observer, err));
    return make_columns(survey, err);
}

adanet_status schema_infer(struct survey *survey, adanet_error *err)
{
    /* The first block nearly always foretells the rest, which saves a pass. */
    TRY(survey_run(survey, false, err));
    decide(survey);
    TRY(survey_run(survey, true, err));
    if (decide(survey))
        TRY(survey_run(survey, true, err));

    for (int c = 0; c < survey->column_count; c++)
        explain_type(&survey->columns[c], source_declared(&survey->source, c));
    schema_drop_useless(survey);
    return schema_warn(survey) ? ADANET_OK : fail_memory(err);
}
