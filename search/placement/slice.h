/* A set number of steps, taken by several ranks at once: of every bundle in lockstep, or of one
 * bundle by all its replicas. */
#pragma once

#include "search/placement/bundles.h"
#include "search/placement/ranks/message.h"

/* In lockstep: every task takes `steps` steps, and the taps are filled for those batches' `rows`.
 */
adanet_status placement_slice(struct placement *placement, int steps, struct row_list rows,
                              adanet_error *err);

/* Under `replicate`: every rank takes this slice of this bundle. Adds its steps to `steps`. */
adanet_status slice_replicate(struct placement *placement, struct bundle *bundle,
                              struct slice slice, int64_t *steps, adanet_error *err);

/* A worker's part in either. */
adanet_status slice_follow(struct placement *placement, struct rank_message *message,
                           adanet_error *err);
