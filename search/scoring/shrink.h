/* Solved weights and their members are chosen on the rows that score them, so some of their gain
 * over a constant is luck. On few rows that may be all of it. */
#pragma once

#include "search/scoring/score.h"

/* Moves the mixture toward the best constant, by the rule of James and Stein: all the way if luck
 * explains its gain, and hardly at all if the gain is many times that. Safe from many threads. */
adanet_status shrink_mixture(const struct problem *problem, int iteration, struct mixture *mixture,
                             struct mixed fitting, adanet_error *err);
