/* Stopping early, without choosing a network's step on the rows that it is judged on. The first
 * folds, the guides, set aside some training rows to choose theirs. The others train on all their
 * rows, and stop where the guides did best on held-out rows.
 *
 * A forest can drop its last trees for free, so it needs no guides. Each fold grows until its own
 * held-out loss stops falling, and then uses as many trees as suit all the other folds' best,
 * growing more if it must. */
#pragma once

#include "search/iteration.h"

int stopping_guide_count(const struct problem *problem);

/* If it stops early, makes a forest await its step, or moves some of a guide's training rows to its
 * stopping rows. */
void stopping_prepare(const struct problem *problem, struct trial *trial, struct arena *arena);

/* How many more steps, up to `most`, the other folds will take whatever the guides go on to find.
 */
int stopping_sure_steps(const struct trial *trial, int most);

/* Tells the other folds where to stop, once the guides have finished. */
void stopping_follow_guides(struct trial *trial);

/* Once the forests' folds have finished, tells each the step that suits the others. */
void stopping_tell_forests(struct iteration *iteration, void (*tell)(struct task *, int64_t step));
