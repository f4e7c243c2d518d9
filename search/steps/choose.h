/* Who wins an iteration, and why the others do not. */
#pragma once

#include "search/iteration.h"

/* Picks the winner, and tells each candidate and trial why. */
adanet_status iteration_choose(struct iteration *iteration, adanet_error *err);
