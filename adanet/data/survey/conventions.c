#include "adanet/data/survey/conventions.h"

#include <stdio.h>

static struct evidence evidence_of_table(const struct survey *survey, bool of_file)
{
    struct evidence table = {0};
    for (int c = 0; c < survey->column_count; c++) {
        const struct findings *found = &survey->columns[c].found;
        if (survey->columns[c].type != COLUMN_CATEGORICAL)
            evidence_merge(&table, of_file ? &found->in_file : &found->evidence);
    }
    return table;
}

/* Where a semicolon divides the fields, it is usually because the comma is the decimal mark. */
static bool suggests_comma(const struct reader *reader, const struct evidence *table)
{
    return reader->tokenizer.syntax.delimiter == ';' &&
           table->forms[FORM_LONE_COMMA] > table->forms[FORM_LONE_POINT];
}

static bool is_decimal_in_doubt(const struct evidence *column, const struct evidence *table,
                                const struct reader *reader)
{
    const size_t *own = column->forms;
    const size_t *forms = own[FORM_POINT] + own[FORM_COMMA] > 0 ? own : table->forms;
    char delimiter = reader->tokenizer.syntax.delimiter;
    if (evidence_lone_marks(column) == 0)
        return false;
    /* Between commas, another column's "1,5" may as well be a list. */
    if (forms != own && forms[FORM_COMMA] > 0 && delimiter == ',' && own[FORM_LONE_POINT] > 0)
        return true;
    if (forms[FORM_POINT] + forms[FORM_COMMA] > 0)
        return forms[FORM_POINT] > 0 && forms[FORM_COMMA] > 0;
    return own[FORM_LONE_COMMA] > 0 || delimiter == ';';
}

static struct marks *marks_of_file(const struct survey *survey, const struct reader *reader)
{
    return survey->file_marks + (reader - survey->source.readers) * survey->column_count;
}

static void follow(struct column *column, struct marks file)
{
    column->conventions.decimal = (char)(file.decimal ? file.decimal : column->marks.decimal);
    column->conventions.order = file.has_order ? file.order : column->marks.order;
}

void conventions_follow_file(struct survey *survey)
{
    const struct reader *reader = survey->source.reader;
    for (int c = 0; c < survey->column_count; c++)
        follow(&survey->columns[c], reader ? marks_of_file(survey, reader)[c] : (struct marks){0});
}

/* What the evidence settles, whichever way one would have guessed. */
static struct marks marks_shown(struct conventions given, const struct evidence *column,
                                const struct evidence *file)
{
    struct conventions one = given, other = given;
    if (!given.decimal_given)
        one.decimal = 0;
    if (!given.order_given)
        other.order = ORDER_DMY;
    conventions_settle(&one, column, file);
    conventions_settle(&other, column, file);
    return (struct marks){one.decimal, (uint8_t)one.order, one.order == other.order};
}

void conventions_end_file(struct survey *survey, const struct reader *reader)
{
    const struct evidence file = evidence_of_table(survey, true);
    const struct conventions *given = &survey->options.conventions;
    for (int c = 0; c < survey->column_count; c++) {
        struct column *column = &survey->columns[c];
        struct findings *found = &column->found;
        struct marks *marks = &marks_of_file(survey, reader)[c];
        follow(column, *marks);
        const struct conventions used = column->conventions;
        if (survey->source.reader_count > 1) {
            *marks = marks_shown(*given, &found->in_file, &file);
            if (!marks->decimal && suggests_comma(reader, &file))
                marks->decimal = ',';
        }
        follow(column, *marks);
        found->was_misread |=
            evidence_reads_otherwise(&found->in_file, &used, &column->conventions);
        found->doubts_decimal |= is_decimal_in_doubt(&found->in_file, &file, reader);
        found->doubts_order |=
            evidence_leaves_order_open(&found->in_file, &file, &column->conventions);
        evidence_merge(&found->evidence, &found->in_file);
        found->in_file = (struct evidence){0};
    }
    conventions_follow_file(survey);
}

bool conventions_adopt_unit(struct column *column)
{
    enum { MANY = 10, SEVERAL = 2 };
    const struct findings *found = &column->found;
    if (*column->conventions.unit || found->units.count == 0)
        return false;
    const struct tally_entry *commonest = found->units.entries;
    size_t measures = 0, words = 0;
    for (size_t i = 0; i < found->units.count; i++) {
        measures += found->units.entries[i].count;
        if (found->units.entries[i].count > commonest->count)
            commonest = &found->units.entries[i];
    }
    for (size_t i = 0; i < found->texts.count; i++)
        words += found->texts.entries[i].reading.kind == CELL_WORD;
    bool is_money = commonest->reading.unit == UNIT_MONEY;
    bool is_alone = commonest->count == words &&
                    (column->type_given || (words > SEVERAL && column->role == ROLE_INPUT));
    /* Many different letters make labels, such as seat 12C or the quarter 2018Q3. */
    if (!is_money && !column->type_given && found->units.count > 3 &&
        2 * commonest->count < measures && is_letter(*commonest->text) &&
        !is_letter(commonest->text[1]))
        return false;
    /* Among bare numbers, 12a may be another thing than 12, and 12 lb than 12. */
    if (!is_money && (found->evidence.kinds[CELL_NUMBER] > found->evidence.kinds[CELL_WORD] ||
                      !(is_alone || (commonest->count > MANY && 2 * measures > words))))
        return false;
    (void)snprintf(column->conventions.unit, UNIT_SIZE, "%s", commonest->text);
    return !is_money || found->units.count > 1;
}

static bool has_short_year(const struct evidence *evidence, int year)
{
    return evidence->short_years[year % 100 / 64] >> year % 100 % 64 & 1;
}

/* Two-digit years fall in the hundred years around the column's dates. Where it has such years
 * itself, they make the shortest span whose middle is in the hundred from FIRST_MIDDLE. */
static int first_year_of(const struct findings *found)
{
    enum { FIRST_MIDDLE = 1945, FIRST_OF_ALL = 1930 };
    const struct evidence *own = &found->evidence;
    if (!own->short_years[0] && !own->short_years[1])
        return found->part_count > 1 && found->parts->count > 0
                   ? MAX(date_year(summary_mean(found->parts)) - 50, 1000)
                   : 0;
    int start = FIRST_OF_ALL, widest = 0;
    for (int year = FIRST_OF_ALL, gap = 0; year < FIRST_OF_ALL + 200; year++) {
        gap = has_short_year(own, year) ? 0 : gap + 1;
        if (gap > widest)
            widest = gap, start = year + 1;
    }
    int middle = start + (100 - widest) / 2;
    return FIRST_MIDDLE + (middle + 100 - FIRST_MIDDLE) % 100 - 50;
}

/* True if a year that was read moves. */
static bool settle_century(struct column *column)
{
    int before = column->conventions.first_year ? column->conventions.first_year : USUAL_FIRST_YEAR;
    bool has_years = column->type == COLUMN_DATETIME && !column->conventions.is_format_1;
    int first = has_years ? first_year_of(&column->found) : 0;
    column->conventions.first_year = first;
    for (int year = first; first && year < first + 100; year++)
        if (has_short_year(&column->found.evidence, year) &&
            (year < before || year >= before + 100))
            return true;
    return false;
}

static bool is_always_1(const struct summary *part)
{
    return part->least == 1 && part->greatest == 1;
}

/* Over the years, 01/02/2018, 01/03/2018 and so on are the firsts of months, and not a few days of
 * each January. The findings were gathered under the column's present order. */
static bool holds_firsts_of_months(const struct column *column, const struct evidence *table)
{
    const struct findings *found = &column->found;
    return !column->conventions.is_format_1 && found->part_count > PART_DAY &&
           found->parts->count > 0 &&
           found->evidence.orders[ORDER_MDY] == found->evidence.orders[ORDER_DMY] &&
           evidence_leaves_order_open(&found->evidence, table, &column->conventions) &&
           is_always_1(&found->parts[PART_DAY]) != is_always_1(&found->parts[PART_MONTH]) &&
           date_year(found->parts->least) != date_year(found->parts->greatest);
}

bool conventions_decide(struct survey *survey)
{
    const struct evidence table = evidence_of_table(survey, false);
    const struct reader *first = survey->source.readers;
    struct conventions likely = survey->options.conventions;
    if (!likely.decimal_given && suggests_comma(first, &table))
        likely.decimal = ',';
    if (!likely.order_given &&
        (first->tokenizer.syntax.delimiter == ';' || evidence_decimal(&table, '.') == ','))
        likely.order = ORDER_DMY;
    bool changed = false;
    for (int c = 0; c < survey->column_count; c++) {
        struct column *column = &survey->columns[c];
        const struct conventions used = column->conventions;
        struct conventions settled = likely;
        conventions_settle(&settled, &column->found.evidence, &table);
        if (holds_firsts_of_months(column, &table)) {
            enum date_order other = used.order == ORDER_MDY ? ORDER_DMY : ORDER_MDY;
            settled.order = is_always_1(&column->found.parts[PART_DAY]) ? used.order : other;
        }
        column->marks = (struct marks){settled.decimal, (uint8_t)settled.order, true};
        follow(column, column->marks);
        column->conventions.numbers_are_dates = column->type == COLUMN_DATETIME;
        changed |= settle_century(column) || column->found.was_misread ||
                   evidence_reads_otherwise(&column->found.evidence, &used, &column->conventions);
    }
    return changed;
}

/* Read the wrong way round, the days of 18/03/04 become many years that each have the same days. */
static bool may_start_with_year(const struct column *column)
{
    const struct findings *found = &column->found;
    if (column->conventions.order_given || !order_ends_with_year(column->conventions.order))
        return false;
    for (size_t i = 0; i < MIN(found->evidence.kinds[CELL_DATE], EXAMPLE_COUNT); i++) {
        struct date date;
        unsigned orders =
            date_read(span_of(found->examples[CELL_DATE][i].text), ORDER_YMD, 0, &date);
        if (orders == ANY_ORDER || !(orders >> ORDER_YMD & 1))
            return false;
    }
    double years = (found->parts->greatest - found->parts->least) / (365 * SECONDS_PER_DAY);
    return years > (double)found->parts[PART_DAY].share_count;
}

static void warn_of_dates(const struct survey *survey, const struct column *column,
                          const struct evidence *table)
{
    if (holds_firsts_of_months(column, table))
        return;
    if (column->found.doubts_order &&
        evidence_leaves_order_open(&column->found.evidence, table, &column->conventions))
        conventions_warn_of_order(&column->conventions, SHOWN(column), survey->observer);
    if (may_start_with_year(column))
        observer_tell(survey->observer, ADANET_WARNING,
                      "column '%s' is read with the year last; if '%s' starts with the year, give "
                      "`data.date_order=ymd`",
                      SHOWN(column), column->found.examples[CELL_DATE]->text);
}

void conventions_warn(const struct survey *survey)
{
    const struct evidence table = evidence_of_table(survey, false);
    bool decimal_told = survey->options.conventions.decimal_given;
    for (int c = 0; c < survey->column_count; c++) {
        const struct column *column = &survey->columns[c];
        if (column->role != ROLE_NONE && column->type == COLUMN_DATETIME)
            warn_of_dates(survey, column, &table);
        if (decimal_told || column->role == ROLE_NONE || column->type != COLUMN_NUMERIC ||
            !column->found.doubts_decimal ||
            !is_decimal_in_doubt(&column->found.evidence, &table, survey->source.readers))
            continue;
        decimal_told = true;
        conventions_warn_of_decimal(&column->conventions, SHOWN(column), survey->observer);
    }
}
