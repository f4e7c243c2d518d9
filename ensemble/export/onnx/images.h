/* The layers of images as ONNX nodes. An image is [rows, channels, height, width] there. */
#pragma once

#include "ensemble/export/onnx/encoder.h"

/* One of the layers in subnetworks/layers/image/, before its activation. */
const char *onnx_image_layer(struct onnx *onnx, const struct plan *plan, const float *parameters,
                             int layer, const char *input);

/* A layer's value as a matrix, in the order of our own rows. */
const char *onnx_flat(struct onnx *onnx, const struct layer_shape *shape, const char *value);
