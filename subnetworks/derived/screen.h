/* Chooses a fold's derived columns, by forward selection against the gradients of its training
 * rows: first among the table's own columns, then among formulas of pairs of the most telling. */
#pragma once

#include "subnetworks/derived/sketches.h"

/* Stores the formulas in `parameters`, where there must be zeros. Those that noise could explain
 * are left out. Gives ADANET_CANCELLED if the halt is due: a choice that the clock had cut short
 * could not be replayed. */
adanet_status derived_screen(const struct fold_data *data, float *parameters, adanet_error *err);

/* About how long it and derived_fit() take on one core, for that many training rows. */
double derived_nanoseconds(const struct derived *derived, size_t rows);
