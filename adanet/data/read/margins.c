/* Finds the records at either end of a table that are not rows. Each is set against the records
 * further in: a row has cells that fit their columns, and does not add the other rows up. */
#include <string.h>

#include "adanet/data/read/dialect.h"

enum { FEW_LEVELS = 12 };

static const char *const TOTAL_WORDS[] = {
    "total", "total:", "totals", "grand total", "sum",  "all",  "average", "mean", "gesamt",
    "summe", "totaal", "totale", "Итого",       "合计", "合計", "总计",    NULL};

/* What the cells of a record are, in their columns. */
struct signs {
    size_t fitting;       /* dates, and words that come again */
    size_t misfits;       /* different words, where others have numbers or dates */
    size_t novel;         /* words that never come again, where the others keep doing so */
    size_t names;         /* other words, as a column of names or remarks has */
    size_t numbers, sums; /* the latter add up their columns */
    bool says_total;
    const char *last_misfit;
};

struct judge {
    const struct sample *sample;
    size_t record;
    bool is_whole;
    struct conventions conventions;
    struct signs signs;
};

/* NULL where the record is short. */
static const adanet_value *cell_of(const struct sample *sample, size_t record, size_t column)
{
    return column < sample->records[record].count ? sample_cells(sample, record) + column : NULL;
}

static void weigh_word(struct judge *judge, size_t column, const char *word)
{
    const struct sample *sample = judge->sample;
    struct signs *signs = &judge->signs;
    size_t values = 0;
    size_t words = 0; /* from the first value on, if there is one: those before are margin too */
    const char *levels[FEW_LEVELS];
    size_t level_count = 0;
    for (size_t r = judge->record + 1; r < sample->count; r++) {
        const adanet_value *cell = cell_of(sample, r, column);
        if (!cell)
            continue;
        if (strcmp(cell->text, word) == 0) {
            signs->fitting++;
            return;
        }
        enum cell_kind kind = cell_read(cell, &judge->conventions).kind;
        if (kind <= CELL_DATE && values++ == 0 && words < TELLING_ROWS)
            words = 0;
        if (kind != CELL_WORD)
            continue;
        words++;
        size_t known = 0;
        while (known < level_count && strcmp(levels[known], cell->text) != 0)
            known++;
        if (known == level_count && level_count < FEW_LEVELS)
            levels[level_count++] = cell->text;
    }
    bool is_note = sample->records[judge->record].filled == 1 && sample->width > 1 &&
                   strstr(word, ": "); /* as in "Source: ..." */
    signs->says_total |= span_is_one_of(span_trimmed(word), TOTAL_WORDS);
    if (is_note || (values > 2 * words + 1 && words <= 2)) {
        signs->misfits += strcmp(word, signs->last_misfit) != 0;
        signs->last_misfit = word;
    } else if (level_count < FEW_LEVELS && words >= MAX(TELLING_ROWS, 4 * level_count)) {
        signs->novel++;
    } else {
        signs->names++;
    }
}

/* Whether a number is its column's sum or, where only a part is in sight, outweighs that part.
 * Unless the record says so, it must dwarf each number too: a series that doubles adds up as well.
 */
static bool is_sum(const struct judge *judge, size_t column, double number)
{
    double sum = 0;
    double weight = 0;
    size_t count = 0;
    for (size_t r = judge->record + 1; r < judge->sample->count; r++) {
        const adanet_value *cell = cell_of(judge->sample, r, column);
        struct reading reading = cell ? cell_read(cell, &judge->conventions) : (struct reading){0};
        if (reading.kind != CELL_NUMBER)
            continue;
        if (!judge->signs.says_total && 2.5 * fabs(reading.value) >= fabs(number))
            return false;
        sum += reading.value;
        weight += fabs(reading.value);
        count += reading.value != 0;
    }
    if (count < (judge->signs.says_total ? 2 : TELLING_ROWS))
        return false;
    return judge->is_whole ? fabs(number - sum) <= 0.005 * fabs(sum)
                           : fabs(number) >= 0.99 * weight;
}

static void gather_signs(struct judge *judge)
{
    const adanet_value *cells = sample_cells(judge->sample, judge->record);
    size_t count = MIN(judge->sample->records[judge->record].count, JUDGED_COLUMNS);
    struct reading readings[JUDGED_COLUMNS];
    judge->signs = (struct signs){.last_misfit = ""};
    for (size_t i = 0; i < count; i++) {
        readings[i] = cell_read(&cells[i], &judge->conventions);
        judge->signs.fitting += readings[i].kind == CELL_DATE;
        judge->signs.numbers += readings[i].kind == CELL_NUMBER;
        if (readings[i].kind == CELL_WORD)
            weigh_word(judge, i, cells[i].text);
    }
    for (size_t i = 0; i < count; i++)
        judge->signs.sums += readings[i].kind == CELL_NUMBER && is_sum(judge, i, readings[i].value);
}

/* Whether a blank line lies between a record and the next one in. */
static bool has_gap(const struct sample *sample, size_t record)
{
    const struct record *own = &sample->records[record];
    return record + 1 < sample->count &&
           MAX(own[0].line, own[1].line) > MIN(own[0].next_line, own[1].next_line);
}

enum verdict {
    ROW,
    REMARK, /* a few words, which are a row unless what lies further in is not */
    DOUBTFUL,
    NO_ROW,
};

static enum verdict judge_record(struct judge *judge)
{
    const struct sample *sample = judge->sample;
    const struct record *own = &sample->records[judge->record];
    const struct signs *signs = &judge->signs;
    gather_signs(judge);
    bool adds_up = 2 * signs->sums > signs->numbers && signs->fitting == 0;
    if ((signs->says_total && signs->sums > 0) || (adds_up && judge->is_whole && signs->sums > 1))
        return NO_ROW;
    if (adds_up ||
        (signs->says_total && signs->fitting == 0 && sample->count > judge->record + TELLING_ROWS))
        return DOUBTFUL;
    if (signs->fitting + signs->numbers > 0)
        return signs->misfits > signs->fitting + signs->numbers ? DOUBTFUL : ROW;

    bool is_short = own->count < sample->width;
    bool is_remark = signs->misfits + signs->novel + signs->names > 0 &&
                     (is_short || signs->misfits > 0 || own->filled == 1);
    /* A blank line sets nothing apart where it is a row, or where it follows every row. */
    if (is_remark && sample->width > 1 && has_gap(sample, judge->record) &&
        !(has_gap(sample, judge->record + 1) && has_gap(sample, judge->record + 2)))
        return NO_ROW;
    bool is_odd = signs->misfits + signs->novel + is_short > signs->names + 1;
    bool is_bare = signs->names == 0 && sample->width > 2 && 2 * own->filled <= sample->width;
    if (signs->misfits > 0)
        return is_odd || is_bare ? NO_ROW : DOUBTFUL;
    if (is_remark)
        return REMARK;
    return is_odd ? DOUBTFUL : ROW;
}

struct margin margin_find(const struct reader *reader, const struct sample *sample, size_t first,
                          bool is_whole)
{
    struct judge judge = {sample, first, is_whole, reader->expected->options->conventions, {0}};
    if (!judge.conventions.decimal_given && sample->tokenizer->syntax.delimiter == ';')
        judge.conventions.decimal = ',';
    struct margin margin = {0};
    for (; judge.record < MIN(sample->count, first + MOST_MARGIN_ROWS - 1); judge.record++) {
        if (sample->records[judge.record].count < sample->width &&
            sample_is_comment(sample, judge.record))
            continue;
        enum verdict verdict = judge_record(&judge);
        if (verdict == ROW)
            break;
        if (verdict != REMARK)
            margin = (struct margin){judge.record + 1 - first, verdict == DOUBTFUL};
    }
    return margin;
}
