/* A model as a function of its input columns: rows that are put together one input at a time. */
#pragma once

#include "adanet/data/encoder.h"

enum { EVERY_INPUT = -1 };

struct row_at {
    const struct rows *rows;
    size_t row;
};

/* Zeroed rows without targets. A lack of memory shows in the arena. */
struct rows inputs_rows_new(const struct encoder *encoder, size_t count, struct arena *arena);

/* Lets `to` take bags from those rows, and from no others but blank ones. */
void inputs_share_terms(const struct rows *from, struct rows *to);

/* These take all that is made from one input, or from EVERY_INPUT. A row keeps its frame. */
void input_copy(const struct encoder *encoder, int input, struct row_at from, struct row_at to);
bool input_differs(const struct encoder *encoder, int input, struct row_at a, struct row_at b);

/* The position of the input with this name. */
adanet_status input_find(const struct encoder *encoder, const char *name, int *out,
                         adanet_error *err);

/* The values that the encoder knows of an input are its choices: a category's codes, or the knots
 * of a number or a date and then a missing value. Any other input has none. */
int input_choice_count(const struct encoder *encoder, int input);
int input_nearest_choice(const struct encoder *encoder, int input, struct row_at row);
void input_set_choice(const struct encoder *encoder, int input, int choice, struct row_at row);

/* The roundest number that is encoded as this knot. */
double knot_value(const struct number_feature *number, int knot);
