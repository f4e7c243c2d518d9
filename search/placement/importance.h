/* The columns' importance, measured by every rank's threads. It costs a fixed share of a search's
 * work, so the more ranks did that work, the longer they would wait for rank 0 to measure it alone.
 */
#pragma once

#include "search/placement/placement.h"
#include "search/placement/ranks/message.h"
#include "search/progress.h"

/* Of the leader's columns, on this sample, within so much work and time. */
adanet_status placement_importance(struct placement *placement, const struct progress *progress,
                                   const struct sample *sample, double max_flops, double deadline,
                                   struct arena *arena, struct importance *out, adanet_error *err);

/* A worker's part in that. Without a leader, or on failure, it declines, and rank 0 measures every
 * column itself. */
adanet_status importance_follow(struct placement *placement, const struct ensemble *leader,
                                struct rank_message *message, adanet_error *err);
