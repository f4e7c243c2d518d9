/* A model in a form that runs without this library. */
#pragma once

#include "ensemble/export/window.h"
#include "ensemble/graph.h"
#include "ensemble/model/model.h"

struct export_file {
    const char *path;
    struct buffer contents;
};

/* Zeroed is empty. */
struct export
{
    struct arena arena;
    const struct model *model;
    struct graph graph;
    struct export_window window;
    struct export_file files[2];
    int file_count;
    const char *prefix; /* of the C names; NULL for ONNX */
    cJSON *report;      /* what adanet_model_export() gives */
};

/* Makes the files in memory. `options` is an object. Free the export even on failure. */
adanet_status export_make(const struct model *model, const char *format, const cJSON *options,
                          const char *path, struct export *out, adanet_error *err);

/* Puts no file in place until all are written. */
adanet_status export_write(const struct export *export, adanet_error *err);
void export_free(struct export *export);
