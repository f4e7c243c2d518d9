/* Reading the columns that give each row its frame: see struct row_frame. */
#pragma once

#include "adanet/data/encode/encode.h"

/* Takes one cell of such a column into `frame`. Only a row that is not scored may have a scale of
 * 0. The caller adds the place to an error. */
adanet_status frame_add_cell(const struct table_column *column, const adanet_value *cell,
                             const struct conventions *conventions, bool is_scored,
                             struct row_frame *frame, adanet_error *err);

/* Reads the frame of a row of the block, and encodes its `targets`, unless NULL, afresh in it. */
adanet_status frame_read(const struct binding *binding, size_t row, struct row_frame *frame,
                         float *targets, adanet_error *err);
