/* Starting a search in the run's directory, or going on with the one that is there. */
#pragma once

#include "search/progress.h"
#include "search/run/run.h"

/* Restores `progress` from the database. Refuses a run with other data or settings, naming the
 * difference, and changes nothing in it. run_close() is due whatever the result. */
adanet_status run_enter(struct run *run, const struct problem *problem,
                        const adanet_search_options *options, struct progress *progress,
                        adanet_error *err);
