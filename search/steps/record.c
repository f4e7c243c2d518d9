/* Writing a finished iteration to the database. */
#include <stdlib.h>

#include "adanet/base/clock.h"
#include "ensemble/model/describe.h"
#include "ensemble/model/file/encode.h"
#include "search/plugins/view/view.h"
#include "search/run/state.h"
#include "search/run/summaries.h"

static adanet_status record_trial(const struct search *search, struct iteration *iteration,
                                  const struct trial *trial, const cJSON *report, adanet_error *err)
{
    const struct member *member = trial->member;
    cJSON *layers = member_layers_json(member);
    struct subnetwork_record record = {
        .name = member_name(member),
        .iteration = member_iteration(member),
        .status = outcome_name(trial->verdict.outcome),
        .reason = trial->verdict.reason,
        .selected = json_is_true(report, "selected"),
        .architecture = spec_summarize(member_spec(member), &iteration->arena),
        .spec = json_get(report, "spec"),
        .layers = layers,
        .complexity = member_spec(member)->complexity,
        .parameters = member_parameter_count(member),
        .loss = trial->score.loss,
        .metric = trial->score.metric,
        .metrics = trial->score.metrics,
        .folds = json_get(report, "folds"),
        .seconds = trial_seconds(search, trial),
        .train_flops = trial_flops(search, trial),
    };
    adanet_status status = record.architecture && json_is_whole(layers)
                               ? store_add_subnetwork(search->store, &record, err)
                               : fail_memory(err);
    cJSON_Delete(layers);
    return status == ADANET_OK ? summaries_of_trial(search, trial, err) : status;
}

static double new_members_seconds(const struct search *search, const struct iteration *iteration,
                                  const struct ensemble *ensemble)
{
    double seconds = 0;
    for (int i = 0; i < ensemble->count; i++) {
        const struct trial *trial = iteration_trial(iteration, ensemble->members[i]);
        seconds += trial ? trial_seconds(search, trial) : 0;
    }
    return seconds;
}

static void add_members(const struct ensemble *ensemble, struct ensemble_member_record *members,
                        struct buffer *architecture, struct ensemble_record *record)
{
    buffer_add_text(architecture, "|");
    for (int i = 0; i < ensemble->count; i++) {
        const struct member *member = ensemble->members[i];
        members[i] = (struct ensemble_member_record){member_name(member),
                                                     mixture_mean_weight(ensemble->mixture, i),
                                                     mixture_norm(ensemble->mixture, i)};
        buffer_printf(architecture, " %s |", member_spec(member)->name);
    }
    record->members = members;
    record->member_count = ensemble->count;
    record->architecture = architecture->data;
}

static adanet_status record_candidate(const struct search *search, struct iteration *iteration,
                                      struct candidate *candidate, adanet_error *err)
{
    double seconds = new_members_seconds(search, iteration, &candidate->ensemble);
    struct ensemble_size size;
    TRY(candidate_trim(search, iteration, candidate, err));
    TRY(ensemble_measure(&candidate->ensemble, &size, err));

    const struct score *score = &candidate->score;
    cJSON *folds = cJSON_CreateArray();
    for (int i = 0; score->metrics && i < search->judging->part_count; i++)
        json_add_number(json_add_object(folds, NULL), "loss", score->part_losses[i]);
    struct ensemble_record record = {
        .name = candidate->name,
        .iteration = search->totals.iterations,
        .position = (int)(candidate - iteration->candidates),
        .strategy = strategy_names[candidate->strategy],
        .ensembler = candidate->ensembler->label,
        .status = outcome_name(candidate->verdict.outcome),
        .reason = candidate->verdict.reason,
        .selected = candidate == iteration->winner,
        .incumbent = candidate->is_incumbent,
        .loss = candidate_is_live(candidate) ? score->loss : NAN,
        .complexity_regularization = candidate_is_live(candidate) ? score->penalty : NAN,
        .metric = candidate_is_live(candidate) ? score->metric : NAN,
        .metrics = score->metrics,
        .folds = folds,
        .parameters = size.parameters,
        .seconds = seconds,
    };
    struct buffer architecture = {0};
    struct ensemble_member_record *members = ARENA_NEW(
        &iteration->arena, struct ensemble_member_record, (size_t)candidate->ensemble.count);
    if (members)
        add_members(&candidate->ensemble, members, &architecture, &record);

    adanet_status status = members && !architecture.failed && json_is_whole(folds)
                               ? store_add_ensemble(search->store, &record, err)
                               : fail_memory(err);
    if (status == ADANET_OK)
        status = summaries_of_candidate(search, iteration, candidate, record.architecture, err);
    buffer_free(&architecture);
    cJSON_Delete(folds);
    return status;
}

static adanet_status store_network(struct store *store, const struct member *member,
                                   adanet_error *err)
{
    struct buffer bytes = {0};
    adanet_status status = member_encode(member, &bytes, err);
    if (status == ADANET_OK)
        status = store_put_network(store, member_name(member), &bytes, err);
    buffer_free(&bytes);
    return status;
}

/* The database keeps the weights of just the members that the winner needs. */
static adanet_status exchange_networks(const struct search *search, const struct ensemble *winner,
                                       adanet_error *err)
{
    struct member **old = NULL, **needed = NULL;
    int old_count = 0, needed_count = 0;
    adanet_status status = ensemble_closure(&search->leader.ensemble, &old, &old_count, err);
    if (status == ADANET_OK)
        status = ensemble_closure(winner, &needed, &needed_count, err);
    for (int i = 0; i < old_count && status == ADANET_OK; i++) {
        if (member_position(needed, needed_count, old[i]) < 0)
            status = store_drop_network(search->store, member_name(old[i]), err);
    }
    for (int i = 0; i < needed_count && status == ADANET_OK; i++) {
        if (member_position(old, old_count, needed[i]) < 0)
            status = store_network(search->store, needed[i], err);
    }
    free(needed);
    free(old);
    return status;
}

static adanet_status write_iteration(struct search *search, struct iteration *iteration,
                                     const cJSON *state, adanet_error *err)
{
    struct iteration_record record = {
        .iteration = search->totals.iterations,
        .winner = iteration->winner->name,
        .global_step = (int64_t)json_number(state, "global_step", 0),
        .seconds = clock_seconds() - iteration->started,
        .train_flops = iteration_flops(search, iteration),
        .state = state,
    };
    TRY(store_add_iteration(search->store, &record, err));
    const cJSON *report = json_get(state, "reports")->child;
    for (int i = 0; i < iteration->trial_count; i++, report = report->next)
        TRY(record_trial(search, iteration, &iteration->trials[i], report, err));
    for (int i = 0; i < iteration->candidate_count; i++)
        TRY(record_candidate(search, iteration, &iteration->candidates[i], err));
    for (size_t i = 0; i < iteration->proposals.summary_count; i++)
        TRY(store_add_summary(search->store, &iteration->proposals.summaries[i], err));
    return exchange_networks(search, &iteration->winner->ensemble, err);
}

adanet_status iteration_record(struct search *search, struct iteration *iteration,
                               adanet_error *err)
{
    cJSON *state;
    TRY(state_after(search, iteration, &state, err));
    adanet_status status = store_begin(search->store, err);
    if (status == ADANET_OK)
        status = store_end(search->store, write_iteration(search, iteration, state, err), err);
    if (status == ADANET_OK)
        status = state_adopt(search, state, &iteration->winner->ensemble, err);
    cJSON_Delete(state);
    return status;
}
