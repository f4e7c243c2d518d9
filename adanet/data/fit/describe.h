/* The JSON of `adanet inspect`. */
#pragma once

#include "adanet/data/survey/survey.h"

adanet_status describe_table(const struct survey *survey, const struct target *targets, cJSON **out,
                             adanet_error *err);
