/* Training another run's winners again, and nothing else. */
#pragma once

#include "search/run/state.h"

/* Reads the run's iterations, and replaces `*config` by the run's own with those keys on top. */
adanet_status replay_open(const char *run, cJSON **config, cJSON **states, adanet_error *err);

/* Proposes the new members of this iteration's winner, with lengths that suit the rows in hand;
 * none where the incumbent won. */
adanet_status replay_propose(struct iteration *iteration, adanet_error *err);

/* That winner's state, and its members, for which `members` has room. */
adanet_status replay_winner(struct iteration *iteration, struct state *state,
                            struct member **members, int *count, adanet_error *err);
