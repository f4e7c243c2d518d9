/* A model's encoder as ONNX nodes. Values are matrices with a row per row of the table; one of no
 * width is NULL, because runtimes handle empty tensors unevenly. */
#pragma once

#include "ensemble/export/export.h"
#include "ensemble/export/onnx/builder.h"

/* The encoded table. */
struct onnx_table {
    const struct encoder *encoder;
    const char *numbers, *squashed; /* 0 where missing */
    const char *missing;            /* 1 or 0 for each number */
    const char *codes;
    const char *pixels; /* bytes, as [rows, height, width, channels] */
    struct onnx_bag {
        const char *indices, *values; /* a row's terms, padded with values of 0 */
    } * bags;
    const char *zeros;          /* one column, which gives a constant its rows */
    const char *offset, *scale; /* of the rows' frames, as doubles; either may be NULL */
};

/* Declares the graph's inputs, and encodes them. `features` are the backbone's, if there is one. */
struct onnx_table onnx_encode(struct onnx *onnx, const struct export *export, const char *features);
