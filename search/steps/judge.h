/* Fitting and scoring an iteration's trials and candidates. */
#pragma once

#include "search/iteration.h"

/* Freezes the trials, fits the candidates' weights, and scores them all. From the deadline on, the
 * solver keeps the weights that it has reached. */
adanet_status iteration_judge(struct iteration *iteration, double deadline, adanet_error *err);

/* Solves the winner's weights once more without the members that add next to nothing. */
adanet_status candidate_settle(struct iteration *iteration, struct candidate *candidate,
                               adanet_error *err);

/* Leaves a loser too with just the members that it would ship. Its weights and score stand. */
adanet_status candidate_trim(struct iteration *iteration, struct candidate *candidate,
                             adanet_error *err);
