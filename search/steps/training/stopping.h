/* Stopping early, without choosing a network's step on the rows that it is judged on. The first
 * folds, the guides, set aside some training rows to choose theirs. The others train on all their
 * rows, and stop where the guides did best on held-out rows.
 *
 * A forest can drop its last trees for free, so it needs no guides. Each fold grows until its own
 * held-out rows tire of it, and then uses as many trees as suit all the other folds' best, growing
 * more if it must. */
#pragma once

#include "search/iteration.h"

int stopping_guide_count(const struct search *search);

/* If it stops early, makes a forest await its step, or moves some of a guide's training rows to its
 * stopping rows. */
void stopping_prepare(const struct search *search, int fold, struct arena *arena,
                      struct task_setup *setup);

/* Whether the trial has folds that have yet to be told where to stop. */
bool stopping_is_pending(const struct search *search, const struct trial *trial);

/* Tells them, once its guides have finished. */
void stopping_follow_guides(const struct search *search, struct trial *trial);

/* For a forest whose folds have all finished: the first sends on those that need more trees, and
 * the second then gives each its number. */
void stopping_extend_forest(const struct search *search, struct trial *trial);
void stopping_settle_forest(const struct search *search, struct trial *trial);
