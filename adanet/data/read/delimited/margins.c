#include "adanet/data/read/delimited/margins.h"

#include <string.h>

enum {
    FEW_LEVELS = 12,
    LABEL_COLUMNS = 8, /* a subtotal has its label in one of the first */
    TELLING_LEAD = 32, /* so many more labels that are no subtotals show that none is */
};

static const char *const MEAN_WORDS[] = {"average", "avg", "mean", "median", NULL};
static const char *const TOTAL_WORDS[] = {"total", "total:", "totals", "grand total", "sum",
                                          "all",   "gesamt", "summe",  "totaal",      "totale",
                                          "Итого", "合计",   "合計",   "总计",        NULL};

/* What the cells of a record are, in their columns. */
struct signs {
    size_t fitting;        /* words that come again */
    size_t misfits;        /* different words, where others have numbers or dates */
    size_t novel;          /* words that never come again, where the others keep doing so */
    size_t names;          /* other words, as a column of names or remarks has */
    size_t values;         /* numbers and dates */
    size_t sums;           /* numbers that add up their columns... */
    size_t end;            /* ...as far as this record, where another total is */
    bool mentions_total;   /* as "Total Recall" does too */
    bool is_named_summary; /* it is called "Total" or "Mean", and nothing more */
    const char *last_misfit;
};

struct judge {
    const struct record_sample *sample;
    size_t record;
    bool is_whole;
    struct conventions conventions;
    struct signs signs;
};

/* NULL where the record is short. */
static const adanet_value *cell_of(const struct record_sample *sample, size_t record, size_t column)
{
    return column < sample->records[record].count ? sample_cells(sample, record) + column : NULL;
}

static bool mentions_total(const adanet_value *cell)
{
    struct span text = span_trimmed(cell ? cell->text : "");
    size_t size = MIN(text.size, strlen("total"));
    return span_is_one_of(text, TOTAL_WORDS) || span_take(&text, "total") ||
           span_take(&(struct span){text.text + text.size - size, size}, "total");
}

static void weigh_word(struct judge *judge, size_t column, const char *word)
{
    const struct record_sample *sample = judge->sample;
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
        if (kind_is_value(kind) && values++ == 0 && words < TELLING_ROWS)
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
    signs->is_named_summary |= span_is_one_of(span_trimmed(word), TOTAL_WORDS) ||
                               span_is_one_of(span_trimmed(word), MEAN_WORDS);
    if (is_note || (values > 2 * words + 1 && words <= 2)) {
        signs->misfits += strcmp(word, signs->last_misfit) != 0;
        signs->last_misfit = word;
    } else if (level_count < FEW_LEVELS && words >= MAX(TELLING_ROWS, 4 * level_count)) {
        signs->novel++;
    } else {
        signs->names++;
    }
}

/* Whether a number is its column's sum or, where only a part is in sight, outweighs that part. With
 * no label it must dwarf each number too, as a series that doubles also adds up. */
static bool is_sum(const struct judge *judge, size_t column, double number)
{
    const struct signs *signs = &judge->signs;
    double sum = 0;
    double weight = 0;
    size_t count = 0;
    for (size_t r = judge->record + 1; r < signs->end; r++) {
        const adanet_value *cell = cell_of(judge->sample, r, column);
        struct reading reading = cell ? cell_read(cell, &judge->conventions) : (struct reading){0};
        if (reading.kind != CELL_NUMBER)
            continue;
        if (!signs->mentions_total && 2.5 * fabs(reading.value) >= fabs(number))
            return false;
        sum += reading.value;
        weight += fabs(reading.value);
        count += reading.value != 0;
    }
    if (count < (signs->mentions_total ? 2 : TELLING_ROWS))
        return false;
    if (judge->is_whole || signs->end < judge->sample->count)
        return fabs(number - sum) <= 0.005 * fabs(sum);
    return number * sum > 0 && fabs(number) >= 0.99 * weight;
}

static void gather_signs(struct judge *judge)
{
    const struct record_sample *sample = judge->sample;
    const adanet_value *cells = sample_cells(sample, judge->record);
    size_t count = MIN(sample->records[judge->record].count, JUDGED_COLUMNS);
    struct signs *signs = &judge->signs;
    struct reading readings[JUDGED_COLUMNS];
    *signs = (struct signs){.end = sample->count, .last_misfit = ""};
    for (size_t i = 0; i < count; i++) {
        readings[i] = cell_read(&cells[i], &judge->conventions);
        bool is_limit =
            strchr("<>", *cells[i].text) && *cells[i].text && is_digit(cells[i].text[1]);
        signs->values += kind_is_value(readings[i].kind) || is_limit;
        if (readings[i].kind == CELL_WORD && !is_limit)
            weigh_word(judge, i, cells[i].text);
        if (!mentions_total(&cells[i]))
            continue;
        signs->mentions_total = true;
        for (size_t r = judge->record + 1; r < signs->end; r++)
            if (mentions_total(cell_of(sample, r, i)))
                signs->end = r;
    }
    for (size_t i = 0; i < count; i++)
        signs->sums += readings[i].kind == CELL_NUMBER && is_sum(judge, i, readings[i].value);
}

/* Whether a blank line lies between a record and the next one in. */
static bool has_gap(const struct record_sample *sample, size_t record)
{
    const struct record *own = &sample->records[record];
    return record + 1 < sample->count &&
           MAX(own[0].line, own[1].line) > MIN(own[0].next_line, own[1].next_line);
}

static enum row_verdict judge_totals(const struct judge *judge)
{
    const struct signs *signs = &judge->signs;
    bool has_sums = 2 * signs->sums > signs->values;
    if (signs->fitting > 0)
        return has_sums && signs->mentions_total ? VERDICT_DOUBTFUL : VERDICT_ROW;
    if (signs->mentions_total ? signs->sums > 0 && signs->end == judge->sample->count
                              : has_sums && judge->is_whole && signs->sums > 1)
        return VERDICT_NO_ROW;
    bool has_telling_rows = judge->sample->count > judge->record + TELLING_ROWS;
    return has_sums || (signs->is_named_summary && has_telling_rows) ? VERDICT_DOUBTFUL
                                                                     : VERDICT_ROW;
}

static enum row_verdict judge_words(const struct judge *judge)
{
    const struct record_sample *sample = judge->sample;
    const struct record *own = &sample->records[judge->record];
    const struct signs *signs = &judge->signs;
    bool is_short = own->count < sample->width;
    bool is_remark = signs->fitting == 0 && signs->misfits + signs->novel + signs->names > 0 &&
                     (is_short || own->filled <= MIN(2, sample->width / 2));
    /* A blank line sets nothing apart where one follows every row. */
    if (is_remark && has_gap(sample, judge->record) &&
        !(has_gap(sample, judge->record + 1) && has_gap(sample, judge->record + 2)))
        return VERDICT_NO_ROW;
    size_t fitting = 2 * signs->fitting + signs->values; /* a level tells more than a number */
    bool is_odd = fitting == 0 && signs->misfits + signs->novel + is_short > signs->names + 1;
    bool is_bare =
        fitting + signs->names == 0 && sample->width > 2 && 2 * own->filled <= sample->width;
    if (signs->misfits > fitting)
        return is_odd || is_bare ? VERDICT_NO_ROW : VERDICT_DOUBTFUL;
    bool is_phrase =
        is_bare && signs->novel > 0 && strchr(sample_cells(sample, judge->record)->text, ' ');
    if (is_phrase || (is_odd && !is_remark))
        return VERDICT_DOUBTFUL;
    return is_remark ? VERDICT_REMARK : VERDICT_ROW;
}

static struct judge judge_from(const struct reader *reader, const struct record_sample *sample,
                               size_t first, bool is_whole)
{
    struct judge judge = {sample, first, is_whole, reader->expected->options->conventions, {0}};
    if (!judge.conventions.decimal_given && sample->tokenizer->syntax.delimiter == ';')
        judge.conventions.decimal = ',';
    return judge;
}

struct margin margin_find(const struct reader *reader, const struct record_sample *sample,
                          size_t first, bool is_whole)
{
    struct judge judge = judge_from(reader, sample, first, is_whole);
    struct margin margin = {0};
    bool has_values = false; /* among the remarks so far, which could then be sparse rows */
    for (; judge.record < MIN(sample->count, first + MOST_MARGIN_ROWS - 1); judge.record++) {
        if (sample->records[judge.record].count < sample->width &&
            sample_is_comment(sample, judge.record))
            continue;
        gather_signs(&judge);
        enum row_verdict verdict = judge_totals(&judge);
        if (verdict == VERDICT_ROW) {
            verdict = judge_words(&judge);
            has_values |= judge.signs.values > 0;
        }
        if (verdict == VERDICT_ROW)
            break;
        if (verdict == VERDICT_NO_ROW && has_values)
            verdict = VERDICT_DOUBTFUL;
        if (verdict != VERDICT_REMARK)
            margin = (struct margin){judge.record + 1 - first, verdict};
    }
    return margin;
}

static bool is_labelled_total(const adanet_value *cells, size_t count)
{
    for (size_t i = 0; i < MIN(count, LABEL_COLUMNS); i++)
        if (mentions_total(&cells[i]))
            return true;
    return false;
}

/* Whether a row of the block adds up those above it, or those below. */
static bool adds_up(struct reader *reader, size_t row, bool looks_up)
{
    const struct block *block = &reader->block;
    size_t width = reader->names.count, rows = looks_up ? row + 1 : block->rows - row;
    struct record_sample sample = {
        .tokenizer = &reader->tokenizer, .count = MIN(rows, SAMPLE_RECORDS), .width = width};
    for (size_t r = 0; r < sample.count; r++)
        sample.records[r] =
            (struct record){.first = (looks_up ? row - r : row + r) * width, .count = width};
    bool is_whole = rows == sample.count && (looks_up ? block->is_first : reader->stream.ended);
    struct judge judge = judge_from(reader, &sample, 0, is_whole);
    gather_signs(&judge);
    /* A large row may well outweigh a few others. */
    return 2 * judge.signs.sums > judge.signs.values &&
           (is_whole || judge.signs.end < sample.count || rows > 3 * TELLING_ROWS);
}

const size_t *margin_find_subtotal(struct reader *reader)
{
    const struct block *block = &reader->block;
    size_t width = reader->names.count;
    bool keeps_top = reader->expected->options->header_rows == 1;
    const size_t *found = NULL;
    if (block->is_first)
        reader->subtotal_lead = 0;
    for (size_t row = 0; row < block->rows && reader->subtotal_lead > -TELLING_LEAD; row++) {
        if (!is_labelled_total(reader->tokenizer.cells + row * width, width))
            continue;
        bool is_subtotal =
            adds_up(reader, row, true) || (!keeps_top && adds_up(reader, row, false));
        reader->subtotal_lead += is_subtotal ? 1 : -1;
        if (is_subtotal && !found)
            found = &block->lines[row];
    }
    return reader->subtotal_lead > 0 ? found : NULL;
}
