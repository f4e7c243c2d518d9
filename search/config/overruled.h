/* A config's training keys are only defaults for specs, so a generator can leave them unused. */
#pragma once

#include "search/search.h"

/* Warns of the keys that the user changed from the preset's, and that every proposal overrules. */
adanet_status warn_of_overruled_keys(const struct search *search, const cJSON *proposals,
                                     adanet_error *err);
