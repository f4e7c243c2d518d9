/* Writing a finished iteration to the database. */
#pragma once

#include "search/iteration.h"
#include "search/run/run.h"

/* Commits it in one transaction, and then adds it to `progress`: its winner becomes the leader. */
adanet_status iteration_record(struct iteration *iteration, const struct run *run,
                               struct progress *progress, adanet_error *err);
