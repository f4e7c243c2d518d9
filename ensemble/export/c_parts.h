/* The pieces of a model's C source. Writers need no checking: the buffer remembers a failure. */
#pragma once

#include "ensemble/export/export.h"

/* ---- Literals ---- */

/* In quotes and plain ASCII, and as safe inside a comment as outside. */
void c_text(struct buffer *out, const char *text);

/* A struct, so that the text lasts to the end of the call that it is an argument of. */
struct c_number {
    char text[NUMBER_TEXT_SIZE + 4];
};
struct c_number c_float(float value);
struct c_number c_double(double value);

/* A list in braces, whose lines start at `indent`. An empty one holds a zero, as C demands. */
void c_floats(struct buffer *out, const float *values, size_t count, int indent);

/* Comes before each item of a list that has `per_line` to a line. */
void c_next_item(struct buffer *out, size_t index, size_t per_line, int indent);

/* Adds the lines of `code`, each moved right by `indent`. */
void c_lines(struct buffer *out, const char *code, int indent);

/* ---- Parts of the source file, in order ---- */

/* struct row, and encode(), which fills one from the caller's values. */
void c_encoder(struct buffer *out, struct export *export, const char *prefix);

/* The weights of one layer, at file scope; and the statements that make `layer_<index>`, which may
 * read `row`, `fold`, `values` and the layers before it. */
void c_layer_weights(struct buffer *out, const struct member *member, int node, int layer);
void c_layer(struct buffer *out, const struct graph *graph, int node, int layer);

/* add_fold(), which adds one fold's logits for a row to a sum, and all that it calls. */
void c_ensemble(struct buffer *out, struct export *export);
