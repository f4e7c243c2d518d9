/* Columns that can teach nothing: empty, constant, row counters and identifiers. */
#pragma once

#include "adanet/data/survey/survey.h"

/* Takes them out of the inputs, and tells the observer. */
void useless_columns_drop(struct survey *survey);
