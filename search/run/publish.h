/* Writing the model file. */
#pragma once

#include "search/iteration.h"

/* The leader as a model, with its thresholds in `arena`. */
adanet_status leader_model(const struct search *search, struct arena *arena, struct model *out,
                           adanet_error *err);

adanet_status publish_leader(struct search *search, adanet_error *err);

/* Until the first iteration ends, the best finished trial stands in as the model. */
adanet_status publish_stopgap(struct search *search, struct iteration *iteration,
                              adanet_error *err);

/* For a search that must end within its first iteration: the furthest trial, as it stands, becomes
 * the leader. No task can go on afterwards, and the held-out sample shrinks to the folds that it
 * has. */
adanet_status publish_last_resort(struct search *search, struct iteration *iteration,
                                  adanet_error *err);
