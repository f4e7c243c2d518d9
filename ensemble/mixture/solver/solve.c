/* Solved mixture weights: the choice of method, and a way round the corner of the absolute loss. */
#include "ensemble/mixture/solver/solve.h"

#include <math.h>
#include <string.h>

#include "ensemble/mixture/solver/newton.h"
#include "ensemble/mixture/solver/quasi_newton.h"

/* The absolute loss is approached by Huber losses, whose rounded part is first a tenth of the mean
 * error wide, and a tenth as wide at each later stage. */
enum { ROUNDING_STAGES = 5 };
#define LEAST_ROUNDING 1e-12

static adanet_status solve_smooth(struct mixture_problem *problem, adanet_error *err)
{
    if (!problem_start(problem))
        return ADANET_OK;
    return problem->count <= MAX_NEWTON_UNKNOWNS ? newton_solve(problem, err)
                                                 : quasi_newton_solve(problem, err);
}

static double mean_error(struct mixture_problem *problem, const struct head *head)
{
    const struct objective *objective = problem->mixture.objective;
    size_t rows = problem->batch->labels.count, block = mixture_block_rows(&problem->mixture);
    double error = 0, weight = 0;
    for (size_t first = 0; first < rows; first += block) {
        problem_load(problem, problem->current.values, first, block, LOSS_ALONE);
        for (size_t r = 0; r < problem->labels.count; r++) {
            const float *logits = problem->logits + r * objective->logit_count + head->first_logit;
            const float *targets =
                problem->labels.targets + r * objective->target_count + head->first_target;
            for (int k = 0; k < head->logit_count; k++) {
                float target = targets[head_target_of(head, k)];
                if (!head_can_learn(head, target))
                    continue;
                error += labels_weight(&problem->labels, r) * fabsf(logits[k] - target);
                weight += labels_weight(&problem->labels, r);
            }
        }
    }
    return error / weight;
}

static adanet_status solve_in_stages(struct mixture_problem *problem, struct arena *arena,
                                     adanet_error *err)
{
    const struct objective *exact = problem->mixture.objective;
    struct objective *rounded = arena_copy(arena, exact, 1, sizeof *exact);
    struct head *heads = arena_copy(arena, exact->heads, exact->head_count, sizeof *heads);
    if (!rounded || !heads)
        return fail_memory(err);
    rounded->heads = heads;
    problem->mixture.objective = rounded;

    for (int stage = 1; stage <= ROUNDING_STAGES && !problem->halted; stage++) {
        for (int h = 0; h < exact->head_count; h++) {
            if (head_loss(&exact->heads[h]) != LOSS_ABSOLUTE)
                continue;
            double width = fmax(pow(0.1, stage) * mean_error(problem, &heads[h]), LEAST_ROUNDING);
            heads[h].loss = LOSS_HUBER;
            heads[h].huber_delta = width;
            heads[h].weight = exact->heads[h].weight / width;
        }
        TRY(solve_smooth(problem, err));
    }
    return ADANET_OK;
}

adanet_status ensembler_solve(const struct ensembler *ensembler, struct mixture *mixture,
                              const struct mixture_batch *batch, struct halt *halt,
                              adanet_error *err)
{
    bool has_corner = false;
    for (int h = 0; h < mixture->objective->head_count; h++)
        has_corner |= head_loss(&mixture->objective->heads[h]) == LOSS_ABSOLUTE;

    SCOPED(arena_free) struct arena arena = {0};
    struct mixture_problem problem;
    TRY(problem_init(&problem, ensembler, mixture, batch, &arena, err));
    problem.halt = halt;
    if (problem.count > 0)
        TRY(has_corner ? solve_in_stages(&problem, &arena, err) : solve_smooth(&problem, err));
    if (problem.halted)
        TRY(halt_check(halt, err));
    memcpy(mixture->values, problem.current.values, problem.count * sizeof *mixture->values);
    return ADANET_OK;
}
