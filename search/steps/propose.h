/* From a generator's proposals to compiled, untrained members. */
#pragma once

#include "search/budget/budget.h"
#include "search/run/run.h"

/* Asks the generator, or the replayed run, and turns each proposal into a trial. Stops the search
 * if the generator has finished, or time runs out. */
adanet_status iteration_propose(struct iteration *iteration, struct budget *budget,
                                const struct run *run, adanet_error *err);
