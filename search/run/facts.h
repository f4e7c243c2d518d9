/* What a run records of its search's settings and data, and whether another search is the same. */
#pragma once

#include "search/search.h"

#define HOW_TO_START_AFRESH "use --overwrite to start afresh, or another --out"

/* Adds each fact to the object `facts`, under the key that the store has for it. */
adanet_status facts_gather(const struct search *search, cJSON *facts, adanet_error *err);

/* Refuses to go on from the `stored` facts, naming the first difference, unless they are this
 * search's. It brings their settings up to date with this release. */
adanet_status facts_check_same(const struct search *search, cJSON *stored, const cJSON *facts,
                               adanet_error *err);
