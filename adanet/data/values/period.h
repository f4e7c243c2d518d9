/* Quarters, weeks and months, as statistics name them. */
#pragma once

#include "adanet/data/values/span.h"

/* The seconds at which 2018Q3, Q3 2018, 2018-W09 (ISO 8601) or 2018M03 starts; else NaN. */
double period_start(struct span text);
