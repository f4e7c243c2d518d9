/* From a generator's proposals to compiled, untrained members. */
#include <stdlib.h>

#include "search/budget.h"
#include "search/checkpoint.h"
#include "search/overruled.h"
#include "search/replay.h"
#include "search/view.h"

int64_t member_step_count(const struct search *search, const struct member *member, int fold)
{
    const struct recipe *recipe = &member->spec->recipe;
    int64_t limit = search->config.max_iteration_steps;
    if (limit > 0 && recipe->steps == 0 && recipe->epochs == 0)
        return limit;
    int64_t steps = recipe_step_count(recipe, search->folds.items[fold].training.count);
    return limit > 0 ? MIN(steps, limit) : steps;
}

double member_planned_flops(const struct search *search, const struct member *member)
{
    double rows = 0;
    for (int fold = 0; fold < search->folds.count; fold++)
        rows += (double)member_step_count(search, member, fold) *
                recipe_batch_rows(&member->spec->recipe, search->folds.items[fold].training.count);
    return rows * member->plan->train_flops;
}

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

static adanet_status add_transforms(const struct search *search, struct member *member,
                                    adanet_error *err)
{
    const struct dataset *dataset = search->dataset;
    for (int i = 0; i < dataset->encoder->target_count; i++) {
        const struct target *target = &dataset->encoder->targets[i];
        if (target_has_labels(target))
            return fail(err, ADANET_ERR_USAGE,
                        "target_transform is for regression, but '%s' holds classes", target->name);
    }
    member->transforms = NEW(struct log_transform, (size_t)dataset->encoder->target_count);
    if (!member->transforms)
        return fail_memory(err);
    transform_fit(dataset->encoder, &dataset->rows, dataset->training_count, member->transforms);
    return ADANET_OK;
}

adanet_status member_build(const struct search *search, const cJSON *json, struct member **out,
                           adanet_error *err)
{
    const struct ensemble *previous = &search->leader.ensemble;
    struct spec *spec;
    TRY(spec_parse(json, &search->config.recipe, &spec, err));
    TRY(member_new(&search->context, spec, search->totals.iterations, previous->members,
                   previous->count, out, err));

    const struct recipe *recipe = &spec->recipe;
    if (recipe->fit == FIT_RESIDUAL && search_has_leader(search))
        TRY(ensemble_select(previous, NULL, &(*out)->offset, err));
    return recipe->target_transform == TRANSFORM_LOG ? add_transforms(search, *out, err)
                                                     : ADANET_OK;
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
        const struct plan *plan = member->plan;
        double flops = member_planned_flops(search, member);
        json_add_number(object, "train_flops", flops);
        json_add_number(object, "effort", flops * plan_effort(plan) / plan->train_flops);
        json_add_number(object, "flops_per_row", plan->train_flops);
        json_add_number(object, "complexity", member->spec->complexity);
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
