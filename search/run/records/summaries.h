/* The curves and scores of trials and candidates, as rows of the database's summaries. */
#pragma once

#include "search/iteration.h"
#include "search/run/run.h"

adanet_status summaries_of_trial(const struct iteration *iteration, const struct run *run,
                                 const struct trial *trial, adanet_error *err);
adanet_status summaries_of_candidate(const struct iteration *iteration, const struct run *run,
                                     const struct candidate *candidate, const char *architecture,
                                     adanet_error *err);
