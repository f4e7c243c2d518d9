/* A model's members and mixture as C source. */
#pragma once

#include "ensemble/export/export.h"

/* add_logits(), which adds a row's logits to a sum, and all that it calls. */
void c_ensemble(struct buffer *out, struct export *export);
