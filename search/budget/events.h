/* Telling the observer how the search is going. */
#pragma once

#include "search/budget/budget.h"

/* Tells nothing if it did so a moment ago. */
void events_tell_training(struct budget *budget, const struct iteration *iteration);

/* Once the iteration has been recorded. */
void events_tell_iteration(struct budget *budget, const struct iteration *iteration);
