/* The end of a search: its summary, the test rows' score, and what the report needs. */
#pragma once

#include "search/search.h"

/* Gives the summary as `text`, and stores it, which marks the run as finished. Also fills the
 * options' `out_of_fold`, which the caller releases whatever the result. */
adanet_status search_conclude(struct search *search, const adanet_search_options *options,
                              char **text, adanet_error *err);
