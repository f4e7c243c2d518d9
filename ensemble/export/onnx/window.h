/* A window's features as ONNX nodes. */
#pragma once

#include "ensemble/export/onnx/builder.h"
#include "ensemble/export/window.h"

/* Declares the graph's inputs, and gives for each of the encoder's a vector over the horizon. */
void onnx_window(struct onnx *onnx, const struct export_window *window,
                 const struct encoder *encoder, const char **columns);
