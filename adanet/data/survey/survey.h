/* A pass over the training table that gathers what is needed to type and fit each column. */
#pragma once

#include "adanet/base/system/pool.h"
#include "adanet/data/read/source.h"
#include "adanet/data/survey/column.h"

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
    int weight, group, time, image; /* columns, or -1 */
    struct image_shape image_shape;
    struct pixel_range pixel_range;
    size_t rows, labelled_rows;
    size_t weightless_rows; /* which count nowhere else */
    int extra_copies;       /* each row is surveyed this many times more */
    bool *is_labelled;      /* per row of the current block */
    size_t labelled_capacity;
    size_t memory_limit;
};

/* Whether it reads as a run of format 1 did: weights unscaled, and rows of weight 0 among them. */
static inline bool survey_is_format_1(const struct survey *survey)
{
    return survey->options.conventions.is_format_1;
}

/* A column of the source's current block. */
static inline struct cells survey_cells(const struct survey *survey, int column)
{
    return reader_column(survey->source.reader, survey->source.positions[column]);
}

/* source_next(), without the rows of weight 0. */
adanet_status survey_next(struct survey *survey, adanet_error *err);

/* Gathers every column's findings afresh, from the whole table or from its first block. */
adanet_status survey_run(struct survey *survey, bool whole, adanet_error *err);

/* Refuses a table whose encoded rows would not fit in memory. */
adanet_status survey_check_size(const struct survey *survey, size_t values_per_row,
                                adanet_error *err);

/* Whether a row of the source's current block has a value for any target. */
bool survey_has_targets(const struct survey *survey, size_t row);

/* Releases the findings, and keeps the decisions. */
void survey_forget(struct survey *survey);
void survey_free(struct survey *survey);
