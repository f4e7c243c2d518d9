/* A column of the training table: what was found in it, and what was decided. */
#pragma once

#include "adanet/data/read/reader.h"
#include "adanet/data/survey/levels.h"
#include "adanet/data/survey/summary.h"
#include "adanet/data/values/evidence.h"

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
    struct tally units; /* besides its own, by cell for money and else by spelling */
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
    struct level_list levels; /* of a categorical column that is used; see levels_find() */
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
    /* These are surveyed as categories, and give a bag. Only repeated phrases keep their levels. */
    bool reads_text, is_sparse, keeps_levels;
    struct marks marks;             /* for files that do not show their own */
    struct conventions conventions; /* of the current file */
    char reason[REASON_SIZE];
    struct findings found;
    bool failed; /* memory ran out */
};

static inline bool column_is_only_bag(const struct column *column)
{
    return (column->reads_text || column->is_sparse) && !column->keeps_levels;
}

/* The type that the encoder gives it. */
enum column_type column_final_type(const struct column *column);

/* Cells that are neither of the column's type nor missing. */
size_t column_strays(const struct column *column);
size_t column_missing(const struct column *column);

/* Whether a word of its name is one of `words`. */
bool column_is_named(const struct column *column, const char *const *words);

/* Sets its reason. */
void column_explain(struct column *column, const char *format, ...) PRINTF_LIKE(2, 3);

/* "'12' on line 7", and of which file if there are several. */
enum { EXAMPLE_SIZE = EXCERPT_SIZE + PLACE_SIZE };
const char *example_words(const struct example *example, char out[EXAMPLE_SIZE]);
#define EXAMPLE(example) example_words(example, (char[EXAMPLE_SIZE]){0})
