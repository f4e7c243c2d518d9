/* Predictions for a table: to a file, in bounded memory, or into memory. */
#pragma once

#include "adanet/data/scan.h"
#include "ensemble/model/outputs.h"

enum predict_format { PREDICT_CSV, PREDICT_JSON };

struct predict_request {
    const struct model *model;
    struct scan_request scan;
    struct output_style style;
    enum predict_format format;
    int threads; /* at most; 0 for every core */
};

adanet_status model_predict_file(const struct predict_request *request, const char *path,
                                 adanet_error *err);

/* Gives `rows` of the style's outputs; release them with free(). */
adanet_status model_predict_memory(const struct predict_request *request, double **outputs,
                                   size_t *rows, adanet_error *err);
