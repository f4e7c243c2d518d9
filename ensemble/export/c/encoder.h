/* A model's encoder as C source. */
#pragma once

#include "ensemble/export/export.h"

/* struct row, and encode(), which fills one from the caller's values. */
void c_encoder(struct buffer *out, struct export *export, const char *prefix);
