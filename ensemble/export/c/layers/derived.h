/* A derived layer as C. */
#pragma once

#include "ensemble/export/export.h"

/* The statements that fill `layer_<layer>`, with the tables that they read. */
void c_derived(struct buffer *out, const struct member *member, int layer);
