/* How raw cells become encoded rows. Fitted on training rows; travels in the model. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "adanet/base/json.h"
#include "adanet/base/memory.h"
#include "adanet/data/encode/lexicon.h"
#include "adanet/data/encode/variants.h"
#include "adanet/data/images/picture.h"
#include "adanet/data/rows.h"
#include "adanet/data/task_kind.h"
#include "adanet/data/terms/vocabulary.h"

enum column_type {
    COLUMN_NUMERIC,
    COLUMN_CATEGORICAL,
    COLUMN_DATETIME,
    COLUMN_TEXT,
    COLUMN_SPARSE,
    COLUMN_IMAGE,
    COLUMN_IGNORED
};
extern const char *const column_type_names[];

enum column_role {
    ROLE_INPUT,
    ROLE_TARGET,
    ROLE_OFFSET,
    ROLE_SCALE,
    ROLE_EXPOSURE, /* a scale that also multiplies the row's weight */
    ROLE_WEIGHT,
    ROLE_GROUP,
    ROLE_TIME,
    ROLE_NONE,
    ROLE_PIXEL, /* the rest of an image whose input column is only its first number */
};
extern const char *const column_role_names[];

/* Whether it is part of each row's struct row_frame. */
static inline bool role_is_of_frame(enum column_role role)
{
    return role == ROLE_OFFSET || role == ROLE_SCALE || role == ROLE_EXPOSURE;
}

static inline bool role_is_read_in_new_rows(enum column_role role)
{
    return role == ROLE_INPUT || role == ROLE_TARGET || role == ROLE_WEIGHT || role == ROLE_PIXEL ||
           role_is_of_frame(role);
}

/* A column of the training table, read by the model or not. */
struct table_column {
    const char *name;
    enum column_type type;
    enum column_role role;
    struct conventions conventions; /* settle what a new file leaves in doubt */
    bool order_is_assumed;          /* its dates, such as 2018-03-04, showed no order */
    bool has_percentages;
    bool is_complete;       /* no training row lacked its category */
    struct padding padding; /* the widest around a category that exports know */
    struct lexicon lexicon; /* its levels or labels */
};

/* A column of the table that the model reads. */
struct input_column {
    const char *name;
    enum column_type type;
    int column;                     /* position in the encoder's columns */
    int first_number, number_count; /* its run of the encoder's numbers */
    int category;                   /* position in the encoder's categories, or -1 */
    int bag; /* the same in its bags. Repeated phrases are categorical, and have one too */
};

static inline bool input_is_only_bag(const struct input_column *input)
{
    return input->type == COLUMN_TEXT || input->type == COLUMN_SPARSE;
}

enum { MAX_KNOTS = 257 };

/* (value - center) / scale is clamped to this size. */
#define LARGEST_ENCODED 1e15

/* One number that networks see: a numeric column, or one part of a date. */
struct number_feature {
    const char *name;
    int input;            /* position in the encoder's inputs */
    enum date_part part;  /* PART_VALUE for a numeric column */
    double center, scale; /* the median, and the gap between quartiles or a fallback; scale > 0 */
    bool has_missing;     /* whether any training row lacked it */
    int direction;        /* 1 if no prediction may fall as it rises, -1 if none may rise, else 0 */
    /* Rising encoded values, blurred (see sharing.h): every distinct one if they fit, else
     * quantiles in which a value counts at most 5 times, so that a column of mostly zeros keeps
     * its detail. A few training rows may lie beyond either end. */
    const float *knots;
    int knot_count; /* 1 to MAX_KNOTS */
};

/* What an infinity is encoded as. With a direction, it must not come before a finite value. */
static inline float number_at_infinity(const struct number_feature *number, bool is_negative)
{
    if (number->direction != 0)
        return (float)(is_negative ? -LARGEST_ENCODED : LARGEST_ENCODED);
    return number->knots[is_negative ? 0 : number->knot_count - 1];
}

/* One code that networks see. Every code below level_count occurs in the training rows. */
struct category_feature {
    const char *name;
    int input;
    /* A second view of a numeric column of whole numbers with over 16 values, which may be
     * identifiers. Only layers that ask for codes read it. */
    bool from_numbers;
    int level_count;
    uint32_t unknown_code, missing_code;
    struct level *levels; /* lexicon_find() says how a cell finds its own */
    size_t spelling_count;
};

struct target {
    const char *name;
    enum task_kind kind; /* regression, binary or multi-class */
    const char *const
        *labels; /* as the data spells them; a binary target's positive is labels[1] */
    int label_count;
    double center, scale; /* regression: the mean and the standard deviation, or 0 and 1 */
    int column;           /* position in the encoder's columns */
    bool never_negative;  /* regression: no training row is below 0, and so no prediction is */
};

/* Whether it holds labels, and not numbers. */
static inline bool target_has_labels(const struct target *target)
{
    return !task_takes_numbers(target->kind);
}

/* An encoded number in the target's units. */
static inline double target_decode(const struct target *target, struct row_frame frame,
                                   double encoded)
{
    return (encoded * target->scale + target->center) * frame.scale + frame.offset;
}

static inline double target_prediction(const struct target *target, struct row_frame frame,
                                       double encoded)
{
    double value = target_decode(target, frame, encoded);
    return target->never_negative && value < 0 ? 0 : value;
}

/* A frozen network that gives `width` features for each image. Many threads may run it at once. */
struct backbone {
    int width;
    adanet_status (*run)(struct backbone *backbone, const struct rows *images, float *features,
                         adanet_error *err);
};

struct encoder {
    struct arena arena;
    struct input_column *inputs; /* in file order */
    struct number_feature *numbers;
    struct category_feature *categories;
    struct bag_feature *bags;
    struct target *targets;
    int input_count, number_count, category_count, bag_count, target_count;
    /* After the inputs come the columns of the frames, which have no features. A caller gives a
     * value for each of both. */
    int given_count;
    bool has_exposure;
    /* At most one input is an image. Rows hold it in this shape or, with a backbone, hold that
     * network's features of it as the input's numbers. */
    struct image_shape image;
    struct image_shape raw_image; /* of pixels that come as columns or bare bytes */
    struct pixel_range pixel_range;
    struct backbone *backbone;          /* borrowed */
    const struct series_layout *series; /* NULL unless its rows are windows of series */
    struct table_column *columns;
    int column_count;
    bool has_header;               /* else the columns' names are their positions */
    struct missing_values missing; /* the user's own spellings */
    struct tally marks;            /* the spellings of a missing category that exports know */
    bool is_format_1;              /* it reads cells as a model of that format does */
};

/* Given the rest, derives the inputs, the features' names, the levels' numbers and the lexicons. A
 * feature's `input` must count the columns of ROLE_INPUT, and never fall from one to the next. */
adanet_status encoder_link(struct encoder *encoder, adanet_error *err);

/* Whether exports know this very text in a categorical input: it is a key of the column's lexicon
 * or one of the marks, within the column's padding. */
bool encoder_lists(const struct encoder *encoder, const struct table_column *column,
                   const char *text);

static inline bool encoder_has_directions(const struct encoder *encoder)
{
    for (int i = 0; i < encoder->number_count; i++)
        if (encoder->numbers[i].direction != 0)
            return true;
    return false;
}

/* The column of that role, or -1. */
int encoder_find_role(const struct encoder *encoder, enum column_role role);

/* NULL if there is none. */
const struct input_column *encoder_image_input(const struct encoder *encoder);

/* Whether rows hold pixels, for convolutions to read. */
static inline bool encoder_gives_pixels(const struct encoder *encoder)
{
    return encoder->image.channels > 0 && !encoder->backbone;
}

static inline bool encoder_weighs_rows(const struct encoder *encoder)
{
    return encoder->has_exposure || encoder_find_role(encoder, ROLE_WEIGHT) >= 0;
}

/* No rows, of the encoder's widths. */
struct rows encoder_empty_rows(const struct encoder *encoder, bool with_targets);

/* NULL or not whole when memory ran out. */
cJSON *encoder_to_json(const struct encoder *encoder);

/* Trusts nothing: ADANET_ERR_DATA unless every promise made above holds. */
adanet_status encoder_from_json(const cJSON *json, struct encoder **out, adanet_error *err);

void encoder_free(struct encoder *encoder);
