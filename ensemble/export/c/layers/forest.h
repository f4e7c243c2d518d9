/* A forest in a model's C source: as c_layer_weights() and c_layer(), for its only layer. */
#pragma once

#include "ensemble/export/export.h"

void c_forest_weights(struct buffer *out, const struct member *member, int node);
void c_forest(struct buffer *out, const struct member *member, int node);
