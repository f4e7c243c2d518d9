/* A window's features as C, around the function predict_row(). */
#pragma once

#include "ensemble/export/export.h"

/* For the header: the sizes and types that the function needs, and then its own declaration. */
void c_window_types(struct buffer *out, const struct export_window *window, const char *prefix,
                    const char *upper);
void c_window_signature(struct buffer *out, const char *prefix);

void c_window(struct buffer *out, const struct export *export, const char *prefix,
              const char *upper);
