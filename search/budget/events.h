/* Telling the observer how the search is going. */
#pragma once

#include "search/iteration.h"

/* Tells nothing if it did so a moment ago. */
void progress_tell_training(struct search *search, const struct iteration *iteration);

/* Once the iteration has been recorded. */
void progress_tell_iteration(struct search *search, const struct iteration *iteration);
