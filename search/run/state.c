#include "search/run/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ensemble/model/file/decode.h"
#include "ensemble/model/file/encode.h"
#include "search/plugins/view/view.h"

static const struct field totals_fields[] = {
    {FIELD(struct totals, stale, INT), 0, INT_MAX - 1},
    {FIELD(struct totals, failures, INT), 0, INT_MAX - 1},
    {FIELD(struct totals, global_step, LONG), 0, 1e18},
    {FIELD(struct totals, train_flops, NUMBER), 0, INFINITY},
    {FIELD(struct totals, effort, NUMBER), 0, INFINITY},
    {0},
};

static const struct field state_fields[] = {
    {FIELD(struct state, winner, TEXT)},
    {FIELD(struct state, strategy, CHOICE), .choices = strategy_names},
    {"ensembler", FIELD_TEXT, .offset = offsetof(struct state, ensembler_label)},
    {FIELD(struct state, ensemble, JSON)},
    {FIELD(struct state, loss, NUMBER), -INFINITY, INFINITY},
    {FIELD(struct state, penalty, NUMBER), -INFINITY, INFINITY},
    {FIELD(struct state, metric, NUMBER), -INFINITY, INFINITY},
    {FIELD(struct state, specs, JSON)},
    {FIELD(struct state, totals, INLINE), .fields = totals_fields},
    {FIELD(struct state, finished, TEXT)},
    {FIELD(struct state, networks, TEXTS)},
    {FIELD(struct state, reports, JSON)},
    {FIELD(struct state, rows, NUMBER), -INFINITY, INFINITY},
    {0},
};

/* ---- Writing ---- */

cJSON *state_of_winner(const struct candidate *winner, int iteration)
{
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "winner", winner->name);
    json_add_text(json, "strategy", strategy_names[winner->strategy]);
    json_add_text(json, "ensembler", winner->ensembler->label);
    json_add_number(json, "loss", winner->score.loss);
    json_add_number(json, "penalty", winner->score.penalty);
    json_add_number(json, "metric", winner->score.metric);
    json_add(json, "ensemble", ensemble_to_json(&winner->ensemble));
    cJSON *specs = json_add_list(json, "specs");
    for (int i = 0; i < winner->ensemble.count; i++) {
        if (member_iteration(winner->ensemble.members[i]) == iteration)
            json_add(specs, NULL, spec_to_json(member_spec(winner->ensemble.members[i])));
    }
    return json;
}

static bool is_real_gain(const struct iteration *iteration)
{
    const struct problem *problem = iteration->problem;
    const struct candidate *first = &iteration->candidates[0];
    if (!first->is_incumbent)
        return true;
    double before = score_cost(problem, &first->score);
    double after = score_cost(problem, &iteration->winner->score);
    return before - after > problem->config.run.min_gain * fabs(before);
}

static bool has_failed(const struct trial *trial)
{
    return trial->verdict.outcome == OUTCOME_FAILED;
}

static struct totals totals_after(const struct iteration *iteration)
{
    const struct totals *before = &iteration->progress->totals;
    struct work work = iteration_work(iteration);
    int failed = count_trials(iteration, has_failed);
    return (struct totals){
        .stale = is_real_gain(iteration) ? 0 : before->stale + 1,
        .failures = failed > 0 && failed == iteration->trial_count ? before->failures + 1 : 0,
        .global_step = before->global_step + work.steps,
        .train_flops = before->train_flops + work.flops,
        .effort = before->effort + work.effort,
    };
}

adanet_status state_after(const struct iteration *iteration, cJSON **out, adanet_error *err)
{
    const struct candidate *winner = iteration->winner;
    OWNED(free) struct member **needed = NULL;
    int needed_count;
    TRY(ensemble_closure(&winner->ensemble, &needed, &needed_count, err));

    struct totals totals = totals_after(iteration);
    cJSON *json = state_of_winner(winner, iteration->number);
    fields_write(totals_fields, &totals, json);
    json_add_text(json, "finished", iteration->proposals.finish_reason);
    cJSON *networks = json_add_list(json, "networks"), *reports = json_add_list(json, "reports");
    for (int i = 0; i < needed_count; i++)
        json_add_text(networks, NULL, member_name(needed[i]));
    for (int i = 0; i < iteration->trial_count; i++)
        json_add(reports, NULL, report_trial(iteration, &iteration->trials[i]));
    return json_hand_over(json, out, err);
}

/* ---- Reading ---- */

#define fail_damaged(err) fail((err), ADANET_ERR_DATA, "an iteration's record is damaged")

adanet_status state_read(const struct config *config, const cJSON *json, struct arena *arena,
                         struct state *out, adanet_error *err)
{
    *out = (struct state){
        .strategy = STRATEGY_COUNT,
        .loss = NAN,
        .penalty = NAN,
        .metric = NAN,
        .totals = {.stale = -1, .failures = -1, .global_step = -1, .train_flops = -1, .effort = -1},
    };
    adanet_status status = fields_read(state_fields, json, "", arena, out, err);
    if (status == ADANET_ERR_NOMEM)
        return status;
    for (int i = 0; out->ensembler_label && i < config->ensembler_count; i++) {
        if (strcmp(config->ensemblers[i].label, out->ensembler_label) == 0)
            out->ensembler = &config->ensemblers[i];
    }
    if (status != ADANET_OK || !out->winner || !out->ensembler || out->strategy == STRATEGY_COUNT)
        return fail_damaged(err);
    return ADANET_OK;
}

/* Takes on all of a state but the leader's ensemble. */
static adanet_status adopt(struct progress *progress, const struct state *state, adanet_error *err)
{
    struct totals totals = state->totals;
    if (totals.stale < 0 || totals.failures < 0 || totals.global_step < 0 ||
        totals.train_flops < 0 || totals.effort < 0)
        return fail_damaged(err);
    totals.iterations = progress->totals.iterations + 1;
    progress->totals = totals;

    struct leader *leader = &progress->leader;
    (void)snprintf(leader->name, sizeof leader->name, "%s", state->winner);
    leader->strategy = state->strategy;
    leader->ensembler = state->ensembler;
    leader->loss = state->loss;
    leader->penalty = state->penalty;
    leader->metric = state->metric;
    if (state->finished) {
        progress->generator_finished = true;
        (void)snprintf(progress->finish_reason, sizeof progress->finish_reason, "%s",
                       state->finished);
    }
    const cJSON *report;
    cJSON_ArrayForEach (report, state->reports) {
        if (!json_add(progress->reports, NULL, cJSON_Duplicate(report, true)))
            return fail_memory(err);
    }
    return ADANET_OK;
}

adanet_status state_adopt(struct progress *progress, struct iteration *iteration, const cJSON *json,
                          adanet_error *err)
{
    struct state state;
    TRY(state_read(&iteration->problem->config, json, &iteration->arena, &state, err));
    TRY(adopt(progress, &state, err));
    ensemble_free(&progress->leader.ensemble);
    return ensemble_select(&iteration->winner->ensemble, NULL, &progress->leader.ensemble, err);
}

static adanet_status load_ensemble(const struct problem *problem, struct store *store,
                                   const struct state *state, struct ensemble *out,
                                   adanet_error *err)
{
    /* It has no mixture, and only holds the members that have been read. */
    SCOPED(ensemble_free)
    struct ensemble known = {.members = NEW(struct member *, (size_t)state->networks.count)};
    if (!known.members)
        return fail_memory(err);
    for (; known.count < state->networks.count; known.count++) {
        SCOPED(buffer_free) struct buffer bytes = {0};
        TRY(blob_read(store_database(store), state->networks.items[known.count], &bytes, err));
        TRY(member_decode(&problem->context, bytes.data, bytes.size, known.members, known.count,
                          &known.members[known.count], err));
    }
    return ensemble_from_json(problem->objective, state->ensemble, known.members, known.count, out,
                              err);
}

adanet_status state_restore(struct progress *progress, const struct problem *problem,
                            const struct run *run, const cJSON *states, adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    for (const cJSON *json = states->child; json; json = json->next) {
        struct state state;
        int iteration = progress->totals.iterations;
        adanet_status status = state_read(&problem->config, json, &arena, &state, err);
        if (status == ADANET_OK)
            status = adopt(progress, &state, err);
        if (status == ADANET_OK && !json->next) {
            TRY(load_ensemble(problem, run->store, &state, &progress->leader.ensemble, err));
            status = progress_has_leader(progress) ? ADANET_OK : ADANET_ERR_DATA;
        }
        if (status == ADANET_ERR_DATA)
            error_write(err,
                        "%s: the record of iteration %d is damaged; start afresh with `overwrite`",
                        run->directory, iteration);
        TRY(status);
    }
    return ADANET_OK;
}
