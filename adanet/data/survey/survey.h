/* A pass over the training table that gathers what is needed to type and fit each column. */
#pragma once

#include "adanet/base/system/pool.h"
#include "adanet/data/read/source.h"
#include "adanet/data/survey/summary.h"
#include "adanet/data/values/plain.h"

enum { EXAMPLE_COUNT = 3, WEIGHED_TEXTS = 8, REASON_SIZE = 160 };

struct example {
    char text[EXCERPT_SIZE];
    const struct reader *reader;
    size_t line;
};

struct extreme {
    double value;
    struct example cell;
};

/* What one pass found in a column, read as the type it then had. */
struct findings {
    /* Of all rows. */
    struct evidence evidence, in_file; /* of the files surveyed, and of the one under way */
    bool was_misread, doubts_decimal, doubts_order; /* in some file */
    struct tally
        units; /* other than the column's, counted by cell for money and else by spelling */
    struct example examples[CELL_WORD + 1][EXAMPLE_COUNT]; /* the first cells of each kind */
    size_t steps;                                          /* numbers one above the last */
    double last;
    struct padding padding;        /* the widest around a category */
    struct example first_infinity; /* its reader is NULL if there is none */

    /* Of the rows that have a target. */
    struct tally texts; /* categorical: each spelling; otherwise each stray, and each label */
    size_t text_bytes;
    struct tally labels;   /* a numeric target's values, each counted by its place in `texts` */
    bool gave_up_on_texts; /* they were many, and nearly all different */
    struct summary *parts; /* one if numeric, PART_COUNT for dates */
    int part_count;
    size_t infinities;
    struct extreme extremes[2];         /* a numeric target's least and greatest */
    double text_weights[WEIGHED_TEXTS]; /* under --weight, of a target's first `texts` */
};

/* A column's decimal mark and date order, as far as they are settled. */
struct marks {
    char decimal; /* or 0 */
    uint8_t order;
    bool has_order;
};

struct column {
    const char *name;
    enum column_role role;
    enum column_type type; /* never COLUMN_IGNORED: a column left out has ROLE_NONE */
    bool type_given;
    bool also_input; /* the time, unless it is ignored */
    bool is_logical; /* TRUE and FALSE, among which NA is no label */
    bool was_tried_as_dates;
    struct marks marks;             /* for files that do not show their own */
    struct conventions conventions; /* of the current file */
    char reason[REASON_SIZE];
    struct findings found;
    bool failed; /* memory ran out */
};

struct survey {
    struct arena arena;
    struct data_options options;
    struct source source;
    struct pool *pool;
    const adanet_observer *observer;
    struct column *columns;
    int column_count;
    struct marks *file_marks; /* files x columns */
    int *targets;             /* columns, in the user's order */
    int target_count;
    int weight, time; /* columns, or -1 */
    size_t rows, labelled_rows;
    size_t weightless_rows; /* which count nowhere else */
    int extra_copies;       /* each row is surveyed this many times more */
    bool *is_labelled;      /* per row of the current block */
    size_t labelled_capacity;
};

/* source_next(), without the rows of weight 0. */
adanet_status survey_next(struct survey *survey, adanet_error *err);

/* Gathers every column's findings afresh, from the whole table or from its first block. */
adanet_status survey_run(struct survey *survey, bool whole, adanet_error *err);

/* Refuses a table whose encoded rows would not fit in memory. */
adanet_status survey_check_size(const struct survey *survey, size_t values_per_row,
                                adanet_error *err);

/* Whether a row of the source's current block has a value for any target. */
bool survey_has_targets(const struct survey *survey, size_t row);

/* "'12' on line 7", and of which file if there are several. */
enum { EXAMPLE_WORDS_SIZE = EXCERPT_SIZE + PLACE_SIZE };
const char *example_words(const struct survey *survey, const struct example *example,
                          char out[EXAMPLE_WORDS_SIZE]);

/* Releases the findings, and keeps the decisions. */
void survey_forget(struct survey *survey);
void survey_free(struct survey *survey);

/* A column's name on one line, for a message. */
#define SHOWN(column) span_excerpt(span_of((column)->name), (char[EXCERPT_SIZE]){0})
