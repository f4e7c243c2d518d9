/* What commands start from: MODEL DATA... and their options, or RUN... */
#pragma once

#include "cli/arguments.h"
#include "cli/display/observer.h"

struct model_job {
    adanet_model *model;
    adanet_table *table;
    cJSON *options;
    struct watcher watcher;
};

/* Close the job even after a failure. */
adanet_status model_job_open(const struct arguments *arguments, struct model_job *job,
                             adanet_error *err);
void model_job_close(struct model_job *job);

typedef __typeof__(adanet_model_predict_file) row_writer;

/* All of a command that writes CSV or JSON, to --out or to standard output. */
adanet_status model_job_write(const struct arguments *arguments, row_writer *write_rows,
                              adanet_error *err);

/* Loads a model file or a run, or for "-" a model file on standard input. */
adanet_status load_model(const char *path, adanet_model **out, adanet_error *err);

struct runs {
    adanet_results **items;
    size_t count;
};

/* Opens every operand. Close them even after a failure. */
adanet_status runs_open(const struct arguments *arguments, struct runs *runs, adanet_error *err);
void runs_close(struct runs *runs);
