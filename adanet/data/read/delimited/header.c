#include "adanet/data/read/delimited/header.h"

#include <string.h>

#include "adanet/data/read/names.h"

enum { MOST_PREAMBLE_LINES = 30 };

bool header_is_of_one_column(const struct record_sample *sample,
                             const struct expectations *expected)
{
    if (sample->count < 2 || sample->records->count > 1 || sample->width != 2 ||
        sample->tokenizer->syntax.delimiter != ',' || expected->options->delimiter)
        return false;
    return names_find(expected->names, sample_cells(sample, 0)->text) >= 0;
}

/* What stands below a cell, in its column. */
struct below {
    size_t kinds[CELL_KIND_COUNT];
    size_t repeats; /* cells that equal the one above them */
    bool recurs;    /* the cell itself comes again */
    bool fractions;
    double least, greatest;
};

static struct below look_below(const struct record_sample *sample, size_t record, size_t column)
{
    const char *own = sample_cells(sample, record)[column].text;
    const char *above = own;
    struct below below = {.least = INFINITY, .greatest = -INFINITY};
    for (size_t r = record + 1; r < sample->count; r++) {
        if (sample->records[r].count <= column)
            continue;
        const adanet_value *cell = sample_cells(sample, r) + column;
        struct reading reading = cell_read(cell, &USUAL_CONVENTIONS);
        below.kinds[reading.kind]++;
        below.recurs |= strcmp(cell->text, own) == 0;
        below.repeats += reading.kind == CELL_WORD && strcmp(cell->text, above) == 0;
        above = cell->text;
        if (reading.kind != CELL_NUMBER)
            continue;
        below.fractions |= reading.value != floor(reading.value);
        below.least = MIN(below.least, reading.value);
        below.greatest = MAX(below.greatest, reading.value);
    }
    return below;
}

/* Whether a number is unlike the cells below it. */
static bool is_misfit(double number, const struct below *below)
{
    size_t numbers = below->kinds[CELL_NUMBER];
    if (numbers + below->kinds[CELL_DATE] + below->kinds[CELL_WORD] < TELLING_ROWS)
        return false;
    double range = below->greatest - below->least;
    return numbers == 0 || number < below->least - range / 2 ||
           number > below->greatest + range / 2;
}

/* What the cells of a record say about it, set against the records below. */
struct votes {
    size_t header;               /* words above numbers or dates, and dates above numbers */
    size_t data;                 /* other numbers and dates, and words that come again below */
    size_t novel;                /* words that never come again, where others keep doing so */
    size_t numbers, consecutive; /* as in "0,1,2" or "2019,2020,2021" */
    size_t rising;               /* as in "400,402,405" */
    size_t years, above_fractions, misfits;
    double last;
};

static void vote(const struct record_sample *sample, size_t record, size_t column,
                 struct votes *votes)
{
    struct reading own = cell_read(sample_cells(sample, record) + column, &USUAL_CONVENTIONS);
    struct below below = look_below(sample, record, column);
    const size_t *kinds = below.kinds;
    if ((own.kind == CELL_WORD && kinds[CELL_NUMBER] + kinds[CELL_DATE] > kinds[CELL_WORD]) ||
        (own.kind == CELL_DATE && kinds[CELL_NUMBER] > kinds[CELL_DATE] + kinds[CELL_WORD]))
        votes->header++;
    else if (kind_is_value(own.kind) || (own.kind == CELL_WORD && below.recurs))
        votes->data++;
    else if (own.kind == CELL_WORD && kinds[CELL_WORD] >= TELLING_ROWS)
        votes->novel += below.repeats * 5 >= kinds[CELL_WORD];
    if (own.kind != CELL_NUMBER)
        return;
    votes->consecutive +=
        own.form == FORM_PLAIN && (!votes->numbers || own.value == votes->last + 1);
    votes->rising += !votes->numbers || own.value > votes->last;
    votes->years += own.value >= 1900 && own.value <= 2100 && !below.recurs;
    votes->above_fractions += below.fractions;
    votes->misfits += is_misfit(own.value, &below);
    votes->numbers++;
    votes->last = own.value;
}

static bool holds_expected_name(const struct record_sample *sample, size_t record,
                                const struct expectations *expected)
{
    const adanet_value *cells = sample_cells(sample, record);
    size_t count = sample->records[record].count;
    size_t names = 0;
    size_t values = 0;
    for (size_t i = 0; i < count; i++) {
        enum cell_kind kind = cell_read(&cells[i], &USUAL_CONVENTIONS).kind;
        if (tally_find_text(expected->names, span_trimmed(cells[i].text)) >= 0)
            names += kind != CELL_NUMBER;
        else
            values += kind_is_value(kind);
    }
    /* Where every name is known, a row of values may still hold one, such as "y". */
    return names > (expected->names->count >= count ? values : 0);
}

/* Columns may be named by numbers: positions, years, or the wavelengths of a spectrum. */
static bool are_numbers_names(const struct votes *votes, const adanet_value *cells, size_t count)
{
    bool all_rise = votes->numbers >= 3 && votes->rising == votes->numbers;
    if (all_rise && 2 * (votes->misfits + votes->header) > votes->numbers)
        return true;
    if (votes->numbers < 2 || votes->consecutive + (count > JUDGED_COLUMNS) < votes->numbers)
        return false;
    /* pandas names its columns 0, 1, 2... unless told otherwise, and its index not at all. */
    bool has_index = *cells->text == '\0';
    bool positions = strcmp(cells[has_index].text, "0") == 0 &&
                     (votes->numbers >= 6 || votes->above_fractions == votes->numbers ||
                      (votes->numbers + has_index == count && (has_index || votes->misfits > 0)));
    return positions || votes->header > 0 || votes->years == votes->numbers;
}

static struct votes votes_of(const struct record_sample *sample, size_t record)
{
    struct votes votes = {0};
    size_t count = sample->records[record].count;
    /* In a wide table, the last columns are the likeliest to differ from the rest. */
    for (size_t i = 0; i < count; i++)
        if (i < JUDGED_COLUMNS / 2 || count - i <= JUDGED_COLUMNS / 2)
            vote(sample, record, i, &votes);
    return votes;
}

static enum answer looks_like_header(const struct record_sample *sample, size_t record,
                                     const struct expectations *expected)
{
    if (holds_expected_name(sample, record, expected))
        return ANSWER_YES;
    struct votes votes = votes_of(sample, record);
    if (are_numbers_names(&votes, sample_cells(sample, record), sample->records[record].count) ||
        (votes.header > 0 && votes.header >= votes.data) ||
        (votes.data > 0 && votes.header + votes.novel > votes.data))
        return ANSWER_YES;
    return votes.data > 0 ? ANSWER_NO : ANSWER_AUTO;
}

bool header_is_at(const struct record_sample *sample, size_t record,
                  const struct expectations *expected)
{
    enum answer answer = expected->options->header;
    if (answer == ANSWER_AUTO)
        answer = looks_like_header(sample, record, expected);
    return answer == ANSWER_AUTO ? !expected->no_header : answer == ANSWER_YES;
}

bool header_may_be_row(const struct record_sample *sample, size_t record,
                       const struct expectations *expected)
{
    if (holds_expected_name(sample, record, expected))
        return false;
    struct votes votes = votes_of(sample, record);
    return votes.data > 0 || votes.header + votes.novel == 0;
}

/* A comment, unless it is a row whose first value starts with #, as a colour does. */
static bool is_remark(const struct record_sample *sample, size_t record)
{
    const char *text = sample_cells(sample, record)->text;
    if (text[0] != '#' || text[1] <= ' ' || sample->records[record].count != sample->width)
        return sample_is_comment(sample, record);
    struct votes votes = votes_of(sample, record);
    return votes.header > 0 || votes.data == 0;
}

/* A title fills few cells, whether or not a spreadsheet padded it with delimiters. */
static bool may_be_title(const struct record_sample *sample, size_t record)
{
    const struct record *own = &sample->records[record];
    return is_remark(sample, record) || own->count != sample->width ||
           (sample->width > 1 && own->filled <= sample->width / 2);
}

/* A preamble may also be as wide as the table. Then its lines do not fit the columns, and the
 * header stands apart from them, or holds a name that they lack. Gives the header, or else 0. */
static size_t pass_wide_preamble(const struct record_sample *sample, size_t record,
                                 const struct expectations *expected)
{
    for (; record + 1 < sample->count && !holds_expected_name(sample, record, expected); record++) {
        const struct record *next = &sample->records[record + 1];
        struct votes votes = votes_of(sample, record + 1);
        if (next->count == sample->width && votes.header > 0 && votes.data == 0 &&
            (next->line > next[-1].next_line || holds_expected_name(sample, record + 1, expected)))
            return record + 1;
        if (votes.header == 0 || record >= MOST_PREAMBLE_LINES)
            break;
    }
    return 0;
}

size_t header_find_start(const struct record_sample *sample, const struct expectations *expected)
{
    size_t full = 0;
    while (full < sample->count && may_be_title(sample, full))
        full++;
    size_t header = pass_wide_preamble(sample, full, expected);
    if (header > 0)
        return header;
    if (full == 0)
        return 0;
    /* Whatever stands above a header is a title, unless the user named a column in it. */
    if (full < sample->count) {
        enum answer answer = looks_like_header(sample, full, expected);
        if (answer == ANSWER_YES ||
            (answer == ANSWER_AUTO && sample->records[full - 1].filled == 1 &&
             !holds_expected_name(sample, full - 1, expected)))
            return full;
    }
    /* Otherwise only comments and lines without a delimiter are. A comment just above the rows,
     * with as many fields, is their header. */
    size_t start = 0;
    for (; start < full && start + 1 < sample->count; start++) {
        size_t count = sample->records[start].count;
        bool lone_mark = sample->tokenizer->syntax.delimiter == ' ' &&
                         strcmp(sample_cells(sample, start)->text, "#") == 0;
        bool fits = count > 1 && count - lone_mark == sample->width;
        if (is_remark(sample, start) ? fits && (start + 1 == full || full == sample->count)
                                     : count > 1 || sample->width == 1)
            break;
    }
    return start;
}
