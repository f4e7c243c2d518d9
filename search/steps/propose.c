#include "search/steps/propose.h"

#include "search/budget/size.h"
#include "search/config/overruled.h"
#include "search/plugins/host.h"
#include "search/plugins/view/view.h"
#include "search/run/checkpoint.h"
#include "search/run/replay.h"

struct measuring {
    const struct iteration *iteration;
    struct budget *budget;
};

/* A generator may measure at length, so this is where proposing is cut short. */
static adanet_status measure(void *context, const cJSON *spec, cJSON *object, adanet_error *err)
{
    const struct measuring *measuring = context;
    const struct iteration *iteration = measuring->iteration;
    if (observer_stops(iteration->problem->observer))
        return fail_interrupted(err);
    if (progress_has_leader(iteration->progress) && budget_is_out_of_time(measuring->budget))
        return fail(err, ADANET_CANCELLED, "time is up");
    OWNED(member_release) struct member *member = NULL;
    TRY(iteration_build_member(iteration, spec, &member, err));
    json_add_number(object, "parameters", (double)member_parameter_count(member));
    json_add_number(object, "bytes", (double)size_of_member(iteration->problem, member));
    struct member_cost cost = member_cost(member);
    double flops = member_planned_flops(member);
    json_add_number(object, "train_flops", flops);
    json_add_number(object, "effort", flops * cost.train_effort / cost.train_flops);
    json_add_number(object, "flops_per_row", cost.train_flops);
    json_add_number(object, "complexity", member_spec(member)->complexity);
    return ADANET_OK;
}

static adanet_status ask_generator(struct iteration *iteration, struct budget *budget,
                                   const struct run *run, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    /* A time limit makes the allowance vary, so an interrupted iteration reuses its own. */
    if (!checkpoint_allowance(run, iteration->number, &iteration->allowance))
        iteration->allowance = budget_allowance(budget);
    cJSON *view;
    TRY(view_make(iteration, &view, err));
    struct generator_request request = {
        .view = view,
        .iteration = iteration->number,
        .random_key = iteration_key(iteration, "generator"),
        .observer = problem->observer,
        .measure = measure,
        .context = &(struct measuring){iteration, budget},
    };
    adanet_status status =
        generator_propose(problem->generator, &request, &iteration->proposals, err);
    cJSON_Delete(view);
    if (status == ADANET_CANCELLED) {
        proposals_free(&iteration->proposals);
        return budget->stop.reason ? ADANET_OK : fail_interrupted(err);
    }
    TRY(status);

    const char *finish = iteration->proposals.finish_reason;
    if (iteration->proposals.count > 0)
        return iteration->number > 0
                   ? ADANET_OK
                   : warn_of_overruled_keys(&problem->config, &iteration->proposals,
                                            problem->generator->label, problem->observer, err);
    if (!progress_has_leader(iteration->progress))
        return fail(err, generator_fault(problem->generator),
                    "%s finished before it proposed anything: %s", problem->generator->label,
                    finish);
    budget_stop_for_generator(budget, finish);
    return ADANET_OK;
}

static adanet_status add_trial(struct iteration *iteration, const struct proposal *proposal,
                               adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    const cJSON *spec = proposal->spec;
    struct trial *trial = &iteration->trials[iteration->trial_count++];
    *trial = (struct trial){.prune = proposal->prune, .score = NO_SCORE};
    adanet_status status = iteration_build_member(iteration, spec, &trial->member, err);
    if (status != ADANET_ERR_USAGE)
        return status;
    error_prefix(err, "%s, candidate '%s'", problem_proposer(problem), json_text(spec, "name", ""));
    return problem->generator ? generator_fault(problem->generator) : status;
}

adanet_status iteration_propose(struct iteration *iteration, struct budget *budget,
                                const struct run *run, adanet_error *err)
{
    TRY(iteration->problem->replay ? replay_propose(iteration, err)
                                   : ask_generator(iteration, budget, run, err));
    const struct proposals *proposals = &iteration->proposals;
    iteration->trials = ARENA_NEW(&iteration->arena, struct trial, (size_t)proposals->count);
    if (!iteration->trials)
        return fail_memory(err);
    for (int i = 0; i < proposals->count; i++)
        TRY(add_trial(iteration, &proposals->items[i], err));
    return ADANET_OK;
}
