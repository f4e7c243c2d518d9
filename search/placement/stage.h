/* Setting out the tasks that train next, on every rank. */
#pragma once

#include "search/iteration.h"
#include "search/placement/bundles.h"
#include "search/placement/ranks/message.h"

/* Before an iteration's tasks are made: has the workers make the same. They get a MESSAGE_MEMBER
 * for each of the leader's members that they lack, and then a MESSAGE_ITERATION: its number, and
 * {"leader": ..., "specs": [...]} with null for a trial that does not train. */
adanet_status placement_begin(struct placement *placement, const struct iteration *iteration,
                              adanet_error *err);

/* The tasks that train next: these folds of the trials that are live now. */
struct stage {
    int first_fold, end_fold;
    /* Threads that would idle may start this many folds more, and the stage does not wait for
     * those. A GPU trains them along with the others. */
    int spare_folds;
    /* Only in lockstep: per trial, what its first fold fills for up to `slice_rows` rows. */
    struct tap_list *taps;
    size_t slice_rows;
};

adanet_status placement_stage(struct placement *placement, struct iteration *iteration,
                              struct stage stage, adanet_error *err);
bool placement_has_work(const struct placement *placement);

/* A worker's part in placement_stage(). */
adanet_status stage_follow(struct placement *placement, struct iteration *iteration,
                           struct rank_message *message, adanet_error *err);
