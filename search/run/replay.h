/* Training another run's winners again, and nothing else. */
#pragma once

#include "search/iteration.h"

/* Reads the run's iterations, and replaces `*config` by the run's own with those keys on top. On
 * failure `*config` is deleted. */
adanet_status replay_open(const char *run, cJSON **config, cJSON **states, adanet_error *err);

/* The new members of this iteration's winner, with lengths that suit the rows in hand; none where
 * the incumbent won. */
adanet_status replay_propose(const struct search *search, struct proposals *out, adanet_error *err);

/* That winner's name, strategy and ensembler, and its members, for which `members` has room. */
adanet_status replay_winner(const struct search *search, const struct iteration *iteration,
                            struct leader *winner, struct member **members, int *count,
                            adanet_error *err);
