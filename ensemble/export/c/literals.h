/* Values as C source. Writers need no checking: the buffer remembers a failure. */
#pragma once

#include "adanet/base/text.h"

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

/* Ends a declaration of an array after its name: a list for each fold, of `count` parameters. */
void c_folds(struct buffer *out, float *const *folds, int fold_count, size_t offset, size_t count);

/* Comes before each item of a list that has `per_line` to a line. */
void c_next_item(struct buffer *out, size_t index, size_t per_line, int indent);

/* Adds the lines of `code`, each moved right by `indent`. */
void c_lines(struct buffer *out, const char *code, int indent);
