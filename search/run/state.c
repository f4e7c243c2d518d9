#include "search/run/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ensemble/model/file/decode.h"
#include "ensemble/model/file/encode.h"
#include "search/plugins/view/view.h"

void state_add_winner(const struct config *config, const struct leader *winner, int iteration,
                      cJSON *state)
{
    json_add_text(state, "winner", winner->name);
    json_add_text(state, "strategy", strategy_names[winner->strategy]);
    json_add_text(state, "ensembler", config->ensemblers[winner->ensembler].label);
    json_add(state, "ensemble", ensemble_to_json(&winner->ensemble));
    json_add_number(state, "loss", winner->loss);
    json_add_number(state, "penalty", winner->penalty);
    json_add_number(state, "metric", winner->metric);
    cJSON *specs = json_add_list(state, "specs");
    for (int i = 0; i < winner->ensemble.count; i++) {
        if (member_iteration(winner->ensemble.members[i]) == iteration)
            json_add(specs, NULL, spec_to_json(member_spec(winner->ensemble.members[i])));
    }
}

bool state_read_winner(const struct config *config, const cJSON *state, struct leader *out)
{
    int strategy = 0, ensembler = 0;
    while (strategy < STRATEGY_COUNT &&
           strcmp(strategy_names[strategy], json_text(state, "strategy", "")) != 0)
        strategy++;
    while (ensembler < config->ensembler_count &&
           strcmp(config->ensemblers[ensembler].label, json_text(state, "ensembler", "")) != 0)
        ensembler++;
    if (strategy == STRATEGY_COUNT || ensembler == config->ensembler_count)
        return false;
    (void)snprintf(out->name, sizeof out->name, "%s", json_text(state, "winner", ""));
    out->strategy = (enum strategy)strategy;
    out->ensembler = ensembler;
    out->loss = json_number(state, "loss", NAN);
    out->penalty = json_number(state, "penalty", NAN);
    out->metric = json_number(state, "metric", NAN);
    return true;
}

static bool is_real_gain(const struct search *search, const struct iteration *iteration)
{
    const struct candidate *first = &iteration->candidates[0];
    if (!first->is_incumbent)
        return true;
    double before = score_cost(search, &first->score);
    double after = score_cost(search, &iteration->winner->score);
    return before - after > search->config.run.min_gain * fabs(before);
}

static bool all_failed(const struct iteration *iteration)
{
    for (int i = 0; i < iteration->trial_count; i++) {
        if (iteration->trials[i].verdict.outcome != OUTCOME_FAILED)
            return false;
    }
    return iteration->trial_count > 0;
}

static void add_totals(const struct search *search, const struct iteration *iteration, cJSON *state)
{
    const struct totals *totals = &search->totals;
    json_add_number(state, "stale", is_real_gain(search, iteration) ? 0 : totals->stale + 1);
    json_add_number(state, "failures", all_failed(iteration) ? totals->failures + 1 : 0);
    json_add_number(state, "global_step",
                    (double)(totals->global_step + iteration_steps(search, iteration)));
    json_add_number(state, "train_flops", totals->train_flops + iteration_flops(search, iteration));
    json_add_number(state, "effort", totals->effort + iteration_effort(search, iteration));
    json_add_text(state, "finished", iteration->proposals.finish_reason);
}

adanet_status state_after(const struct search *search, const struct iteration *iteration,
                          cJSON **out, adanet_error *err)
{
    const struct candidate *winner = iteration->winner;
    struct member **needed;
    int needed_count;
    TRY(ensemble_closure(&winner->ensemble, &needed, &needed_count, err));

    struct leader leader = {
        .strategy = winner->strategy,
        .ensembler = (int)(winner->ensembler - search->config.ensemblers),
        .ensemble = winner->ensemble,
        .loss = winner->score.loss,
        .penalty = winner->score.penalty,
        .metric = winner->score.metric,
    };
    (void)snprintf(leader.name, sizeof leader.name, "%s", winner->name);
    cJSON *state = cJSON_CreateObject();
    state_add_winner(&search->config, &leader, search->totals.iterations, state);
    add_totals(search, iteration, state);
    cJSON *networks = json_add_list(state, "networks"), *reports = json_add_list(state, "reports");
    for (int i = 0; i < needed_count; i++)
        json_add_text(networks, NULL, member_name(needed[i]));
    for (int i = 0; i < iteration->trial_count; i++)
        json_add(reports, NULL, view_report(search, iteration, &iteration->trials[i]));
    free(needed);
    return json_hand_over(state, out, err);
}

static adanet_status fail_damaged(const struct search *search, adanet_error *err)
{
    return fail(err, ADANET_ERR_DATA,
                "%s: the record of iteration %d is damaged; start afresh with --overwrite",
                search->run, search->totals.iterations);
}

static double read_count(const cJSON *state, const char *key, double most)
{
    return fmin(fmax(json_number(state, key, 0), 0), most);
}

adanet_status state_adopt(struct search *search, const cJSON *state, const struct ensemble *winner,
                          adanet_error *err)
{
    if (!state_read_winner(&search->config, state, &search->leader))
        return fail_damaged(search, err);
    if (winner) {
        ensemble_free(&search->leader.ensemble);
        TRY(ensemble_select(winner, NULL, &search->leader.ensemble, err));
    }
    const cJSON *report;
    cJSON_ArrayForEach (report, json_get(state, "reports")) {
        if (!json_add(search->reports, NULL, cJSON_Duplicate(report, true)))
            return fail_memory(err);
    }
    search->totals = (struct totals){
        .iterations = search->totals.iterations + 1,
        .stale = (int)read_count(state, "stale", INT_MAX - 1),
        .failures = (int)read_count(state, "failures", INT_MAX - 1),
        .global_step = (int64_t)read_count(state, "global_step", 1e18),
        .train_flops = read_count(state, "train_flops", INFINITY),
        .effort = read_count(state, "effort", INFINITY),
    };
    const char *finished = json_text(state, "finished", NULL);
    if (finished)
        search_stop(search, "generator_finished", "the generator finished: %s", finished);
    return ADANET_OK;
}

static adanet_status load_member(const struct search *search, const cJSON *name,
                                 struct member **known, int known_count, adanet_error *err)
{
    if (!cJSON_IsString(name))
        return fail_damaged(search, err);
    struct buffer bytes = {0};
    adanet_status status = store_get_network(search->store, name->valuestring, &bytes, err);
    if (status == ADANET_OK)
        status = member_decode(&search->context, bytes.data, bytes.size, known, known_count,
                               &known[known_count], err);
    buffer_free(&bytes);
    return status;
}

static adanet_status load_leader(struct search *search, const cJSON *state, adanet_error *err)
{
    const cJSON *names = json_get(state, "networks"), *name;
    struct member **members = NEW(struct member *, (size_t)cJSON_GetArraySize(names));
    if (!members)
        return fail_memory(err);
    adanet_status status = ADANET_OK;
    int count = 0;
    cJSON_ArrayForEach (name, names) {
        if (status == ADANET_OK)
            status = load_member(search, name, members, count++, err);
    }
    if (status == ADANET_OK)
        status = ensemble_from_json(search->objective, json_get(state, "ensemble"), members, count,
                                    &search->leader.ensemble, err);
    for (int i = 0; i < count; i++)
        member_release(members[i]);
    free(members);
    return status == ADANET_OK && !search_has_leader(search) ? fail_damaged(search, err) : status;
}

adanet_status state_restore(struct search *search, const cJSON *states, adanet_error *err)
{
    for (const cJSON *state = states->child; state; state = state->next) {
        if (!state->next)
            TRY(load_leader(search, state, err));
        TRY(state_adopt(search, state, NULL, err));
    }
    return ADANET_OK;
}
