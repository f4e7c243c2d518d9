/* Target cells that may not mean what they seem to. */
#pragma once

#include "adanet/data/survey/survey.h"

enum { MOST_NUMBERED_CLASSES = 10 };

/* Refuses a target with no value, with a sentinel such as -999, or of numbers mixed with words such
 * as "<5", unless an option says how to read it. Warns of infinities. */
adanet_status target_check(const struct survey *survey, const struct column *column,
                           adanet_error *err);

/* The rest need a numeric column that has passed that check. */

/* Whether it is whole numbers, few enough and each common enough to be classes. */
bool target_may_be_codes(const struct column *column);

/* For a regression. */
void target_warn_of_codes(const struct survey *survey, const struct column *column);
void target_warn_of_outliers(const struct survey *survey, const struct column *column);
