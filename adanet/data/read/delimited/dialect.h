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
