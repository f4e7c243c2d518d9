/* Writing the model file. */
#pragma once

#include "search/iteration.h"
#include "search/run/run.h"

/* A leader as a model, with its thresholds in `arena`. */
adanet_status leader_model(const struct problem *problem, const struct leader *leader,
                           struct arena *arena, struct model *out, adanet_error *err);

adanet_status publish_leader(struct run *run, const struct problem *problem,
                             const struct leader *leader, adanet_error *err);

/* Likewise, but with what ensemble_thin() has kept of it. */
adanet_status publish_thinned(struct run *run, const struct problem *problem,
                              const struct leader *leader, const struct ensemble *thinned,
                              adanet_error *err);

/* Until the first iteration ends, the best finished trial stands in as the model. */
adanet_status publish_stopgap(struct run *run, const struct iteration *iteration,
                              adanet_error *err);

/* For a search that must end within its first iteration: the furthest trial, as it stands, becomes
 * the leader. No task can go on afterwards. */
adanet_status publish_last_resort(struct run *run, struct iteration *iteration,
                                  struct progress *progress, adanet_error *err);
