/* Training an iteration's tasks, in rounds. Between rounds the calling thread is alone, and there
 * it reports progress, saves checkpoints and heeds the clock. No result depends on where they end.
 */
#pragma once

#include "search/budget/budget.h"
#include "search/placement/placement.h"
#include "search/run/run.h"

/* Trains until every trial has ended, going on from the run's checkpoint if it has one. When time
 * is up, the trials that have not finished are abandoned. */
adanet_status iteration_train(struct iteration *iteration, struct budget *budget,
                              struct placement *placement, struct run *run, adanet_error *err);
