/* Guesses how delimited text is laid out, from its first and last records. */
#pragma once

#include "adanet/data/read/reader.h"

enum {
    SAMPLE_RECORDS = 200,
    TELLING_ROWS = 10,    /* enough to tell what is usual in a column */
    JUDGED_COLUMNS = 256, /* enough to tell a header or a delimiter by */
};

#define USUAL_CONVENTIONS ((const struct conventions){.decimal = '.'})

struct record {
    size_t first, count; /* its fields among the tokenizer's cells */
    size_t filled;       /* how many are not blank */
    size_t offset, line; /* where it starts */
    size_t next_offset, next_line;
};

/* The records at one end of a table that are not blank, from that end inwards. */
struct record_sample {
    struct tokenizer *tokenizer;
    struct record records[SAMPLE_RECORDS];
    size_t count;
    size_t width;   /* the commonest number of fields */
    enum token end; /* why it holds no more */
};

static inline const adanet_value *sample_cells(const struct record_sample *sample, size_t record)
{
    return sample->tokenizer->cells + sample->records[record].first;
}

static inline bool is_blank(const adanet_value *cell)
{
    return (signed char)*cell->text <= ' ' && span_trimmed(cell->text).size == 0;
}

bool sample_is_comment(const struct record_sample *sample, size_t record);

/* Sets the syntax of the sample's tokenizer, and fills the sample. False means no memory. */
bool dialect_find_syntax(struct record_sample *sample, struct span text, bool is_final, size_t line,
                         const struct data_options *options);

/* Fills the sample from the end of the text, by its tokenizer's syntax. False means no memory. */
bool sample_last_records(struct record_sample *sample, struct span text, size_t line);

/* Whether what split into two columns is one, of decimal commas under an expected name. */
bool dialect_is_one_column(const struct record_sample *sample, const struct expectations *expected);

/* The first record that is no title or comment. */
size_t dialect_find_start(const struct record_sample *sample, const struct expectations *expected);

bool dialect_is_header(const struct record_sample *sample, size_t record,
                       const struct expectations *expected);

/* Whether a record that was taken for a header could be data after all. */
bool dialect_may_be_row(const struct record_sample *sample, size_t record,
                        const struct expectations *expected);

enum verdict {
    VERDICT_ROW,
    VERDICT_REMARK, /* a few words, which are a row unless what lies further in is not */
    VERDICT_DOUBTFUL,
    VERDICT_NO_ROW,
    VERDICT_SUBTOTAL, /* others lie among the rows */
};

/* The records from `first` inwards that are not rows: a second header, units, totals or notes. */
struct margin {
    size_t count;
    enum verdict verdict; /* on the inmost */
};

/* `is_whole` says that the sample reaches the table's other end. */
struct margin margin_find(const struct reader *reader, const struct record_sample *sample,
                          size_t first, bool is_whole);
