#include "search/run/publish.h"

#include <stdio.h>
#include <stdlib.h>

#include "ensemble/model/file/encode.h"
#include "ensemble/model/intervals/calibrate.h"
#include "search/run/state.h"

adanet_status leader_model(const struct problem *problem, const struct leader *leader,
                           struct arena *arena, struct model *out, adanet_error *err)
{
    double *thresholds = ARENA_NEW(arena, double, (size_t)problem->objective->logit_count);
    if (!thresholds)
        return fail_memory(err);
    struct mixed fitting;
    TRY(mixed_fetch(problem, &leader->ensemble, leader_sample(problem, leader, problem->fitting),
                    arena, &fitting, err));
    TRY(score_thresholds(problem, leader->ensemble.mixture, fitting, thresholds, err));
    *out = (struct model){problem->context,
                          leader->name,
                          leader->ensemble,
                          thresholds,
                          problem->constant_logits,
                          problem->config.judging_metric,
                          .background = problem->background};
    return ADANET_OK;
}

/* Errors on rows that were trained on would say nothing of those to come. */
static adanet_status add_spreads(const struct problem *problem, const struct leader *leader,
                                 struct arena *arena, struct model *model, adanet_error *err)
{
    const struct sample *sample = leader_sample(problem, leader, problem_reported_sample(problem));
    bool has_numbers = false;
    for (int h = 0; h < problem->objective->head_count; h++)
        has_numbers |= !head_has_labels(&problem->objective->heads[h]);
    if (sample == &problem->samples.training || !has_numbers)
        return ADANET_OK;
    uint32_t *positions = ARENA_NEW(arena, uint32_t, sample->labels.count), *next = positions;
    if (!positions)
        return fail_memory(err);
    for (int part = 0; part < sample->part_count; part++)
        for (size_t i = 0; i < sample->parts[part].rows.count; i++)
            *next++ = sample->parts[part].rows.items[i];
    OWNED(free) float *logits = NULL;
    TRY(ensemble_logits(problem, &model->ensemble, sample, &logits, err));
    struct predictions held_out = {problem->objective, problem->dataset->encoder, logits,
                                   .labels = sample->labels};
    return spreads_calibrate(&held_out, &problem->dataset->rows, positions, arena, &model->spreads,
                             err);
}

adanet_status publish_thinned(struct run *run, const struct problem *problem,
                              const struct leader *leader, const struct ensemble *thinned,
                              adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(buffer_free) struct buffer bytes = {0};
    struct model model;
    TRY(leader_model(problem, leader, &arena, &model, err));
    TRY(add_spreads(problem, leader, &arena, &model, err));
    model.ensemble = *thinned;
    TRY(model_encode(&model, &bytes, err));
    return run_write_model(run, &bytes, err);
}

adanet_status publish_leader(struct run *run, const struct problem *problem,
                             const struct leader *leader, adanet_error *err)
{
    return publish_thinned(run, problem, leader, &leader->ensemble, err);
}

/* Tasks start in order, so the finished folds are the first few. */
static int finished_folds(const struct trial *trial)
{
    int count = 0;
    while (count < trial->task_count && trial->tasks[count].progress.state == TASK_FINISHED)
        count++;
    return count;
}

static const struct trial *furthest_trial(const struct iteration *iteration)
{
    const struct trial *best = NULL;
    int best_folds = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        int folds = finished_folds(trial);
        if (folds > best_folds ||
            (best && folds == best_folds &&
             trial->tasks->progress.best_loss < best->tasks->progress.best_loss)) {
            best = trial;
            best_folds = folds;
        }
    }
    return best;
}

/* A leader that is just this trial. Its finished folds stand in for the others. */
static adanet_status make_solo(const struct problem *problem, const struct trial *trial,
                               struct leader *out, adanet_error *err)
{
    int finished = finished_folds(trial);
    *out = (struct leader){
        .strategy = STRATEGY_SOLO,
        .ensembler = &problem->config.ensemblers[0],
        .loss = NAN,
        .penalty = NAN,
        .metric = NAN,
        .held_out = sample_prefix(&problem->samples.held_out, finished),
    };
    (void)snprintf(out->name, sizeof out->name, "%s_solo_%s", member_name(trial->member),
                   out->ensembler->label);
    for (int fold = 0; fold < trial->task_count && finished > 0; fold++)
        TRY(member_freeze(&problem->context, trial->member, fold,
                          trial->tasks[fold % finished].parameters, err));
    TRY(ensemble_new(problem->objective, MIXTURE_SCALAR, &trial->member, 1, &out->ensemble, err));
    struct mixture *mixture = out->ensemble.mixture;
    for (size_t i = 0; i < mixture->terms[0].count; i++)
        mixture->values[i] = 1;
    return ADANET_OK;
}

adanet_status publish_stopgap(struct run *run, const struct iteration *iteration, adanet_error *err)
{
    if (store_is_replacing(run->store)) /* the earlier run's model serves until then */
        return ADANET_OK;
    const struct problem *problem = iteration->problem;
    struct leader stopgap;
    adanet_status status = make_solo(problem, furthest_trial(iteration), &stopgap, err);
    if (status == ADANET_OK)
        status = publish_leader(run, problem, &stopgap, err);
    ensemble_free(&stopgap.ensemble);
    TRY(status);
    /* The trial is frozen again when it is judged, so none of its values may stay cached. */
    return cache_trim(problem->cache, &stopgap.ensemble, err);
}

adanet_status publish_last_resort(struct run *run, struct iteration *iteration,
                                  struct progress *progress, adanet_error *err)
{
    bool any_finished = furthest_trial(iteration) != NULL;
    for (int i = 0; i < iteration->trial_count && !any_finished; i++) {
        struct task *tasks = iteration->trials[i].tasks;
        for (int fold = 0; fold < iteration->trials[i].task_count && tasks[fold].progress.step > 0;
             fold++)
            task_finish_now(&tasks[fold]);
    }
    const struct trial *trial = furthest_trial(iteration);
    if (!trial)
        return ADANET_OK;

    progress->totals.train_flops += iteration_work(iteration).flops;
    struct leader *leader = &progress->leader;
    TRY(make_solo(iteration->problem, trial, leader, err));
    TRY(publish_leader(run, iteration->problem, leader, err));
    struct candidate winner = {leader->name, leader->strategy, leader->ensembler,
                               .ensemble = leader->ensemble, .score = NO_SCORE};
    OWNED(cJSON_Delete) cJSON *facts = cJSON_CreateObject();
    json_add(facts, "last_resort", state_of_winner(&winner, 0));
    return run_write_facts(run, facts, err);
}
