/* Giving up on hopeless trials once their first folds are trained. */
#pragma once

#include "search/iteration.h"

/* How many folds of every trial to train first; 0 if nothing may be abandoned. */
int abandon_scouting_folds(const struct iteration *iteration);

/* Abandons each trial that makes the reference clearly worse when a little of it is mixed in, on
 * the rows that those folds held out. The reference is the ensemble, or failing that the best
 * trial. Mixing, rather than comparing, spares a weak trial that knows something new. */
adanet_status abandon_hopeless(struct iteration *iteration, int folds, adanet_error *err);
