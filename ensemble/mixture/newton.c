/* Proximal Newton, for few unknowns: replace the smooth part by its quadratic model, find that
 * model's exact minimum under the penalty, and search along the way there. */
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "ensemble/mixture/curvature.h"

/* A Hessian costs several gradients, and is kept while each gain is at most this share of the last.
 */
#define BRISK_PROGRESS 0.05
#define LEAST_CAUTION 1e-4

enum { STEP_LIMIT = 200, ROUND_LIMIT = 50 };

struct model {
    const struct problem *problem;
    double *hessian;
    double *values, *gradient; /* the model's best point so far, and its gradient there */
    size_t *active;            /* the unknowns that are free to move */
    double *factor, *move;     /* over those */
};

static void model_set(struct model *model, size_t unknown, double value)
{
    size_t count = model->problem->count;
    double change = value - model->values[unknown];
    for (size_t i = 0; i < count; i++)
        model->gradient[i] += change * model->hessian[unknown * count + i];
    model->values[unknown] = value;
}

static int sign_of(double value)
{
    return (value > 0) - (value < 0);
}

/* Minimizes along each unknown in turn, and tells whether any entered or left its corner. */
static bool sweep(struct model *model)
{
    const struct problem *problem = model->problem;
    bool signs_changed = false;
    for (size_t i = 0; i < problem->count; i++) {
        double curvature = model->hessian[i * problem->count + i];
        double pull = model->values[i] * curvature - model->gradient[i];
        double excess = (problem_is_bounded(problem, i) ? pull : fabs(pull)) - problem->prices[i];
        double value = excess > 0 ? copysign(excess, pull) / curvature : 0;
        signs_changed |=
            problem_has_corner(problem, i) && sign_of(value) != sign_of(model->values[i]);
        model_set(model, i, value);
    }
    return signs_changed;
}

/* Solves matrix * x = vector in place, from the lower triangle. */
static bool cholesky_solve(double *matrix, int size, double *vector)
{
    for (int i = 0; i < size; i++) {
        double *row = matrix + (size_t)i * size;
        cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, i, matrix, size, row, 1);
        double pivot = row[i] - cblas_ddot(i, row, 1, row, 1);
        if (!(pivot > 0))
            return false;
        row[i] = sqrt(pivot);
    }
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, size, matrix, size, vector,
                1);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, size, matrix, size, vector, 1);
    return true;
}

/* Heads for the minimum over the unknowns that are off their corners, where the penalty is linear.
 * Tells whether one of them reached its corner first, which ends the move. */
static bool descend(struct model *model)
{
    const struct problem *problem = model->problem;
    int size = 0;
    for (size_t i = 0; i < problem->count; i++)
        if (model->values[i] != 0 || !problem_has_corner(problem, i))
            model->active[size++] = i;
    for (int a = 0; a < size; a++) {
        size_t i = model->active[a];
        model->move[a] = -model->gradient[i] - problem->prices[i] * sign_of(model->values[i]);
        for (int b = 0; b <= a; b++)
            model->factor[a * size + b] = model->hessian[i * problem->count + model->active[b]];
    }
    if (size == 0 || !cholesky_solve(model->factor, size, model->move))
        return false;

    double share = 1;
    int blocker = -1;
    for (int a = 0; a < size; a++) {
        double value = model->values[model->active[a]];
        if (problem_has_corner(problem, model->active[a]) &&
            value * (value + share * model->move[a]) < 0) {
            share = -value / model->move[a];
            blocker = a;
        }
    }
    for (int a = 0; a < size; a++) {
        size_t i = model->active[a];
        double value = model->values[i] + share * model->move[a];
        bool crossed = problem_has_corner(problem, i) && value * model->values[i] < 0;
        model_set(model, i, a == blocker || crossed ? 0 : value);
    }
    return blocker >= 0;
}

/* Sweeps choose the unknowns that are not zero, but crawl where members are alike; descents then
 * place them exactly. Writes the way to the minimum, and gives the gain that it promises. */
static double model_minimize(struct model *model, double *step)
{
    const struct problem *problem = model->problem;
    memcpy(model->values, problem->current.values, problem->count * sizeof(double));
    memcpy(model->gradient, problem->current.gradient, problem->count * sizeof(double));
    for (int round = 0; round < ROUND_LIMIT; round++) {
        if (round > 0 && !sweep(model))
            break;
        while (descend(model))
            continue;
    }
    for (size_t i = 0; i < problem->count; i++)
        step[i] = model->values[i] - problem->current.values[i];
    return problem_gain(problem, problem->current.gradient, model->values);
}

static void iterate(struct problem *problem, struct curvature *curvature, struct model *model,
                    double *step)
{
    double caution = LEAST_CAUTION, last_gain = 0; /* no gain asks for a new Hessian */
    for (int i = 0; i < STEP_LIMIT && !problem_has_stalled(problem); i++) {
        double gain = last_gain > 0 ? model_minimize(model, step) : INFINITY;
        bool is_fresh = gain > MAX(BRISK_PROGRESS * last_gain, problem_tolerance(problem));
        if (is_fresh) {
            curvature_matrix(curvature, caution, model->hessian);
            gain = model_minimize(model, step);
        }
        if (!(gain > 0))
            return;
        bool is_last = gain <= problem_tolerance(problem);
        double share = problem_advance(problem, step, false);
        if (is_last || (share == 0 && is_fresh))
            return;
        if (is_fresh)
            caution = share == 1 ? MAX(caution / 4, LEAST_CAUTION) : MIN(caution * 4, 1);
        last_gain = share == 1 ? gain : 0;
    }
}

adanet_status newton_solve(struct problem *problem, adanet_error *err)
{
    struct arena arena = {0};
    size_t count = problem->count;
    struct model model = {
        .problem = problem,
        .hessian = ARENA_NEW(&arena, double, count *count),
        .values = ARENA_NEW(&arena, double, count),
        .gradient = ARENA_NEW(&arena, double, count),
        .active = ARENA_NEW(&arena, size_t, count),
        .factor = ARENA_NEW(&arena, double, count *count),
        .move = ARENA_NEW(&arena, double, count),
    };
    double *step = ARENA_NEW(&arena, double, count);
    struct curvature *curvature = curvature_new(problem, true, &arena);
    if (curvature)
        iterate(problem, curvature, &model, step);
    arena_free(&arena);
    return curvature ? ADANET_OK : fail_memory(err);
}
