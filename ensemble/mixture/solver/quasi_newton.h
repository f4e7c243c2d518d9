#pragma once

#include "ensemble/mixture/solver/problem.h"

/* Moves the current point, which problem_start() has evaluated, to the minimum. */
adanet_status quasi_newton_solve(struct mixture_problem *problem, adanet_error *err);
