/* Which trials may train. */
#pragma once

#include "search/budget/budget.h"

/* Turns away those that exceed the memory or the budget. Stops the search if the budget leaves room
 * for none. */
void iteration_admit(struct iteration *iteration, struct budget *budget);

/* Fails a trial that could not fit in memory, alone or beside the live ones before it. */
void trial_check_memory(const struct iteration *iteration, struct trial *trial);
