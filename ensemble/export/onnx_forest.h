/* One fold of a forest in a model's ONNX graph. */
#pragma once

#include "ensemble/export/onnx_parts.h"

const char *onnx_forest(struct onnx *onnx, const struct onnx_table *table,
                        const struct forest *forest, const float *parameters);
