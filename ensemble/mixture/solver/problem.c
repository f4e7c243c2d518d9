#include "ensemble/mixture/solver/problem.h"

#include <math.h>
#include <string.h>

/* Logits are floats, so two costs that differ by a smaller share than this may be in any order. */
#define COST_NOISE 2e-7
#define TOLERANCE 1e-9
/* Separable rows have no minimum; the descent ends once their cost is this share of the first. */
#define NEGLIGIBLE_COST 1e-2
/* The share of its predicted gain that a step must deliver. */
#define ARMIJO_SHARE 0.05

enum { MAX_BACKTRACKS = 40, MAX_STALLS = 4, LOADS_PER_HALT_CHECK = 32 };

static struct iterate point_new(struct arena *arena, const struct mixture *mixture)
{
    return (struct iterate){
        .values = arena_copy(arena, mixture->values, mixture->value_count, sizeof(double)),
        .gradient = ARENA_NEW(arena, double, mixture->value_count),
    };
}

adanet_status problem_init(struct mixture_problem *problem, const struct ensembler *ensembler,
                           const struct mixture *mixture, const struct mixture_batch *batch,
                           struct arena *arena, adanet_error *err)
{
    size_t weight_count = mixture->bias - mixture->values;
    size_t block = mixture_block_rows(mixture) * mixture->objective->logit_count;
    double *l1 = ARENA_NEW(arena, double, mixture->value_count);
    *problem = (struct mixture_problem){
        .mixture = *mixture,
        .batch = batch,
        .count = ensembler->use_bias ? mixture->value_count : weight_count,
        .weight_count = weight_count,
        .l1 = l1,
        .ridge = ensembler->ridge,
        .non_negative = ensembler->non_negative,
        .current = point_new(arena, mixture),
        .next = point_new(arena, mixture),
        .inputs = ARENA_NEW(arena, const float *, mixture->term_count),
        .logits = ARENA_NEW(arena, float, block),
        .derivatives = {ARENA_NEW(arena, float, block), ARENA_NEW(arena, float, block)},
    };
    if (arena->failed)
        return fail_memory(err);

    for (int j = 0; j < mixture->term_count; j++) {
        const struct mixture_term *term = &mixture->terms[j];
        double coefficient = ensembler_l1(ensembler, term);
        if (!(coefficient >= 0 && ensembler->ridge >= 0))
            return fail(err, ADANET_ERR_USAGE,
                        "mixture weights can be solved only if lambda, beta, ridge and every "
                        "complexity are numbers of at least 0");
        for (size_t i = term->first; i < term->first + term->count; i++) {
            l1[i] = coefficient;
            if (problem->non_negative)
                problem->current.values[i] = MAX(problem->current.values[i], 0);
        }
    }
    return ADANET_OK;
}

double problem_load(struct mixture_problem *problem, double *values, size_t first, size_t rows,
                    enum detail detail)
{
    struct mixture *mixture = &problem->mixture;
    const struct labels *all = &problem->batch->labels;
    if (++problem->loads % LOADS_PER_HALT_CHECK == 0 && halt_is_due(problem->halt))
        problem->halted = true;
    mixture->values = values;
    mixture->bias = values + problem->weight_count;
    for (int j = 0; j < mixture->term_count; j++)
        problem->inputs[j] = problem->batch->inputs[j] + first * mixture->terms[j].width;
    problem->labels = labels_slice(mixture->objective, all, first, MIN(rows, all->count - first));

    struct derivatives wanted = {
        detail >= WITH_GRADIENT ? problem->derivatives.gradient : NULL,
        detail >= WITH_CURVATURE ? problem->derivatives.curvature : NULL,
    };
    mixture_apply(mixture, problem->inputs, problem->labels.count, problem->logits);
    return objective_part(mixture->objective, problem->logits, &problem->labels,
                          objective_scale(mixture->objective, all->count), wanted);
}

static bool evaluate(struct mixture_problem *problem, struct iterate *point)
{
    size_t block = mixture_block_rows(&problem->mixture);
    memset(point->gradient, 0, problem->mixture.value_count * sizeof *point->gradient);
    point->cost = 0;
    for (size_t first = 0; first < problem->batch->labels.count; first += block) {
        if (problem->halted)
            return false;
        point->cost += problem_load(problem, point->values, first, block, WITH_GRADIENT);
        mixture_add_gradient(&problem->mixture, problem->inputs, problem->labels.count,
                             problem->derivatives.gradient, point->gradient);
    }
    bool is_finite = true;
    for (size_t i = 0; i < problem->weight_count; i++) {
        double weight = point->values[i];
        point->cost += problem->l1[i] * fabs(weight) + problem->ridge / 2 * weight * weight;
        point->gradient[i] += problem->ridge * weight;
        is_finite &= isfinite(point->gradient[i]) != 0;
    }
    return is_finite && isfinite(point->cost);
}

static double cost_at_zero(struct mixture_problem *problem)
{
    size_t block = mixture_block_rows(&problem->mixture);
    double cost = 0;
    memset(problem->next.values, 0, problem->count * sizeof(double));
    for (size_t first = 0; first < problem->batch->labels.count && !problem->halted; first += block)
        cost += problem_load(problem, problem->next.values, first, block, LOSS_ALONE);
    return problem->halted ? INFINITY : cost;
}

bool problem_start(struct mixture_problem *problem)
{
    if (!evaluate(problem, &problem->current))
        return false;
    /* Far from the minimum a loss is almost linear, so its curvature gives no useful step. */
    if (cost_at_zero(problem) < problem->current.cost) {
        memset(problem->current.values, 0, problem->count * sizeof(double));
        evaluate(problem, &problem->current);
    }
    problem->least_cost = NEGLIGIBLE_COST * problem->current.cost;
    problem->stalls = 0;
    return true;
}

double problem_gain(const struct mixture_problem *problem, const double *gradient,
                    const double *values)
{
    const double *from = problem->current.values;
    double gain = 0;
    for (size_t i = 0; i < problem->count; i++)
        gain += gradient[i] * (from[i] - values[i]) +
                problem->l1[i] * (fabs(from[i]) - fabs(values[i]));
    return gain;
}

double problem_tolerance(const struct mixture_problem *problem)
{
    return TOLERANCE * MAX(problem->current.cost, problem->least_cost);
}

bool problem_has_stalled(const struct mixture_problem *problem)
{
    return problem->halted || problem->stalls >= MAX_STALLS;
}

/* Near the minimum rounding hides the gain in cost, so the gradients at both ends estimate it. */
static bool gains_enough(const struct mixture_problem *problem, double predicted)
{
    double gain = problem->current.cost - problem->next.cost;
    if (gain >= ARMIJO_SHARE * predicted)
        return true;
    if (fabs(gain) > COST_NOISE * problem->current.cost)
        return false;
    double at_end = problem_gain(problem, problem->next.gradient, problem->next.values);
    return predicted <= problem_tolerance(problem) ||
           (predicted + at_end) / 2 >= ARMIJO_SHARE * predicted;
}

static void place_next(struct mixture_problem *problem, const double *step, double share,
                       bool stop_at_corners)
{
    for (size_t i = 0; i < problem->count; i++) {
        double from = problem->current.values[i], to = from + share * step[i];
        bool crosses = stop_at_corners && from * to < 0 && problem_has_corner(problem, i);
        problem->next.values[i] = crosses ? 0 : to;
    }
}

double problem_advance(struct mixture_problem *problem, const double *step, bool stop_at_corners)
{
    double share = 1;
    for (int backtrack = 0; backtrack < MAX_BACKTRACKS && !problem->halted; backtrack++) {
        place_next(problem, step, share, stop_at_corners);
        double predicted = problem_gain(problem, problem->current.gradient, problem->next.values);
        if (!(predicted > 0) || !evaluate(problem, &problem->next)) {
            share /= 4;
            continue;
        }
        double gain = problem->current.cost - problem->next.cost;
        if (gains_enough(problem, predicted)) {
            struct iterate left = problem->current;
            problem->current = problem->next;
            problem->next = left;
            problem->stalls = gain > 0 ? 0 : problem->stalls + 1;
            return share;
        }
        if (predicted <= problem_tolerance(problem))
            break;
        /* To the lowest point of the parabola through what is known. */
        share *= fmin(fmax(predicted / (2 * (predicted - gain)), 0.1), 0.5);
    }
    return 0;
}
