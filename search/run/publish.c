#include "search/run/publish.h"

#include <stdio.h>
#include <stdlib.h>

#include "ensemble/model/file/encode.h"
#include "search/run/run.h"
#include "search/run/state.h"

adanet_status leader_model(const struct search *search, struct arena *arena, struct model *out,
                           adanet_error *err)
{
    const struct leader *leader = &search->leader;
    double *thresholds = ARENA_NEW(arena, double, (size_t)search->objective->logit_count);
    if (!thresholds)
        return fail_memory(err);
    struct mixed fitting;
    TRY(mixed_fetch(search, &leader->ensemble, search->fitting, arena, &fitting, err));
    TRY(score_thresholds(search, leader->ensemble.mixture, fitting, thresholds, err));
    *out = (struct model){search->context,         leader->name,
                          leader->ensemble,        thresholds,
                          search->constant_logits, search->config.judging_metric};
    return ADANET_OK;
}

adanet_status publish_leader(struct search *search, adanet_error *err)
{
    struct arena arena = {0};
    struct buffer bytes = {0};
    struct model model;
    adanet_status status = leader_model(search, &arena, &model, err);
    if (status == ADANET_OK)
        status = model_encode(&model, &bytes, err);
    if (status == ADANET_OK)
        status = run_publish(search, &bytes, err);
    buffer_free(&bytes);
    arena_free(&arena);
    return status;
}

/* Tasks start in order, so the finished folds are the first few. */
static int finished_folds(const struct search *search, const struct trial *trial)
{
    int count = 0;
    while (trial->tasks && count < search->folds.count &&
           trial->tasks[count].progress.state == TASK_FINISHED)
        count++;
    return count;
}

static const struct trial *furthest_trial(const struct search *search,
                                          const struct iteration *iteration)
{
    const struct trial *best = NULL;
    int best_folds = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        int folds = finished_folds(search, trial);
        if (folds > best_folds ||
            (best && folds == best_folds &&
             trial->tasks->progress.best_loss < best->tasks->progress.best_loss)) {
            best = trial;
            best_folds = folds;
        }
    }
    return best;
}

/* For a trial of the first iteration. Its finished folds stand in for the others. */
static adanet_status lead_alone(struct search *search, const struct trial *trial, adanet_error *err)
{
    struct leader *leader = &search->leader;
    int finished = finished_folds(search, trial);
    for (int fold = 0; fold < search->folds.count && finished > 0; fold++)
        TRY(member_freeze(&search->context, trial->member, fold,
                          trial->tasks[fold % finished].parameters, err));
    TRY(ensemble_new(search->objective, MIXTURE_SCALAR, &trial->member, 1, &leader->ensemble, err));

    struct mixture *mixture = leader->ensemble.mixture;
    for (size_t i = 0; i < mixture->terms[0].count; i++)
        mixture->values[i] = 1;
    leader->strategy = STRATEGY_SOLO;
    (void)snprintf(leader->name, sizeof leader->name, "%s_solo_%s", member_name(trial->member),
                   search->config.ensemblers[0].label);
    return publish_leader(search, err);
}

adanet_status publish_stopgap(struct search *search, struct iteration *iteration, adanet_error *err)
{
    if (store_is_replacing(search->store)) /* the earlier run's model serves until then */
        return ADANET_OK;
    adanet_status status = lead_alone(search, furthest_trial(search, iteration), err);
    ensemble_free(&search->leader.ensemble);
    iteration->has_stopgap = true;
    TRY(status);
    /* The trial is frozen again when it is judged, so none of its values may stay cached. */
    return cache_trim(search->cache, &search->leader.ensemble, 0, err);
}

static adanet_status record_last_resort(struct search *search, adanet_error *err)
{
    cJSON *state = cJSON_CreateObject();
    state_add_winner(&search->config, &search->leader, 0, state);
    adanet_status status =
        json_is_whole(state) ? store_begin(search->store, err) : fail_memory(err);
    if (status == ADANET_OK)
        status =
            store_end(search->store, store_put_fact(search->store, "last_resort", state, err), err);
    cJSON_Delete(state);
    return status;
}

adanet_status publish_last_resort(struct search *search, struct iteration *iteration,
                                  adanet_error *err)
{
    /* An interruption is no reason to give up an earlier run for this. */
    if (store_is_replacing(search->store) && !search->stop.reason)
        return ADANET_OK;
    bool any_finished = false;
    for (int i = 0; i < iteration->trial_count; i++)
        any_finished |= finished_folds(search, &iteration->trials[i]) > 0;
    for (int i = 0; i < iteration->trial_count && !any_finished; i++) {
        struct task *tasks = iteration->trials[i].tasks;
        for (int fold = 0; tasks && fold < search->folds.count && tasks[fold].progress.step > 0;
             fold++)
            task_finish_now(&tasks[fold]);
    }
    const struct trial *trial = furthest_trial(search, iteration);
    if (!trial)
        return ADANET_OK;

    struct sample *held_out = &search->samples.held_out;
    held_out->part_count = MIN(held_out->part_count, finished_folds(search, trial));
    held_out->labels.count = sample_part_start(held_out, held_out->part_count);
    search->totals.train_flops += iteration_flops(search, iteration);
    TRY(lead_alone(search, trial, err));
    return record_last_resort(search, err);
}
