/* How the workers learn of an iteration. */
#pragma once

#include "search/iteration.h"
#include "search/placement/placement.h"

/* Sends a MESSAGE_MEMBER for each of the leader's members that they lack, and then a
 * MESSAGE_ITERATION: its number, and {"leader": ..., "specs": [...]} with null for a trial that
 * does not train. */
adanet_status announce_iteration(struct placement *placement, const struct iteration *iteration,
                                 adanet_error *err);
