/* Whether two models' scores on the same rows differ by more than chance. */
#pragma once

#include "adanet/base/json.h"

/* What the noise in a model's score depends on. */
struct standing {
    double rows, members;
    const cJSON *slices; /* a list of its scores on them; may be NULL */
    const cJSON *folds;  /* likewise, but only where both models have the same folds */
};

/* Adds "difference"; its "standard_error"; and "distinct", whether it is outside the 95% interval.
 * The last two are null if the slices do not tell. */
void difference_describe(double difference, struct standing one, struct standing other,
                         cJSON *object);
