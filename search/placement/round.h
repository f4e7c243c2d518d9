/* A round of training. Each thread of each rank trains a bundle that its rank holds, and when that
 * ends claims the next. Rank 0 answers its workers' claims between its own slices.
 *
 * A rank with GPUs holds more bundles than it has threads, so they stand in line. A turn takes in a
 * bundle's last slice and sends off its next, on which the GPU works while the others have theirs.
 */
#pragma once

#include "search/placement/placement.h"
#include "search/placement/ranks/message.h"

/* Trains for about `seconds`, or until the steps taken, which it gives, reach `step_limit`. */
adanet_status placement_round(struct placement *placement, double seconds, int64_t step_limit,
                              int64_t *steps, adanet_error *err);

/* A worker's part in that. */
adanet_status round_follow(struct placement *placement, struct rank_message *message,
                           adanet_error *err);
