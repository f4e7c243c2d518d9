#include "adanet/data/read/delimited/dialect.h"

#include <string.h>

bool sample_is_comment(const struct record_sample *sample, size_t record)
{
    const char *text = sample_cells(sample, record)->text;
    return text[0] == '#' || strncmp(text, "//", 2) == 0 || strncmp(text, "% ", 2) == 0;
}

/* Counts the records of `width` fields. Comments count only where there is nothing else. */
static size_t count_of_width(const struct record_sample *sample, size_t width)
{
    size_t counts[2] = {0};
    bool only_comments = true;
    for (size_t r = 0; r < sample->count; r++) {
        bool comment = sample_is_comment(sample, r);
        counts[comment] += sample->records[r].count == width;
        only_comments &= comment;
    }
    return counts[only_comments];
}

static void find_width(struct record_sample *sample)
{
    size_t most = 0;
    sample->width = 0;
    for (size_t r = 0; r < sample->count; r++) {
        size_t width = sample->records[r].count;
        size_t count = width == sample->width ? 0 : count_of_width(sample, width);
        if (count > most || (count == most && sample->width <= 1)) {
            most = count;
            sample->width = width;
        }
    }
}

struct opening {
    struct span text;
    bool is_final;
    size_t line;
};

/* Splits the next record that is not blank, if there is one. */
static bool take_record(struct record_sample *sample, const char *origin, struct record *out)
{
    struct tokenizer *tokenizer = sample->tokenizer;
    struct record record;
    do {
        record = (struct record){.first = tokenizer->count,
                                 .offset = (size_t)(tokenizer->at - origin),
                                 .line = tokenizer->line};
        sample->end = tokenizer_next(tokenizer);
        if (sample->end != TOKEN_RECORD)
            return false;
        record.count = tokenizer->count - record.first;
        for (size_t i = record.first; i < tokenizer->count; i++)
            record.filled += !is_blank(&tokenizer->cells[i]);
        if (record.filled == 0)
            tokenizer->count = record.first;
    } while (record.filled == 0);
    record.next_offset = (size_t)(tokenizer->at - origin);
    record.next_line = tokenizer->line;
    *out = record;
    return true;
}

static bool fill_sample(struct record_sample *sample, struct syntax syntax,
                        const struct opening *opening)
{
    sample->tokenizer->syntax = syntax;
    if (!tokenizer_start(sample->tokenizer, opening->text, opening->is_final, opening->line))
        return false;
    sample->count = 0;
    while (sample->count < SAMPLE_RECORDS &&
           take_record(sample, opening->text.text, &sample->records[sample->count]))
        sample->count++;
    find_width(sample);
    return sample->end != TOKEN_NO_MEMORY;
}

bool sample_last_records(struct record_sample *sample, struct span text, size_t line)
{
    struct record ring[SAMPLE_RECORDS];
    size_t taken = 0;
    if (!tokenizer_start(sample->tokenizer, text, true, line))
        return false;
    while (take_record(sample, text.text, &ring[taken % SAMPLE_RECORDS]))
        taken++;
    for (sample->count = 0; sample->count < MIN(taken, SAMPLE_RECORDS); sample->count++)
        sample->records[sample->count] = ring[(taken - 1 - sample->count) % SAMPLE_RECORDS];
    return sample->end != TOKEN_NO_MEMORY;
}

/* Whether a bare field holds a quote or another likely delimiter, other than as a decimal comma. */
static bool has_unsplit_field(const struct record_sample *sample, size_t record)
{
    const adanet_value *cells = sample_cells(sample, record);
    for (size_t i = 0; i < MIN(sample->records[record].count, JUDGED_COLUMNS); i++) {
        const char *mark = strpbrk(cells[i].text, ",;\t|\"");
        if (mark && !tokenizer_was_quoted(&cells[i]) &&
            !kind_is_value(cell_read(&cells[i], &USUAL_CONVENTIONS).kind))
            return true;
    }
    return false;
}

/* How well the sample's syntax makes a table of the text; 0 is no better than one column. */
static double judge(const struct record_sample *sample)
{
    /* After narrow records, such a one is only a long text, split at its spaces or commas. */
    if (sample->end == TOKEN_TOO_WIDE && sample->count == 0)
        return SAMPLE_RECORDS;
    double score = 0;
    size_t regular = 0;
    size_t records = 0;
    for (size_t r = 0; r < sample->count; r++) {
        bool fits = sample->records[r].count == sample->width;
        records += fits || !sample_is_comment(sample, r);
        regular += fits;
        size_t lines = sample->records[r].next_line - sample->records[r].line;
        if (fits)
            score += (double)lines * (has_unsplit_field(sample, r) ? 0.25 : 1);
    }
    /* Spaces are common in plain text, so they must divide nearly every line alike. */
    bool spaces = sample->tokenizer->syntax.delimiter == ' ';
    if (sample->width < 2 || (spaces && regular * 4 < records * 3))
        return 0;
    return score / (double)(1 + (sample->tokenizer->stray_quotes > regular / 2));
}

static size_t count_irregularities(const struct record_sample *sample)
{
    return sample->tokenizer->stray_quotes + sample->count - count_of_width(sample, sample->width) +
           (sample->end == TOKEN_OPEN_QUOTE ? SAMPLE_RECORDS : 0);
}

static bool uses_single_quotes(struct span text, char delimiter)
{
    return !memchr(text.text, '"', text.size) &&
           (*text.text == '\'' || strstr(text.text, (const char[]){delimiter, '\'', '\0'})) &&
           (strstr(text.text, (const char[]){'\'', delimiter, '\0'}) || strstr(text.text, "'\n") ||
            strstr(text.text, "'\r"));
}

/* Fills the sample with the quoting that suits this delimiter best. */
static bool try_delimiter(struct record_sample *sample, char delimiter,
                          const struct opening *opening, const struct data_options *options)
{
    struct syntax usual = {delimiter, (char)(options->quote ? *options->quote : '"'),
                           options->backslash_escapes == ANSWER_YES};
    struct syntax other = usual;
    size_t handicap = 0;
    if (!options->quote && uses_single_quotes(opening->text, delimiter)) {
        other.quote = '\'';
    } else if (options->backslash_escapes == ANSWER_AUTO && strstr(opening->text.text, "\\\"")) {
        other.backslash_escapes = true;
        handicap = 1;
    } else {
        return fill_sample(sample, usual, opening);
    }
    if (!fill_sample(sample, other, opening))
        return false;
    size_t irregularities = count_irregularities(sample) + handicap;
    if (!fill_sample(sample, usual, opening))
        return false;
    return irregularities > count_irregularities(sample) || fill_sample(sample, other, opening);
}

bool dialect_find_syntax(struct record_sample *sample, struct span text, bool is_final, size_t line,
                         const struct data_options *options)
{
    const struct opening opening = {text, is_final, line};
    char best = (char)(options->delimiter ? options->delimiter : ',');
    double best_score = 0;
    /* Among equals the first wins: a comma may as well be a decimal mark. */
    for (const char *next = options->delimiter ? "" : "\t;| ,"; *next; next++) {
        if (!memchr(text.text, *next, text.size) && (*next != ' ' || best != '\t'))
            continue;
        if (!try_delimiter(sample, *next, &opening, options))
            return false;
        double score = judge(sample);
        if (score > best_score) {
            best = *next;
            best_score = score;
        }
    }
    return try_delimiter(sample, best, &opening, options);
}
