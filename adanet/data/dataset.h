/* A table read for training: typed, checked, and encoded. */
#pragma once

#include "adanet/base/fields.h"
#include "adanet/base/system/pool.h"
#include "adanet/data/encoder.h"
#include "adanet/data/rows.h"

struct dataset {
    struct encoder *encoder;
    struct rows rows;      /* the training rows that have a target, then the validation rows */
    size_t training_count; /* at least 1 */
    uint32_t *groups;      /* per training row, from 0; NULL without a group column or copies */
    double *times;         /* per training row; NULL without a time column */
    /* Per training row, its line or record from 0; NULL for rows that have been written out. */
    size_t *origins;
    int time_column;         /* of the encoder, or -1 */
    bool is_frequency_table; /* and its rows have been written out: see weights/frequency.h */
    enum task_kind task;     /* as the options give it */
    struct history *history; /* NULL unless the rows are windows: see series/load.h */
    uint64_t fingerprint;    /* of the encoder and all values above, not of the files' spelling */
    cJSON *description;      /* what adanet_table_inspect() gives */
};

struct dataset_request {
    const adanet_table *table;
    const adanet_table *valid; /* may be NULL */
    const adanet_table *test;  /* may be NULL; only checked to be other rows */
    const cJSON *options;      /* a config's "data" section; may be NULL */
    bool prefer_regression;    /* the user named a regression metric or loss */
    bool targets_are_counts;   /* so they must not be negative, and are encoded without a center */
    bool are_windows;          /* of series, which overlap by design, so none is a copy or a leak */
    /* Given only to go on with a run of format 1: the encoder that it began with or, if that is
     * lost, a JSON null to fit one as it did. */
    const cJSON *encoder;
    struct backbone *backbone; /* that data.backbone names; it must outlive the dataset */
    struct pool *pool;
    const adanet_observer *observer;
};

/* Checks a "data" section without reading anything. */
adanet_status dataset_check_options(const cJSON *options, adanet_error *err);

adanet_status dataset_load(const struct dataset_request *request, struct dataset **out,
                           adanet_error *err);
void dataset_free(struct dataset *dataset);

/* Gives a dataset's description without encoding any rows, and so needs no target. */
adanet_status dataset_inspect(const struct dataset_request *request, cJSON **out,
                              adanet_error *err);

/* False if one of its files is standard input or a pipe. */
bool table_can_be_read_again(const adanet_table *table);
