/* Warnings about what may have been read otherwise than the user meant. */
#pragma once

#include "adanet/data/survey/survey.h"

/* Tells of strays, doubtful conventions, sentinels and rows left out. False means no memory. */
bool warnings_tell(const struct survey *survey);
