/* Tells text from categories and identifiers, which the survey gathers alike. */
#pragma once

#include "adanet/data/survey/column.h"

/* Sets `reads_text` and `keeps_levels` of a categorical input, and explains it, if its spellings
 * are phrases or sentences. False means no memory. */
bool prose_recognize(struct column *column);
