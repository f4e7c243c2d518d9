/* Second derivatives of a problem's smooth part, at its current point.
 *
 * A loss is flat where Huber's is linear or a classifier is sure and wrong, and a Newton step from
 * there has no end. `curvature_floor`, from 0 to 1, raises each logit's curvature to at least that
 * share of one whose step would be safe. */
#pragma once

#include "ensemble/mixture/solver/problem.h"

struct curvature;

/* NULL when memory runs out. */
struct curvature *curvature_new(struct mixture_problem *problem, bool whole_matrix,
                                struct arena *arena);

/* Writes count x count values: positive definite, even for members that are identical.
 * Estimates them from one in `stride` of the rows. */
void curvature_matrix(struct curvature *curvature, double curvature_floor, size_t stride,
                      double *matrix);

/* Writes, for each unknown, a positive bound on its own second derivative. */
void curvature_diagonal(struct curvature *curvature, double curvature_floor, double *diagonal);
