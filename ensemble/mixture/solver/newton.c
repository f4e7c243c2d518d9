/* Proximal Newton, for few unknowns: replace the smooth part by its quadratic model, find that
 * model's exact minimum under the penalty, and search along the way there. */
#include "ensemble/mixture/solver/newton.h"

#include <math.h>
#include <string.h>

#include "ensemble/mixture/solver/cholesky.h"
#include "ensemble/mixture/solver/curvature.h"
#include "ensemble/mixture/solver/gram.h"

/* A Hessian costs several gradients, and is kept while each gain is at most this share
 * of the last. */
#define HESSIAN_REUSE_RATIO 0.1
#define LEAST_CURVATURE_FLOOR 1e-4

enum {
    STEP_LIMIT = 200,
    ROUND_LIMIT = 50,
    SAMPLE_ROWS_PER_UNKNOWN = 150,
    LEAST_SAMPLE_ROWS = 4096,
};

struct quadratic {
    const struct mixture_problem *problem;
    double *hessian;
    double *values, *gradient; /* the model's best point so far, and its gradient there */
    size_t *active;            /* the unknowns that are off their corners */
    struct cholesky factor;    /* of the Hessian over those */
    double *move;
};

static void model_set(struct quadratic *model, size_t unknown, double value)
{
    size_t count = model->problem->count;
    vector_add(model->hessian + unknown * count, (int)count, value - model->values[unknown],
               model->gradient);
    model->values[unknown] = value;
}

static int sign_of(double value)
{
    return (value > 0) - (value < 0);
}

/* Minimizes along each unknown in turn, and tells whether any entered or left its corner. */
static bool sweep(struct quadratic *model)
{
    const struct mixture_problem *problem = model->problem;
    bool signs_changed = false;
    for (size_t i = 0; i < problem->count; i++) {
        double curvature = model->hessian[i * problem->count + i];
        double pull = model->values[i] * curvature - model->gradient[i];
        double excess = (problem_is_bounded(problem, i) ? pull : fabs(pull)) - problem->l1[i];
        double value = excess > 0 ? copysign(excess, pull) / curvature : 0;
        signs_changed |=
            problem_has_corner(problem, i) && sign_of(value) != sign_of(model->values[i]);
        model_set(model, i, value);
    }
    return signs_changed;
}

/* An unknown that rounding keeps out of the factor is left to the sweeps. */
static void factor_active(struct quadratic *model)
{
    const struct mixture_problem *problem = model->problem;
    model->factor.size = 0;
    for (size_t i = 0; i < problem->count; i++) {
        if (model->values[i] == 0 && problem_has_corner(problem, i))
            continue;
        model->active[model->factor.size] = i;
        for (int a = 0; a <= model->factor.size; a++)
            model->move[a] = model->hessian[i * problem->count + model->active[a]];
        cholesky_append(&model->factor, model->move);
    }
}

/* Heads for the minimum over the active unknowns, on which the penalty is linear. Tells whether one
 * of them reached its corner first, which ends the move and leaves it inactive. */
static bool descend(struct quadratic *model)
{
    const struct mixture_problem *problem = model->problem;
    int size = model->factor.size;
    for (int a = 0; a < size; a++) {
        size_t i = model->active[a];
        model->move[a] = -model->gradient[i] - problem->l1[i] * sign_of(model->values[i]);
    }
    cholesky_solve(&model->factor, model->move);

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
    bool is_blocked = blocker >= 0;
    for (int a = size - 1; a >= 0; a--) {
        size_t i = model->active[a];
        double value = model->values[i] + share * model->move[a];
        if (a == blocker || (problem_has_corner(problem, i) && value * model->values[i] <= 0)) {
            value = 0;
            cholesky_remove(&model->factor, a);
            memmove(model->active + a, model->active + a + 1, (model->factor.size - a) * sizeof i);
        }
        model_set(model, i, value);
    }
    return is_blocked;
}

/* Coordinate descent finds which unknowns are not zero, but is slow where members are alike, so
 * active-set steps then place them exactly. Writes the step to the minimum, and gives the gain that
 * it predicts. */
static double model_minimize(struct quadratic *model, double *step)
{
    const struct mixture_problem *problem = model->problem;
    memcpy(model->values, problem->current.values, problem->count * sizeof(double));
    memcpy(model->gradient, problem->current.gradient, problem->count * sizeof(double));
    for (int round = 0; round < ROUND_LIMIT; round++) {
        if (round > 0 && !sweep(model))
            break;
        factor_active(model);
        while (descend(model))
            continue;
    }
    for (size_t i = 0; i < problem->count; i++)
        step[i] = model->values[i] - problem->current.values[i];
    return problem_gain(problem, problem->current.gradient, model->values);
}

/* The first Hessians of a long table come from a sample of its rows. Huber's curvature may lie in
 * too few rows for that, and so may the inputs of a matrix. */
static size_t first_sampling_stride(const struct mixture_problem *problem)
{
    const struct objective *objective = problem->mixture.objective;
    bool is_dense = problem->mixture.type != MIXTURE_MATRIX;
    for (int h = 0; h < objective->head_count; h++)
        is_dense &= objective->heads[h].loss != LOSS_HUBER;
    size_t sample = MAX(SAMPLE_ROWS_PER_UNKNOWN * problem->count, LEAST_SAMPLE_ROWS);
    return is_dense ? MAX(problem->batch->labels.count / sample, 1) : 1;
}

static void iterate(struct mixture_problem *problem, struct curvature *curvature,
                    struct quadratic *model, double *step)
{
    size_t stride = first_sampling_stride(problem);
    double curvature_floor = LEAST_CURVATURE_FLOOR,
           last_gain = 0; /* no gain asks for a new Hessian */
    for (int i = 0; i < STEP_LIMIT && !problem_has_stalled(problem); i++) {
        double gain = last_gain > 0 ? model_minimize(model, step) : INFINITY;
        bool is_fresh = gain > MAX(HESSIAN_REUSE_RATIO * last_gain, problem_tolerance(problem));
        bool is_exact = is_fresh && stride == 1;
        if (is_fresh) {
            curvature_matrix(curvature, curvature_floor, stride, model->hessian);
            if (problem->halted)
                return;
            stride = MAX(stride / 2, 1);
            gain = model_minimize(model, step);
        }
        if (!(gain > 0))
            return;
        bool is_last = gain <= problem_tolerance(problem);
        double share = problem_advance(problem, step, false);
        if (is_last || (share == 0 && is_exact))
            return;
        if (is_exact)
            curvature_floor = share == 1 ? MAX(curvature_floor / 4, LEAST_CURVATURE_FLOOR)
                                         : MIN(curvature_floor * 4, 1);
        last_gain = share == 1 ? gain : 0;
    }
}

adanet_status newton_solve(struct mixture_problem *problem, adanet_error *err)
{
    struct arena arena = {0};
    size_t count = problem->count, square = count * count;
    struct quadratic model = {
        .problem = problem,
        .hessian = ARENA_NEW(&arena, double, square),
        .values = ARENA_NEW(&arena, double, count),
        .gradient = ARENA_NEW(&arena, double, count),
        .active = ARENA_NEW(&arena, size_t, count),
        .factor = {ARENA_NEW(&arena, double, square), .capacity = (int)count},
        .move = ARENA_NEW(&arena, double, count),
    };
    double *step = ARENA_NEW(&arena, double, count);
    struct curvature *curvature = curvature_new(problem, true, &arena);
    if (curvature)
        iterate(problem, curvature, &model, step);
    arena_free(&arena);
    return curvature ? ADANET_OK : fail_memory(err);
}
