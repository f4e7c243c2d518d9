#pragma once

#include "ensemble/mixture/solver/problem.h"

enum { MAX_NEWTON_UNKNOWNS = 640 };

/* Moves the current point, which problem_start() has evaluated, to the minimum. */
adanet_status newton_solve(struct mixture_problem *problem, adanet_error *err);
