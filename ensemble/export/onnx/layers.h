/* A member's layers as ONNX nodes. */
#pragma once

#include "ensemble/export/onnx/encoder.h"

/* One layer of one fold. `earlier` has the values of the member's layers before it. Links are the
 * caller's to supply. */
const char *onnx_layer(struct onnx *onnx, const struct onnx_table *table,
                       const struct member *member, int fold, int layer,
                       const char *const *earlier);
