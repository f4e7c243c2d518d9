/* The state of the iteration under way, in one disposable file that is replaced whole. A checkpoint
 * that is damaged, or is not of this very iteration, is ignored: the iteration starts again. */
#pragma once

#include "search/iteration.h"
#include "search/run/run.h"

adanet_status checkpoint_save(struct iteration *iteration, const struct run *run,
                              adanet_error *err);

/* Puts the iteration's fresh tasks and mixtures where the saved ones were. */
adanet_status checkpoint_restore(struct iteration *iteration, const struct run *run,
                                 adanet_error *err);

/* What the generator was told when this iteration first began; false if it was not saved. */
bool checkpoint_allowance(const struct run *run, int iteration, struct allowance *out);

/* Whether the file at `path` holds the first iteration of this very search. */
bool checkpoint_begins_search(const struct run *run, const char *path);

void checkpoint_remove(const struct run *run);

/* Removes it if it is of the last recorded iteration: a search may die between the two steps. */
void checkpoint_remove_spent(const struct run *run, int recorded_count);
