#include "search/steps/record.h"

#include <stdlib.h>

#include "adanet/base/clock.h"
#include "ensemble/model/describe.h"
#include "ensemble/model/file/encode.h"
#include "search/run/records/summaries.h"
#include "search/run/state.h"
#include "search/steps/judge.h"
#include "subnetworks/layers/rules.h"

static adanet_status record_trial(struct iteration *iteration, const struct run *run,
                                  const struct trial *trial, const cJSON *report, adanet_error *err)
{
    const struct member *member = trial->member;
    const char *architecture = spec_summarize(member_spec(member), &iteration->arena);
    OWNED(cJSON_Delete) cJSON *layers = member_layers_json(member);
    if (!architecture || !layers)
        return fail_memory(err);
    const struct sql_column row[] = {
        {"name", TEXT(member_name(member))},
        {"iteration", INTEGER(member_iteration(member))},
        {"status", TEXT(outcome_names[trial->verdict.outcome])},
        {"reason", TEXT(trial->verdict.reason)},
        {"selected", INTEGER(candidate_holds(iteration->winner, trial))},
        {"architecture", TEXT(architecture)},
        {"complexity", REAL(member_spec(member)->complexity)},
        {"parameters", INTEGER(member_parameter_count(member))},
        {"loss", REAL(trial->score.loss)},
        {"metric_value", REAL(trial->score.metric)},
        {"seconds", REAL(trial_work(trial).seconds)},
        {"train_flops", REAL(trial_work(trial).flops)},
        {"metrics", JSON(trial->score.metrics)},
        {"folds", JSON(json_get(report, "folds"))},
        {"layers", JSON(layers)},
        {"spec", JSON(json_get(report, "spec"))},
        {0},
    };
    TRY(store_insert(run->store, "subnetwork_records", row, NULL, err));
    return summaries_of_trial(iteration, run, trial, err);
}

static adanet_status record_members(struct store *store, int64_t id,
                                    const struct ensemble *ensemble, adanet_error *err)
{
    for (int i = 0; i < ensemble->count; i++) {
        const struct sql_column row[] = {
            {"ensemble", INTEGER(id)},
            {"position", INTEGER(i)},
            {"name", TEXT(member_name(ensemble->members[i]))},
            {"weight", REAL(mixture_mean_weight(ensemble->mixture, i))},
            {"norm", REAL(mixture_norm(ensemble->mixture, i))},
            {0},
        };
        TRY(store_insert(store, "member_records", row, NULL, err));
    }
    return ADANET_OK;
}

/* The spec of its one new member, or NULL. */
static const struct spec *lone_newcomer(const struct iteration *iteration,
                                        const struct candidate *candidate)
{
    const struct spec *spec = NULL;
    int count = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        if (candidate_holds(candidate, &iteration->trials[i]) && ++count == 1)
            spec = member_spec(iteration->trials[i].member);
    }
    return count == 1 ? spec : NULL;
}

static adanet_status record_facts(const struct iteration *iteration, struct store *store,
                                  int64_t id, const struct candidate *candidate, adanet_error *err)
{
    const struct spec *spec = lone_newcomer(iteration, candidate);
    double depth = spec ? 0 : NAN, width = NAN;
    for (int i = 0; spec && i < spec->layer_count - 1; i++) {
        const struct layer *layer = &spec->layers[i];
        if (rules_of(layer)->adds_depth)
            width = ++depth == 1 || layer->units == width ? (double)layer->units : NAN;
    }
    OWNED(cJSON_Delete) cJSON *slices = cJSON_CreateArray();
    for (int i = 0; candidate->score.metrics && i < SLICE_COUNT; i++)
        json_add_number(slices, NULL, candidate->score.slices[i]);
    const struct sql_column row[] = {
        {"id", INTEGER(id)},        {"label", TEXT(candidate->label)}, {"new_depth", REAL(depth)},
        {"new_width", REAL(width)}, {"slices", JSON(slices)},          {0},
    };
    return slices ? store_insert(store, "ensemble_facts", row, NULL, err) : fail_memory(err);
}

/* The previous winner competes again under its old name, in a record marked `incumbent`. */
static adanet_status record_candidate(struct iteration *iteration, const struct run *run,
                                      struct candidate *candidate, adanet_error *err)
{
    const struct ensemble *ensemble = &candidate->ensemble;
    double seconds = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        if (candidate_holds(candidate, &iteration->trials[i]))
            seconds += trial_work(&iteration->trials[i]).seconds;
    }
    struct ensemble_size size;
    TRY(candidate_trim(iteration, candidate, err));
    TRY(ensemble_measure(ensemble, &size, err));

    const struct score *score = &candidate->score;
    OWNED(cJSON_Delete) cJSON *folds = cJSON_CreateArray();
    for (int i = 0; score->metrics && i < iteration->problem->judging->part_count; i++)
        json_add_number(json_add_object(folds, NULL), "loss", score->part_losses[i]);
    SCOPED(buffer_free) struct buffer names = {0};
    buffer_add_text(&names, "|");
    for (int i = 0; i < ensemble->count; i++)
        buffer_printf(&names, " %s |", member_spec(ensemble->members[i])->name);
    if (names.failed || !folds)
        return fail_memory(err);

    bool is_live = candidate_is_live(candidate);
    const struct sql_column row[] = {
        {"name", TEXT(candidate->name)},
        {"iteration", INTEGER(iteration->number)},
        {"position", INTEGER(candidate - iteration->candidates)},
        {"strategy", TEXT(strategy_names[candidate->strategy])},
        {"ensembler", TEXT(candidate->ensembler->label)},
        {"status", TEXT(outcome_names[candidate->verdict.outcome])},
        {"reason", TEXT(candidate->verdict.reason)},
        {"selected", INTEGER(candidate == iteration->winner)},
        {"incumbent", INTEGER(candidate->is_incumbent)},
        {"member_names", TEXT(names.data)},
        {"loss", REAL(is_live ? score->loss : NAN)},
        {"complexity_regularization", REAL(is_live ? score->penalty : NAN)},
        {"metric_value", REAL(is_live ? score->metric : NAN)},
        {"parameters", INTEGER(size.parameters)},
        {"seconds", REAL(seconds)},
        {"metrics", JSON(score->metrics)},
        {"folds", JSON(folds)},
        {0},
    };
    int64_t id;
    TRY(store_insert(run->store, "ensemble_records", row, &id, err));
    TRY(record_members(run->store, id, ensemble, err));
    if (!candidate->is_incumbent)
        TRY(record_facts(iteration, run->store, id, candidate, err));
    return summaries_of_candidate(iteration, run, candidate, names.data, err);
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
            TRY(store_drop_blob(run->store, member_name(old[i]), err));
    }
    for (int i = 0; i < needed_count; i++) {
        if (member_position(old, old_count, needed[i]) >= 0)
            continue;
        SCOPED(buffer_free) struct buffer bytes = {0};
        TRY(member_encode(needed[i], &bytes, err));
        TRY(store_put_blob(run->store, member_name(needed[i]), &bytes, err));
    }
    return ADANET_OK;
}

static adanet_status write_iteration(struct iteration *iteration, const struct run *run,
                                     const cJSON *state, adanet_error *err)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const struct sql_column row[] = {
        {"iteration", INTEGER(iteration->number)},
        {"winner", TEXT(iteration->winner->name)},
        {"global_step",
         INTEGER(iteration->progress->totals.global_step + iteration_work(iteration).steps)},
        {"seconds", REAL(clock_seconds() - iteration->started)},
        {"train_flops", REAL(iteration_work(iteration).flops)},
        {"ended_at", REAL((double)now.tv_sec + 1e-9 * (double)now.tv_nsec)},
        {"state", JSON(state)},
        {0},
    };
    TRY(store_insert(run->store, "iteration_records", row, NULL, err));
    const cJSON *report = json_get(state, "reports")->child;
    for (int i = 0; i < iteration->trial_count; i++, report = report->next)
        TRY(record_trial(iteration, run, &iteration->trials[i], report, err));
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
