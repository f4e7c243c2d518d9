/* The state of the iteration under way, in one disposable file that is replaced whole. A checkpoint
 * that is damaged, or is not of this very iteration, is ignored: the iteration starts again. */
#pragma once

#include "search/iteration.h"

adanet_status checkpoint_save(struct search *search, struct iteration *iteration,
                              adanet_error *err);

/* Saves in passing. Were a lack of memory to end the search here, it would do so on every try. */
adanet_status checkpoint_renew(struct search *search, struct iteration *iteration,
                               adanet_error *err);

/* What the generator was told when the saved iteration began; false if there is none. */
bool checkpoint_allowance(const struct search *search, struct allowance *out);

/* Whether the file at `path` holds the first iteration of this very search. */
bool checkpoint_begins_search(const struct search *search, const char *path);

/* Puts the fresh tasks and mixtures of `iteration` where the saved ones were. */
adanet_status checkpoint_restore(struct search *search, struct iteration *iteration,
                                 adanet_error *err);

void checkpoint_remove(const struct search *search);

/* Removes it if its iteration has been recorded: a search may die between the two. */
void checkpoint_remove_spent(const struct search *search);
