/* A config's "data" section. */
#pragma once

#include "adanet/compute/images/window.h"
#include "adanet/data/task_kind.h"
#include "adanet/data/values/cell.h"

/* In each of these, 0 leaves the choice to the data. */
enum file_format {
    FORMAT_AUTO,
    FORMAT_CSV,
    FORMAT_TFRECORD,
    FORMAT_LIBSVM,
    FORMAT_ARFF,
    FORMAT_ARRAY,
    FORMAT_IMAGES
};
enum { MOST_MARGIN_ROWS = 100 }; /* of a header, and of a footer */
enum { BACKBONE_SIDE = 224 };    /* of the images that ResNets were trained on */
enum answer { ANSWER_AUTO, ANSWER_NO, ANSWER_YES };

struct data_options {
    struct text_list target, ignore, categorical, numeric, text;
    const char *positive, *weight, *group, *time;
    const char *offset, *scale, *exposure; /* the columns of the rows' frames */
    struct text_list series, known;
    int horizon, season, plot_series; /* 0 if not given */
    enum task_kind task;
    bool scale_numbers, scale_targets;
    bool targets_are_counts; /* no key: it follows from the loss */

    const char *image, *backbone;   /* a column, and a file */
    struct image_shape image_shape; /* of pixels that do not tell their own */
    int image_size;

    enum file_format format;
    const char *encoding; /* a name that iconv knows */
    char delimiter;       /* ' ' is runs of spaces and tabs; 0 if not given */
    const char *quote;    /* one character or none; NULL if not given */
    enum answer header, backslash_escapes, sparse;
    int skip_lines, header_rows, footer_rows; /* -1 if not given */
    struct conventions conventions;
};

static inline bool options_give_frames(const struct data_options *options)
{
    return options->offset || options->scale || options->exposure;
}

/* `json` may be NULL. Texts go in `arena`. */
adanet_status data_options_read(const cJSON *json, struct arena *arena, struct data_options *out,
                                adanet_error *err);
