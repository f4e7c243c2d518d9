/* Which members make up each candidate ensemble. */
#pragma once

#include "search/iteration.h"

/* The incumbent first, and then a candidate for each ensembler, strategy and trial. */
adanet_status iteration_form_candidates(struct iteration *iteration, adanet_error *err);

/* The position of the oldest of the members whose weights are least. */
int ensemble_weakest(const struct ensemble *ensemble);

/* Leaves it the members for which `kept` is true, with their weights as they are. */
adanet_status candidate_select(struct candidate *candidate, const bool *kept, adanet_error *err);
adanet_status candidate_start_weights(const struct iteration *iteration,
                                      struct candidate *candidate, adanet_error *err);
