/* A member's layers as C source. */
#pragma once

#include "ensemble/export/export.h"

/* The weights of one layer, at file scope; and the statements that make `layer_<index>`, which may
 * read `row`, `fold`, `values` and the layers before it. */
void c_layer_weights(struct buffer *out, const struct member *member, int node, int layer);
void c_layer(struct buffer *out, const struct graph *graph, int node, int layer);
