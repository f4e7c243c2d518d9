/* Where an iteration's networks train: on this process's threads, its GPUs, and other MPI ranks.
 * Rank 0 runs the loop and calls these. Every other rank prepares the same search, and then serves.
 */
#pragma once

#include "search/iteration.h"

/* ---- Around the loop ---- */

/* Gives the search its placement, threads and devices, as the ranks agree on them. A worker gets
 * its config here too. placement_close() is due whatever the result. */
adanet_status placement_open(struct search *search, struct cluster *cluster, adanet_error *err);
void placement_close(struct search *search);

/* Puts the table on each device, and checks that every rank has read the same one. */
adanet_status placement_settle(struct search *search, adanet_error *err);

/* A worker's whole part. It ends with ADANET_CANCELLED when rank 0 dismisses it. */
adanet_status placement_serve(struct search *search, adanet_error *err);

/* The importance of the leader's columns, measured by every rank's threads. */
adanet_status placement_importance(struct placement *placement, double max_flops,
                                   struct arena *arena, struct importance *out, adanet_error *err);

/* Adds "ranks", what each has done, if there are several. */
void placement_describe(const struct placement *placement, cJSON *summary);

/* ---- In an iteration ---- */

/* How many networks may be under way at once, each with the memory that training takes. */
enum { BUNDLES_PER_THREAD = 2 };

/* Tells the workers of the leader, and of the trials that are to have tasks. */
adanet_status placement_begin(struct search *search, struct iteration *iteration,
                              adanet_error *err);

/* Gives a task of the trial at this position its device or spread. */
void placement_equip(const struct placement *placement, int trial, struct task_setup *setup);

struct taps {
    struct tap items[MAX_TAPS];
    int count;
};

/* The tasks that train next: these folds of the trials that are live now. */
struct stage {
    int first_fold, end_fold;
    /* Threads that would idle may start this many folds more. The stage does not wait for those. */
    int spare_folds;
    /* Only in lockstep: per trial, what its first fold fills for up to `slice_rows` rows. */
    struct taps *taps;
    size_t slice_rows;
};

adanet_status placement_stage(struct placement *placement, struct stage stage, adanet_error *err);
bool placement_has_work(const struct placement *placement);

/* Trains for about `seconds`, or until the steps taken, which it gives, reach `step_limit`. */
adanet_status placement_round(struct placement *placement, double seconds, int64_t step_limit,
                              int64_t *steps, adanet_error *err);

/* In lockstep: every task takes `steps` steps, and the taps are filled for `rows`, their batches.
 */
adanet_status placement_slice(struct placement *placement, int steps, struct row_list rows,
                              adanet_error *err);

/* After either, all tasks' progress is current, but a trial that is still training may have its
 * weights on other ranks. This fetches them. */
adanet_status placement_gather(struct placement *placement, adanet_error *err);
