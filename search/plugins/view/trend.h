/* Which numbers a target follows in a straight line, which may be trusted to go on. */
#pragma once

#include "adanet/data/dataset.h"

/* True of a date, or of a number without tails, if a regression target clearly rises or falls with
 * it and does not clearly bend. Beyond the tails of other numbers lie outliers, not the future. */
bool number_has_trend(const struct dataset *dataset, int number);
