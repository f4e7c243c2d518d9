/* Limited-memory BFGS, for many unknowns. Each step keeps to the orthant that it starts in, where
 * the penalty is linear (Andrew and Gao's OWL-QN), and an unknown that meets its corner stays there
 * until the gradient outweighs its L1 coefficient. */
#include "ensemble/mixture/solver/quasi_newton.h"

#include <string.h>

#include "ensemble/mixture/solver/curvature.h"

/* The diagonal only sets the unknowns' scales, so it errs on the safe side. */
#define CURVATURE_FLOOR 0.1

enum {
    MEMORY = 24,
    STEP_LIMIT = 3000,
    STEPS_PER_DIAGONAL = 32,
    SMALL_STEPS = 8, /* one small gain may be chance; this many in a row are the end */
};

/* A correction pair: one past step, and the change that it made in the gradient. */
struct pair {
    double *s, *y;
    double curvature, alpha; /* scratch: s.y and the first loop's factor, over the free unknowns */
};

struct lbfgs {
    struct mixture_problem *problem;
    struct pair pairs[MEMORY]; /* newest first */
    int pair_count;
    double *diagonal;
    double *pseudo_gradient; /* at a corner, the slope of the side that leads down, or 0 */
    size_t *free, free_count;
    double *step;
};

static void find_pseudo_gradient(struct lbfgs *lbfgs)
{
    const struct mixture_problem *problem = lbfgs->problem;
    lbfgs->free_count = 0;
    for (size_t i = 0; i < problem->count; i++) {
        double value = problem->current.values[i];
        double right = problem->current.gradient[i] + problem->l1[i];
        double left = problem->current.gradient[i] - problem->l1[i];
        if (value > 0 || (value == 0 && right < 0))
            lbfgs->pseudo_gradient[i] = right;
        else if (value < 0 || (left > 0 && !problem_is_bounded(problem, i)))
            lbfgs->pseudo_gradient[i] = left;
        else
            lbfgs->pseudo_gradient[i] = 0;
        if (value != 0 || lbfgs->pseudo_gradient[i] != 0)
            lbfgs->free[lbfgs->free_count++] = i;
    }
}

static double free_dot(const struct lbfgs *lbfgs, const double *a, const double *b)
{
    double sum = 0;
    for (size_t f = 0; f < lbfgs->free_count; f++)
        sum += a[lbfgs->free[f]] * b[lbfgs->free[f]];
    return sum;
}

static void add_to_step(struct lbfgs *lbfgs, double factor, const double *vector)
{
    for (size_t f = 0; f < lbfgs->free_count; f++)
        lbfgs->step[lbfgs->free[f]] += factor * vector[lbfgs->free[f]];
}

/* Divides by the diagonal, scaled to agree with the curvature along a past step if one is given. */
static void scale_step(struct lbfgs *lbfgs, const struct pair *pair)
{
    double square = 0;
    for (size_t f = 0; pair && f < lbfgs->free_count; f++) {
        size_t i = lbfgs->free[f];
        square += pair->y[i] * pair->y[i] / lbfgs->diagonal[i];
    }
    double scale = pair ? pair->curvature / square : 1;
    for (size_t i = 0; i < lbfgs->problem->count; i++)
        lbfgs->step[i] *= scale / lbfgs->diagonal[i];
}

/* The two-loop recursion, over the free unknowns. Gives the gain that the step predicts. */
static double choose_step(struct lbfgs *lbfgs)
{
    const struct mixture_problem *problem = lbfgs->problem;
    const struct pair *newest = NULL;
    find_pseudo_gradient(lbfgs);
    for (size_t i = 0; i < problem->count; i++)
        lbfgs->step[i] = -lbfgs->pseudo_gradient[i];

    for (int l = 0; l < lbfgs->pair_count; l++) {
        struct pair *pair = &lbfgs->pairs[l];
        pair->curvature = free_dot(lbfgs, pair->s, pair->y);
        if (pair->curvature <= 0)
            continue;
        pair->alpha = free_dot(lbfgs, pair->s, lbfgs->step) / pair->curvature;
        add_to_step(lbfgs, -pair->alpha, pair->y);
        newest = newest ? newest : pair;
    }
    scale_step(lbfgs, newest);
    for (int l = lbfgs->pair_count - 1; l >= 0; l--) {
        const struct pair *pair = &lbfgs->pairs[l];
        if (pair->curvature <= 0)
            continue;
        double beta = free_dot(lbfgs, pair->y, lbfgs->step) / pair->curvature;
        add_to_step(lbfgs, pair->alpha - beta, pair->s);
    }

    /* An unknown leaves its corner only downhill. */
    for (size_t i = 0; i < problem->count; i++)
        if (problem->current.values[i] == 0 && problem_has_corner(problem, i) &&
            lbfgs->step[i] * lbfgs->pseudo_gradient[i] >= 0)
            lbfgs->step[i] = 0;
    return -free_dot(lbfgs, lbfgs->step, lbfgs->pseudo_gradient);
}

static void add_pair(struct lbfgs *lbfgs)
{
    const struct mixture_problem *problem = lbfgs->problem;
    struct pair pair = lbfgs->pairs[MEMORY - 1];
    for (size_t i = 0; i < problem->count; i++) {
        pair.s[i] = problem->current.values[i] - problem->next.values[i];
        pair.y[i] = problem->current.gradient[i] - problem->next.gradient[i];
    }
    memmove(lbfgs->pairs + 1, lbfgs->pairs, (MEMORY - 1) * sizeof pair);
    lbfgs->pairs[0] = pair;
    lbfgs->pair_count = MIN(lbfgs->pair_count + 1, MEMORY);
}

static void iterate(struct lbfgs *lbfgs, struct curvature *curvature)
{
    struct mixture_problem *problem = lbfgs->problem;
    int small = 0;
    for (int i = 0; i < STEP_LIMIT && small < SMALL_STEPS && !problem_has_stalled(problem); i++) {
        if (i % STEPS_PER_DIAGONAL == 0)
            curvature_diagonal(curvature, CURVATURE_FLOOR, lbfgs->diagonal);
        double gain = choose_step(lbfgs);
        small = gain <= problem_tolerance(problem) ? small + 1 : 0;
        if (gain > 0 && problem_advance(problem, lbfgs->step, true) > 0)
            add_pair(lbfgs);
        else if (lbfgs->pair_count > 0)
            lbfgs->pair_count = 0;
        else
            return;
    }
}

adanet_status quasi_newton_solve(struct mixture_problem *problem, adanet_error *err)
{
    struct arena arena = {0};
    size_t count = problem->count;
    struct lbfgs lbfgs = {
        .problem = problem,
        .diagonal = ARENA_NEW(&arena, double, count),
        .pseudo_gradient = ARENA_NEW(&arena, double, count),
        .free = ARENA_NEW(&arena, size_t, count),
        .step = ARENA_NEW(&arena, double, count),
    };
    for (int l = 0; l < MEMORY; l++) {
        lbfgs.pairs[l].s = ARENA_NEW(&arena, double, count);
        lbfgs.pairs[l].y = ARENA_NEW(&arena, double, count);
    }
    struct curvature *curvature = curvature_new(problem, false, &arena);
    if (curvature)
        iterate(&lbfgs, curvature);
    arena_free(&arena);
    return curvature ? ADANET_OK : fail_memory(err);
}
