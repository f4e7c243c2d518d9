/* A run's out-of-fold logits in its database. They never reach a model, an export or a report. */
#pragma once

#include "ensemble/model/file/decode.h"
#include "ensemble/model/out_of_fold.h"

#define OUT_OF_FOLD_BLOB "the out-of-fold rows" /* no member's name has a space */

/* Reads those of the run that the model was loaded from. `*out` lies in `bytes`. */
adanet_status held_out_read(const adanet_model *model, struct buffer *bytes,
                            const struct out_of_fold **out, adanet_error *err);
