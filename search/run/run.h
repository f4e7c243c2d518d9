/* The run's directory: starting a search in it, or going on with the one that is there. */
#pragma once

#include "search/search.h"

/* Refuses a run with other data or settings, naming the difference, and changes nothing in it. */
adanet_status run_enter(struct search *search, const adanet_search_options *options,
                        adanet_error *err);
void run_leave(struct search *search);

/* Replaces the run's model. A search that overwrites another changes nothing of that one until it
 * gets here, and then commits what it has recorded together with the model. */
adanet_status run_publish(struct search *search, const struct buffer *model, adanet_error *err);
