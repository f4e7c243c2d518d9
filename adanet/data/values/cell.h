/* What one cell holds, under the conventions of its column. */
#pragma once

#include <math.h>
#include <stdint.h>

#include "adanet/base/fields.h"
#include "adanet/data/values/date.h"
#include "adanet/data/values/number.h"

/* Each ends with NULL. Marks and NA words count in any case; in another, the words are names. */
extern const char *const missing_marks[], *const missing_words[], *const na_words[];

/* The user's own spellings of a missing value. A number or date matches however it is spelled. */
struct missing_values {
    struct text_list texts;
    const double *numbers; /* for each text; NaN for a word */
};

/* Copies both lists into `arena`, which tells of a failure. */
struct missing_values missing_values_join(struct text_list first, struct text_list second,
                                          struct arena *arena);

bool missing_has_number(const struct missing_values *missing, double number);

struct conventions {
    char decimal; /* '.' or ',' */
    enum date_order order;
    /* Unless the user gave them, they yield to a cell that only another convention can read. */
    bool decimal_given, order_given;
    struct missing_values missing;
    char unit[UNIT_SIZE];   /* if set, a number may carry this unit, and no other */
    int first_year;         /* see date_read() */
    bool numbers_are_dates; /* see date_of_number() */
    bool are_labels;        /* the file declares them, so each spelling is one, even ? or N/A */
    bool are_numbers;       /* the file declares them, so none is a date's seconds */
    /* As such a model reads: times in UTC, ASCII digits, 007 as 7, missing dates by their text. */
    bool is_format_1;
};

/* The seconds that one of the user's missing texts stands for, or NaN. */
double missing_date(const struct conventions *conventions, int index);
bool missing_has_date(const struct conventions *conventions, double seconds);

enum cell_kind {
    CELL_NUMBER,
    CELL_DATE,
    CELL_WORD,
    CELL_NA, /* NA, None and the like: missing among numbers, but a word among words */
    CELL_MISSING,
    CELL_KIND_COUNT
};

static inline bool kind_is_value(enum cell_kind kind)
{
    return kind == CELL_NUMBER || kind == CELL_DATE;
}

static inline bool kind_is_blank(enum cell_kind kind)
{
    return kind == CELL_NA || kind == CELL_MISSING;
}

struct reading {
    double value; /* a number, which may be infinite, or a date's seconds; else NaN */
    uint8_t kind;
    uint8_t form;          /* of a number */
    uint8_t orders;        /* that can read a date */
    uint8_t unit;          /* of a number */
    bool has_leading_zero; /* a number such as 007, which may be a code */
    bool has_short_year;
    int16_t zone; /* the minutes by which a date's clock leads UTC */
};

/* Beyond this a number counts as infinite, so that sums of squares stay finite. */
#define LARGEST_NUMBER 1e140

struct reading cell_read(const adanet_value *cell, const struct conventions *conventions);

/* Its trimmed text. That of a cell which holds a number is written to `scratch`. */
struct span cell_text(const adanet_value *cell, char scratch[NUMBER_TEXT_SIZE]);
const char *cell_excerpt(const adanet_value *cell, char out[EXCERPT_SIZE]);
#define CELL_EXCERPT(cell) cell_excerpt(cell, (char[EXCERPT_SIZE]){0})

enum { CELL_PADDING = 8 };

/* One column of a block of rows. It is small enough to be passed in registers. */
struct cells {
    const adanet_value *first;
    uint32_t stride;
    bool is_padded; /* each has a text, from whose end CELL_PADDING bytes may be read */
};

static inline const adanet_value *cell_at(struct cells cells, size_t row)
{
    return cells.first + row * cells.stride;
}
