/* A config's training keys are only defaults for specs, so a generator can leave them unused. */
#pragma once

#include "search/config/config.h"
#include "search/plugins/proposals.h"

/* Warns of the keys that the user changed from the preset's, and that every proposal overrules. */
adanet_status warn_of_overruled_keys(const struct config *config, const struct proposals *proposals,
                                     const char *proposer, const adanet_observer *observer,
                                     adanet_error *err);
