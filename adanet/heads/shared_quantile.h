/* A target's quantile, as a model may store it. */
#pragma once

#include "adanet/heads/labels.h"

/* The weighted quantile if many rows have that value, or else a point in the gap beside it, which
 * is the value of no row. 0 if there are too few rows. */
float shared_quantile(const struct target_column *column, double level);
