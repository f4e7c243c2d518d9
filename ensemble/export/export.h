/* A model in a form that runs without this library. */
#pragma once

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
    struct export_file files[2];
    int file_count;
    cJSON *report; /* what adanet_model_export() gives */
};

/* Makes the files in memory. `options` is an object. Free the export even on failure. */
adanet_status export_make(const struct model *model, const char *format, const cJSON *options,
                          const char *path, struct export *out, adanet_error *err);

/* Puts no file in place until all are written. */
adanet_status export_write(const struct export *export, adanet_error *err);
void export_free(struct export *export);

/* ---- For the formats ---- */

/* Each adds its files, and "outputs" to the report. */
adanet_status export_onnx(struct export *export, const cJSON *options, const char *path,
                          adanet_error *err);
adanet_status export_c(struct export *export, const cJSON *options, const char *path,
                       adanet_error *err);

/* Marks the layers that the node's values depend on. */
void export_needed_layers(const struct graph_node *node, bool needed[MAX_LAYERS]);

/* A term's weights: its matrix, or else one per logit. NULL when memory runs out,
 * as for the next. */
const float *export_term_weights(struct export *export, const struct mixture *mixture, int term,
                                 size_t *count);
const float *export_bias(struct export *export, const struct mixture *mixture);
