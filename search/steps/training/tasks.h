/* The tasks that train the trials: one for each fold. Every rank makes the same ones. */
#pragma once

#include "search/iteration.h"
#include "search/placement/placement.h"

adanet_status iteration_make_tasks(struct iteration *iteration, struct placement *placement,
                                   adanet_error *err);

/* In lockstep every member, and with NULL the mixtures, take the same batches. */
uint64_t trial_shuffle_key(const struct iteration *iteration, const struct member *member,
                           int fold);
