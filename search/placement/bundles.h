/* The units of placement, and which of this rank's devices each trains on. */
#pragma once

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
};

struct slice {
    int steps;
    struct row_list rows; /* only in lockstep */
};

bool bundle_is_running(const struct bundle *bundle);

/* Takes the slice here, and returns the steps of all its tasks. */
int bundle_advance(const struct bundle *bundle, struct slice slice);

/* A task may fail alone. This fails if its device did, as that would fail every later one. */
adanet_status bundle_check(const struct bundle *bundle, adanet_error *err);

/* The steps that are worth taking between looks at the clock. */
int bundle_slice_steps(const struct bundle *bundle);

/* This rank starts and stops holding it. */
void bundle_hold(struct placement *placement, struct bundle *bundle);
void bundle_drop(struct bundle *bundle);

/* The first that is running and that nobody holds, or NULL. */
struct bundle *bundle_next(const struct placement *placement);

/* The same, but the one with the most work left. */
struct bundle *bundle_longest(const struct placement *placement);

/* Whether any thread may take up any bundle at no cost. */
bool bundles_move_freely(const struct placement *placement);

bool placement_has_gpus(const struct placement *placement);
