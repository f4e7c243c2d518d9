/* What an iteration leaves for the next, as the JSON that the database keeps. A search that goes on
 * and one that resumes both take it from there, so they cannot differ. */
#pragma once

#include "search/iteration.h"

adanet_status state_after(const struct search *search, const struct iteration *iteration,
                          cJSON **out, adanet_error *err);

/* Counts the iteration, and makes a copy of `winner` the leader unless that is NULL. */
adanet_status state_adopt(struct search *search, const cJSON *state, const struct ensemble *winner,
                          adanet_error *err);

/* Adopts a list of states, and loads the last one's networks from the database. */
adanet_status state_restore(struct search *search, const cJSON *states, adanet_error *err);

/* How a state's winner was formed. False for a state that does not fit the config. */
bool state_read_winner(const struct config *config, const cJSON *state, struct leader *out);

/* The keys that a replay reads, for a winner that is not the incumbent. */
void state_add_winner(const struct config *config, const struct leader *winner, int iteration,
                      cJSON *state);
