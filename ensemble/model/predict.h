/* Predictions for a table: to a file, in bounded memory, or into memory. */
#pragma once

#include "ensemble/model/out_of_fold.h"
#include "ensemble/model/outputs.h"

enum predict_format { PREDICT_CSV, PREDICT_JSON };

struct predict_request {
    const struct model *model;
    struct scan_request scan;
    struct output_style style;
    enum predict_format format;
    int threads; /* at most; 0 for every core */
    /* Unless NULL, the table is the training one, and these take the place of the model's logits.
     * A file then gains the column "fold". A row that was not held out is blank, or NaN. */
    const struct out_of_fold *out_of_fold;
};

adanet_status model_predict_file(const struct predict_request *request, const char *path,
                                 adanet_error *err);

/* Gives `rows` of the style's outputs; release them with free(). */
adanet_status model_predict_memory(const struct predict_request *request, double **outputs,
                                   size_t *rows, adanet_error *err);
