/* One fold of a forest in a model's ONNX graph. */
#pragma once

#include "ensemble/export/onnx/encoder.h"

/* `derived` is NULL if it reads no derived columns. */
const char *onnx_forest(struct onnx *onnx, const struct onnx_table *table, const char *derived,
                        const struct forest *forest, const float *parameters);
