/* The convex problem behind solved mixture weights, as its solvers see it:
 *
 *     minimize  smooth(x) + sum of l1[i] * |x[i]|,   smooth = loss + ridge / 2 * |weights|^2 */
#pragma once

#include "adanet/base/system/halt.h"
#include "ensemble/mixture/ensembler.h"

struct iterate {
    double *values;
    double *gradient; /* of the smooth part */
    double cost;      /* of both parts */
};

struct mixture_problem {
    struct mixture mixture; /* its values are those of the point that was last evaluated */
    const struct mixture_batch *batch;
    size_t count;        /* of unknowns: the mixture's first values, with or without the bias */
    size_t weight_count; /* of those, the weights */
    const double *l1;
    double ridge;
    bool non_negative;

    struct iterate current, next;
    double least_cost; /* a cost below this is as good as zero */
    int stalls;        /* steps in a row whose gain was lost to rounding */

    struct halt *halt;
    size_t loads; /* of blocks, so far */
    bool halted;  /* then a pass over the rows ends early, and its sums are void */

    /* The block of rows that is loaded. */
    const float **inputs;
    struct labels labels;
    float *logits;
    struct derivatives derivatives;
};

adanet_status problem_init(struct mixture_problem *problem, const struct ensembler *ensembler,
                           const struct mixture *mixture, const struct mixture_batch *batch,
                           struct arena *arena, adanet_error *err);

/* Evaluates the current point afresh, and moves it to zero if that is better. False if it is not
 * finite, or halted. */
bool problem_start(struct mixture_problem *problem);

enum detail { LOSS_ALONE, WITH_GRADIENT, WITH_CURVATURE };

/* Loads up to `rows` rows from `first` on, with the loss's derivatives by their logits at
 * the given values, and gives their share of the loss. `rows` is at most mixture_block_rows(). */
double problem_load(struct mixture_problem *problem, double *values, size_t first, size_t rows,
                    enum detail detail);

static inline bool problem_is_bounded(const struct mixture_problem *problem, size_t unknown)
{
    return problem->non_negative && unknown < problem->weight_count;
}

/* Whether the cost has a corner, from the L1 penalty or the bound, where this unknown is zero. */
static inline bool problem_has_corner(const struct mixture_problem *problem, size_t unknown)
{
    return problem->l1[unknown] > 0 || problem_is_bounded(problem, unknown);
}

/* The fall in cost on moving to `values`, if the smooth part had this gradient all the way. */
double problem_gain(const struct mixture_problem *problem, const double *gradient,
                    const double *values);

/* A gain below this is not worth another step. */
double problem_tolerance(const struct mixture_problem *problem);

/* A backtracking line search along `step`. Gives the share of it that was taken, or 0. With
 * `stop_at_corners`, an unknown that would cross its corner stays on it. After a move, `next` is
 * the point that was left. */
double problem_advance(struct mixture_problem *problem, const double *step, bool stop_at_corners);

/* Whether steps have stopped making a difference that can be measured, or must halt. */
bool problem_has_stalled(const struct mixture_problem *problem);
