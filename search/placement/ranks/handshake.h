/* What the ranks settle before they train: one build, config, instruction set and table. */
#pragma once

#include "search/placement/placement.h"

/* Rank 0 gives its config and its encoder, which may be NULL, and a worker gets them. */
adanet_status handshake_meet(struct cluster *cluster, struct config *config, cJSON **encoder,
                             struct rank_terms *terms, adanet_error *err);

/* Once the rows are read: checks that every rank has the same, and learns each one's threads. */
adanet_status handshake_compare(struct placement *placement, adanet_error *err);
