/* Finds a model's columns in a new file. */
#pragma once

#include "adanet/data/encode/encode.h"

/* Fills the binding's positions: by name or, where either side has no header, by position. Fails
 * on an input that the file lacks, and on a target if those are needed. */
adanet_status match_columns(const struct binding *binding, bool with_targets, adanet_error *err);

/* The file's column for a name that the user gave. */
adanet_status match_name(const struct binding *binding, const char *name, int *position,
                         adanet_error *err);
