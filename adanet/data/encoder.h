/* How raw cells become encoded rows. Fitted on training rows; travels in the model. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "adanet/base/json.h"
#include "adanet/base/memory.h"

enum column_type { COLUMN_NUMERIC, COLUMN_CATEGORICAL, COLUMN_DATETIME, COLUMN_IGNORED };

/* A column of the table that the model reads. */
struct input_column {
    const char *name;
    enum column_type type;
};

enum { MAX_KNOTS = 257 };

/* One number that networks see: a numeric column, or one part of a date. */
struct number_feature {
    const char *name;
    int input;            /* position in the encoder's inputs */
    double center, scale; /* the median, and the gap between quartiles or a fallback; scale > 0 */
    bool has_missing;     /* whether any training row lacked it */
    /* Rising encoded values, from the least seen to the greatest: every distinct one if they fit,
     * else quantiles in which a value counts at most 5 times, so that a column of mostly zeros
     * keeps its detail. */
    const float *knots;
    int knot_count; /* 1 to MAX_KNOTS */
};

/* A spelling of a category, and its code. Rare spellings share one. */
struct level {
    const char *text;
    double number; /* its value if it reads as a number, else NaN */
    uint32_t code;
};

/* One code that networks see. Every code below level_count occurs in the training rows. */
struct category_feature {
    const char *name;
    int input;
    /* A second view of a numeric column of whole numbers with over 16 values, which may be
     * identifiers. Only layers that ask for codes read it. */
    bool from_numbers;
    int level_count;
    uint32_t unknown_code, missing_code;
    const struct level *levels;
    size_t spelling_count;
};

enum target_kind { TARGET_REGRESSION, TARGET_BINARY, TARGET_MULTICLASS };

struct target {
    const char *name;
    enum target_kind kind;
    const char *const *labels; /* as the data spells them; a binary target's positive is labels[1] */
    int label_count;
    double center, scale; /* regression: the mean and the standard deviation, or 0 and 1 */
};

struct encoder {
    struct arena arena;
    struct input_column *inputs; /* in file order */
    struct number_feature *numbers;
    struct category_feature *categories;
    struct target *targets;
    int input_count, number_count, category_count, target_count;
};

/* NULL or not whole when memory ran out. */
cJSON *encoder_to_json(const struct encoder *encoder);

/* Trusts nothing: ADANET_ERR_DATA unless every promise made above holds. */
adanet_status encoder_from_json(const cJSON *json, struct encoder **out, adanet_error *err);

void encoder_free(struct encoder *encoder);
