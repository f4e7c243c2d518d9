/* One fold of a derived layer as ONNX operators. */
#pragma once

#include "ensemble/export/onnx/encoder.h"

const char *onnx_derived(struct onnx *onnx, const struct onnx_table *table,
                         const struct derived *derived, const float *parameters);
