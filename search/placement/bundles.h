/* The units of placement, and which of this rank's devices each trains on. */
#pragma once

#include "search/iteration.h"
#include "search/placement/placement.h"

struct tap_list {
    struct tap items[MAX_TAPS];
    int count;
};

/* Tasks that are placed, and train, as one: a fold, or on a GPU a stage's folds of one trial. */
struct bundle {
    struct task *tasks;
    int count;
    const struct tap_list *taps; /* of one that follows lockstep's batches; else NULL */
    int holder;                  /* the rank that trains it, or NOBODY */
    int device;                  /* its position among the holder's, on that rank; else NOBODY */
    bool is_spare;
    bool overlaps; /* whether a GPU takes its steps while the thread turns to other bundles */

    /* If not NULL, it ends with this trial's guides. The other folds may trail them, in a group of
     * their own, as far as they are sure to go. They then keep their memory until the next stage.
     */
    const struct trial *guided;
    bool may_trail;

    struct bundle *next_in_line; /* within a round */
};

struct slice {
    int steps;
    struct row_list rows; /* only in lockstep */
};

bool bundle_is_running(const struct bundle *bundle);

/* Takes the slice here, and returns the steps of all its tasks. */
int bundle_advance(const struct bundle *bundle, struct slice slice);

/* For one that overlaps: starts on the slice, as far as a task's next pause, and does not wait. The
 * next call must be bundle_advance() with that slice, or bundle_receive(), which takes no further
 * steps. */
void bundle_send(const struct bundle *bundle, struct slice slice);
int bundle_receive(const struct bundle *bundle);

/* A task may fail alone. This fails if its device did, as that would fail every later one. */
adanet_status bundle_check(const struct bundle *bundle, adanet_error *err);

/* The steps that are worth taking between looks at the clock. */
int bundle_slice_steps(const struct bundle *bundle);

/* This rank starts and stops holding it. */
void bundle_hold(struct placement *placement, struct bundle *bundle);
void bundle_drop(struct bundle *bundle);

/* The first that is running, that nobody holds and that the rank has room for, or NULL. NOBODY has
 * room for all. */
struct bundle *bundle_next(const struct placement *placement, int rank);

/* Of all those, the one with the most work left. */
struct bundle *bundle_longest(const struct placement *placement);

/* Whether one rank's GPUs have the memory for all the bundles that overlap. */
bool bundles_fit_together(const struct placement *placement);

/* Whether any thread may take up any bundle at no cost. */
bool bundles_move_freely(const struct placement *placement);

bool placement_has_gpus(const struct placement *placement);
