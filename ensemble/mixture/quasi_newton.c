/* Limited-memory BFGS, for many unknowns. Each step keeps to the orthant that it starts in, where
 * the penalty is linear (Andrew and Gao's OWL-QN), and an unknown that meets its corner stays there
 * until the gradient outweighs its price. */
#include <math.h>
#include <string.h>

#include "ensemble/mixture/curvature.h"

/* The diagonal only sets the unknowns' scales, so it errs on the safe side. */
#define CAUTION 0.1

enum {
    MEMORY = 24,
    STEP_LIMIT = 3000,
    STEPS_PER_DIAGONAL = 32,
    QUIET_STEPS = 8, /* one small gain may be chance; this many in a row are the end */
};

/* One past step, and what it did to the gradient. */
struct lesson {
    double *move, *change;
    double curvature, share; /* scratch, over the free unknowns */
};

struct method {
    struct mixture_problem *problem;
    struct lesson lessons[MEMORY]; /* newest first */
    int lesson_count;
    double *diagonal;
    double *slopes; /* of the whole cost, downhill from a corner; 0 if no way leads down */
    size_t *free, free_count;
    double *step;
};

static void find_slopes(struct method *method)
{
    const struct mixture_problem *problem = method->problem;
    method->free_count = 0;
    for (size_t i = 0; i < problem->count; i++) {
        double value = problem->current.values[i];
        double right = problem->current.gradient[i] + problem->prices[i];
        double left = problem->current.gradient[i] - problem->prices[i];
        if (value > 0 || (value == 0 && right < 0))
            method->slopes[i] = right;
        else if (value < 0 || (left > 0 && !problem_is_bounded(problem, i)))
            method->slopes[i] = left;
        else
            method->slopes[i] = 0;
        if (value != 0 || method->slopes[i] != 0)
            method->free[method->free_count++] = i;
    }
}

static double free_dot(const struct method *method, const double *a, const double *b)
{
    double sum = 0;
    for (size_t f = 0; f < method->free_count; f++)
        sum += a[method->free[f]] * b[method->free[f]];
    return sum;
}

static void add_to_step(struct method *method, double factor, const double *vector)
{
    for (size_t f = 0; f < method->free_count; f++)
        method->step[method->free[f]] += factor * vector[method->free[f]];
}

/* Divides by the diagonal, scaled to agree with the curvature along a past step if one is given. */
static void scale_step(struct method *method, const struct lesson *lesson)
{
    double square = 0;
    for (size_t f = 0; lesson && f < method->free_count; f++) {
        size_t i = method->free[f];
        square += lesson->change[i] * lesson->change[i] / method->diagonal[i];
    }
    double scale = lesson ? lesson->curvature / square : 1;
    for (size_t i = 0; i < method->problem->count; i++)
        method->step[i] *= scale / method->diagonal[i];
}

/* The two-loop recursion, over the free unknowns. Gives the gain that the step promises. */
static double choose_step(struct method *method)
{
    const struct mixture_problem *problem = method->problem;
    const struct lesson *newest = NULL;
    find_slopes(method);
    for (size_t i = 0; i < problem->count; i++)
        method->step[i] = -method->slopes[i];

    for (int l = 0; l < method->lesson_count; l++) {
        struct lesson *lesson = &method->lessons[l];
        lesson->curvature = free_dot(method, lesson->move, lesson->change);
        if (lesson->curvature <= 0)
            continue;
        lesson->share = free_dot(method, lesson->move, method->step) / lesson->curvature;
        add_to_step(method, -lesson->share, lesson->change);
        newest = newest ? newest : lesson;
    }
    scale_step(method, newest);
    for (int l = method->lesson_count - 1; l >= 0; l--) {
        const struct lesson *lesson = &method->lessons[l];
        if (lesson->curvature <= 0)
            continue;
        double share = free_dot(method, lesson->change, method->step) / lesson->curvature;
        add_to_step(method, lesson->share - share, lesson->move);
    }

    /* An unknown leaves its corner only downhill. */
    for (size_t i = 0; i < problem->count; i++)
        if (problem->current.values[i] == 0 && problem_has_corner(problem, i) &&
            method->step[i] * method->slopes[i] >= 0)
            method->step[i] = 0;
    return -free_dot(method, method->step, method->slopes);
}

static void learn(struct method *method)
{
    const struct mixture_problem *problem = method->problem;
    struct lesson lesson = method->lessons[MEMORY - 1];
    for (size_t i = 0; i < problem->count; i++) {
        lesson.move[i] = problem->current.values[i] - problem->trial.values[i];
        lesson.change[i] = problem->current.gradient[i] - problem->trial.gradient[i];
    }
    memmove(method->lessons + 1, method->lessons, (MEMORY - 1) * sizeof lesson);
    method->lessons[0] = lesson;
    method->lesson_count = MIN(method->lesson_count + 1, MEMORY);
}

static void iterate(struct method *method, struct curvature *curvature)
{
    struct mixture_problem *problem = method->problem;
    int quiet = 0;
    for (int i = 0; i < STEP_LIMIT && quiet < QUIET_STEPS && !problem_has_stalled(problem); i++) {
        if (i % STEPS_PER_DIAGONAL == 0)
            curvature_diagonal(curvature, CAUTION, method->diagonal);
        double gain = choose_step(method);
        quiet = gain <= problem_tolerance(problem) ? quiet + 1 : 0;
        if (gain > 0 && problem_advance(problem, method->step, true) > 0)
            learn(method);
        else if (method->lesson_count > 0)
            method->lesson_count = 0;
        else
            return;
    }
}

adanet_status quasi_newton_solve(struct mixture_problem *problem, adanet_error *err)
{
    struct arena arena = {0};
    size_t count = problem->count;
    struct method method = {
        .problem = problem,
        .diagonal = ARENA_NEW(&arena, double, count),
        .slopes = ARENA_NEW(&arena, double, count),
        .free = ARENA_NEW(&arena, size_t, count),
        .step = ARENA_NEW(&arena, double, count),
    };
    for (int l = 0; l < MEMORY; l++) {
        method.lessons[l].move = ARENA_NEW(&arena, double, count);
        method.lessons[l].change = ARENA_NEW(&arena, double, count);
    }
    struct curvature *curvature = curvature_new(problem, false, &arena);
    if (curvature)
        iterate(&method, curvature);
    arena_free(&arena);
    return curvature ? ADANET_OK : fail_memory(err);
}
