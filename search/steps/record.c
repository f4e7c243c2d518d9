#include "search/steps/record.h"

#include <stdlib.h>

#include "adanet/base/clock.h"
#include "ensemble/model/describe.h"
#include "ensemble/model/file/encode.h"
#include "search/plugins/view/report.h"
#include "search/run/state.h"
#include "search/run/summaries.h"
#include "search/steps/judge.h"

static adanet_status record_trial(struct iteration *iteration, const struct run *run,
                                  const struct trial *trial, adanet_error *err)
{
    const struct member *member = trial->member;
    const struct ensemble *winners = &iteration->winner->ensemble;
    OWNED(cJSON_Delete) cJSON *spec = spec_to_json(member_spec(member));
    OWNED(cJSON_Delete) cJSON *layers = member_layers_json(member);
    OWNED(cJSON_Delete) cJSON *folds = report_folds(trial);
    struct subnetwork_record record = {
        .name = member_name(member),
        .iteration = member_iteration(member),
        .status = outcome_names[trial->verdict.outcome],
        .reason = trial->verdict.reason,
        .selected = member_position(winners->members, winners->count, member) >= 0,
        .architecture = spec_summarize(member_spec(member), &iteration->arena),
        .spec = spec,
        .layers = layers,
        .complexity = member_spec(member)->complexity,
        .parameters = member_parameter_count(member),
        .loss = trial->score.loss,
        .metric = trial->score.metric,
        .metrics = trial->score.metrics,
        .folds = folds,
        .seconds = trial_seconds(trial),
        .train_flops = trial_flops(trial),
    };
    bool is_whole =
        record.architecture && json_is_whole(spec) && json_is_whole(layers) && json_is_whole(folds);
    TRY(is_whole ? store_add_subnetwork(run->store, &record, err) : fail_memory(err));
    return summaries_of_trial(iteration, run, trial, err);
}

static double new_members_seconds(const struct iteration *iteration,
                                  const struct ensemble *ensemble)
{
    double seconds = 0;
    for (int i = 0; i < ensemble->count; i++) {
        const struct trial *trial = iteration_trial(iteration, ensemble->members[i]);
        seconds += trial ? trial_seconds(trial) : 0;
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

static adanet_status record_candidate(struct iteration *iteration, const struct run *run,
                                      struct candidate *candidate, adanet_error *err)
{
    double seconds = new_members_seconds(iteration, &candidate->ensemble);
    struct ensemble_size size;
    TRY(candidate_trim(iteration, candidate, err));
    TRY(ensemble_measure(&candidate->ensemble, &size, err));

    const struct score *score = &candidate->score;
    OWNED(cJSON_Delete) cJSON *folds = cJSON_CreateArray();
    for (int i = 0; score->metrics && i < iteration->problem->judging->part_count; i++)
        json_add_number(json_add_object(folds, NULL), "loss", score->part_losses[i]);
    struct ensemble_record record = {
        .name = candidate->name,
        .iteration = iteration->number,
        .position = (int)(candidate - iteration->candidates),
        .strategy = strategy_names[candidate->strategy],
        .ensembler = candidate->ensembler->label,
        .status = outcome_names[candidate->verdict.outcome],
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
    SCOPED(buffer_free) struct buffer architecture = {0};
    struct ensemble_member_record *members = ARENA_NEW(
        &iteration->arena, struct ensemble_member_record, (size_t)candidate->ensemble.count);
    if (members)
        add_members(&candidate->ensemble, members, &architecture, &record);

    TRY(members && !architecture.failed && json_is_whole(folds)
            ? store_add_ensemble(run->store, &record, err)
            : fail_memory(err));
    return summaries_of_candidate(iteration, run, candidate, record.architecture, err);
}

static adanet_status store_network(struct store *store, const struct member *member,
                                   adanet_error *err)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    TRY(member_encode(member, &bytes, err));
    return store_put_network(store, member_name(member), &bytes, err);
}

/* The database keeps the weights of just the members that the winner needs. */
static adanet_status exchange_networks(const struct iteration *iteration, const struct run *run,
                                       const struct ensemble *winner, adanet_error *err)
{
    OWNED(free) struct member **old = NULL, **needed = NULL;
    int old_count = 0, needed_count = 0;
    TRY(ensemble_closure(&iteration->progress->leader.ensemble, &old, &old_count, err));
    TRY(ensemble_closure(winner, &needed, &needed_count, err));
    for (int i = 0; i < old_count; i++) {
        if (member_position(needed, needed_count, old[i]) < 0)
            TRY(store_drop_network(run->store, member_name(old[i]), err));
    }
    for (int i = 0; i < needed_count; i++) {
        if (member_position(old, old_count, needed[i]) < 0)
            TRY(store_network(run->store, needed[i], err));
    }
    return ADANET_OK;
}

static adanet_status write_iteration(struct iteration *iteration, const struct run *run,
                                     const cJSON *state, adanet_error *err)
{
    struct iteration_record record = {
        .iteration = iteration->number,
        .winner = iteration->winner->name,
        .global_step = iteration->progress->totals.global_step + iteration_steps(iteration),
        .seconds = clock_seconds() - iteration->started,
        .train_flops = iteration_flops(iteration),
        .state = state,
    };
    TRY(store_add_iteration(run->store, &record, err));
    for (int i = 0; i < iteration->trial_count; i++)
        TRY(record_trial(iteration, run, &iteration->trials[i], err));
    for (int i = 0; i < iteration->candidate_count; i++)
        TRY(record_candidate(iteration, run, &iteration->candidates[i], err));
    for (size_t i = 0; i < iteration->proposals.summary_count; i++)
        TRY(store_add_summary(run->store, &iteration->proposals.summaries[i], err));
    return exchange_networks(iteration, run, &iteration->winner->ensemble, err);
}

adanet_status iteration_record(struct iteration *iteration, const struct run *run,
                               struct progress *progress, adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *state = NULL;
    TRY(state_after(iteration, &state, err));
    TRY(store_begin(run->store, err));
    TRY(store_end(run->store, write_iteration(iteration, run, state, err), err));
    return state_adopt(progress, iteration, state, err);
}
