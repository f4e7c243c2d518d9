/* From a generator's proposals to compiled, untrained members. */
#include <stdlib.h>

#include "ensemble/model/file/encode.h"
#include "search/budget/budget.h"
#include "search/config/overruled.h"
#include "search/plugins/view/view.h"
#include "search/run/checkpoint.h"
#include "search/run/replay.h"

size_t member_file_bytes(const struct search *search, const struct member *member)
{
    return model_member_bytes(member) +
           (config_has_matrix_weights(&search->config) ? model_matrix_bytes(member) : 0);
}

adanet_status ensemble_file_bytes(const struct search *search, const struct ensemble *ensemble,
                                  double *bytes, adanet_error *err)
{
    struct member **members;
    int count;
    TRY(ensemble_closure(ensemble, &members, &count, err));
    *bytes = 0;
    for (int i = 0; i < count; i++)
        *bytes += (double)member_file_bytes(search, members[i]);
    free(members);
    return ADANET_OK;
}

adanet_status member_build(const struct search *search, const cJSON *json, struct member **out,
                           adanet_error *err)
{
    struct member_setting setting = {
        .context = &search->context,
        .dataset = search->dataset,
        .folds = &search->folds,
        .previous = &search->leader.ensemble,
        .defaults = &search->config.recipe,
        .step_limit = search->config.max_iteration_steps,
        .iteration = search->totals.iterations,
    };
    return member_from_spec(&setting, json, out, err);
}

/* A generator may measure at length, so this is where proposing is cut short. */
static adanet_status measure(void *context, const cJSON *spec, cJSON *object, adanet_error *err)
{
    struct search *search = context;
    if (observer_stops(search->observer))
        return fail_interrupted(err);
    if (search_has_leader(search) && budget_is_out_of_time(search))
        return fail(err, ADANET_CANCELLED, "time is up");
    struct member *member = NULL;
    adanet_status status = member_build(search, spec, &member, err);
    if (status == ADANET_OK) {
        json_add_number(object, "parameters", (double)member_parameter_count(member));
        json_add_number(object, "bytes", (double)member_file_bytes(search, member));
        struct member_cost cost = member_cost(member);
        double flops = member_planned_flops(member);
        json_add_number(object, "train_flops", flops);
        json_add_number(object, "effort", flops * cost.train_effort / cost.train_flops);
        json_add_number(object, "flops_per_row", cost.train_flops);
        json_add_number(object, "complexity", member_spec(member)->complexity);
    }
    member_release(member);
    return status;
}

static adanet_status ask_generator(struct search *search, struct iteration *iteration,
                                   adanet_error *err)
{
    /* A time limit makes the allowance vary, so an interrupted iteration reuses its own. */
    if (!checkpoint_allowance(search, &iteration->allowance))
        iteration->allowance = budget_allowance(search);
    cJSON *view;
    TRY(view_make(search, iteration->allowance, &view, err));
    struct generator_call call = {
        .view = view,
        .iteration = search->totals.iterations,
        .random_key = search_key(search, "generator"),
        .observer = search->observer,
        .measure = measure,
        .context = search,
    };
    adanet_status status = generator_propose(search->generator, &call, &iteration->proposals, err);
    cJSON_Delete(view);
    if (status == ADANET_CANCELLED) {
        proposals_free(&iteration->proposals);
        return search->stop.reason ? ADANET_OK : fail_interrupted(err);
    }
    TRY(status);

    const char *finish = iteration->proposals.finish_reason;
    const cJSON *list = iteration->proposals.list;
    if (cJSON_GetArraySize(list) > 0)
        return call.iteration == 0 ? warn_of_overruled_keys(search, list, err) : ADANET_OK;
    if (!search_has_leader(search))
        return fail(err, generator_fault(search->generator),
                    "%s finished before it proposed anything: %s",
                    generator_label(search->generator), finish);
    search_stop(search, "generator_finished", "the generator finished: %s", finish);
    return ADANET_OK;
}

static adanet_status add_trial(struct search *search, struct iteration *iteration,
                               const cJSON *proposal, adanet_error *err)
{
    const cJSON *spec = json_get(proposal, "spec");
    struct trial *trial = &iteration->trials[iteration->trial_count++];
    *trial = (struct trial){.prune = json_get(proposal, "prune"), .score = NO_SCORE};
    adanet_status status = member_build(search, spec, &trial->member, err);
    if (status != ADANET_ERR_USAGE)
        return status;
    error_prefix(err, "%s, candidate '%s'", search_proposer(search), json_text(spec, "name", ""));
    return search->generator ? generator_fault(search->generator) : status;
}

adanet_status iteration_propose(struct search *search, struct iteration *iteration,
                                adanet_error *err)
{
    TRY(search->replay ? replay_propose(search, &iteration->proposals, err)
                       : ask_generator(search, iteration, err));
    const cJSON *list = iteration->proposals.list, *proposal;
    iteration->trials =
        ARENA_NEW(&iteration->arena, struct trial, (size_t)cJSON_GetArraySize(list));
    if (!iteration->trials)
        return fail_memory(err);
    cJSON_ArrayForEach (proposal, list)
        TRY(add_trial(search, iteration, proposal, err));
    return ADANET_OK;
}
