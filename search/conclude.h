/* The end of a search: its summary, the test rows' score, and what the report needs. */
#pragma once

#include "search/search.h"

/* `test` may be NULL. Stores the summary too, which marks the run as finished. */
adanet_status search_conclude(struct search *search, const adanet_table *test, char **summary,
                              adanet_error *err);
