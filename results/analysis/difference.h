/* Whether two models' scores on the same rows differ by more than chance. */
#pragma once

#include "adanet/base/json.h"

/* Adds "difference"; its "standard_error", from the two lists of scores on slices; and "distinct",
 * whether it is outside the 95% interval. The last two are null if the lists do not tell. */
void difference_describe(double difference, const cJSON *slices, const cJSON *other_slices,
                         cJSON *object);
