/* Stopping early, without choosing a network's step on the rows that it is judged on. The first
 * folds, the guides, set aside some training rows to choose theirs. The others train on all their
 * rows, and stop where the guides did best on held-out rows. */
#pragma once

#include "search/iteration.h"

int stopping_guide_count(const struct search *search);

/* Moves some of a guide's training rows to its stopping rows, if it stops early. */
void stopping_set_rows_aside(const struct search *search, int fold, struct arena *arena,
                             struct task_setup *setup);

/* Whether the trial has folds that have yet to be told where to stop. */
bool stopping_is_pending(const struct search *search, const struct trial *trial);

/* Tells them, once its guides have finished. */
void stopping_follow_guides(const struct search *search, struct trial *trial);
