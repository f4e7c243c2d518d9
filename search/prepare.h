/* From a caller's options to a search that is ready to train, and back to nothing. */
#pragma once

#include "search/search.h"

/* Does not touch the run's directory. search_close() is due whatever the result. `cluster` may be
 * NULL; a worker of one takes its settings from rank 0. */
adanet_status search_prepare(struct search *search, const adanet_search_options *options,
                             struct cluster *cluster, adanet_error *err);
void search_close(struct search *search);
