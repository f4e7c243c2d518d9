/* Fits the derived columns that a fold has chosen to its training rows. */
#pragma once

#include "subnetworks/derived/sketches.h"

/* Fills in the statistics, centres and gains, and writes the columns' values for every row of the
 * table as derived_values() would, except that a training row's own target stays out of a small
 * cell's statistic. The result follows from the formulas alone, so a resumed fold gets it again. */
adanet_status derived_fit(const struct fold_data *data, float *parameters, float *values,
                          adanet_error *err);

/* Roughly the memory that it and those values take. */
double derived_bytes(const struct derived *derived, size_t rows);
