/* Training an iteration's tasks, in rounds. Between rounds the calling thread is alone, and there
 * it reports progress, saves checkpoints and heeds the clock. Where rounds end changes no result.
 */
#include "adanet/base/clock.h"
#include "search/budget/budget.h"
#include "search/budget/events.h"
#include "search/budget/forecast.h"
#include "search/placement/placement.h"
#include "search/run/checkpoint.h"
#include "search/run/publish.h"
#include "search/steps/training/abandon.h"
#include "search/steps/training/lockstep.h"
#include "search/steps/training/stopping.h"

#define ROUND_SECONDS 0.2

static void note_failures(struct iteration *iteration, int end_fold)
{
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        for (int fold = 0; trial_is_live(trial) && fold < end_fold; fold++) {
            const struct task *task = &trial->tasks[fold];
            if (task->progress.state == TASK_DIVERGED)
                verdict_give(
                    &trial->verdict, OUTCOME_FAILED,
                    "it diverged at step %lld; a lower learning rate or clip_norm may help",
                    (long long)task->progress.step);
            else if (task->progress.state == TASK_FAILED)
                verdict_give(&trial->verdict, OUTCOME_FAILED, "%.400s", task->error.message);
        }
    }
}

bool trial_is_finished(const struct search *search, const struct trial *trial)
{
    for (int fold = 0; trial_is_live(trial) && fold < search->folds.count; fold++) {
        if (trial->tasks[fold].progress.state != TASK_FINISHED)
            return false;
    }
    return trial_is_live(trial) && !stopping_is_pending(search, trial);
}

static bool any_trial_is_finished(const struct search *search, const struct iteration *iteration)
{
    for (int i = 0; i < iteration->trial_count; i++) {
        if (trial_is_finished(search, &iteration->trials[i]))
            return true;
    }
    return false;
}

adanet_status iteration_suspend(struct search *search, struct iteration *iteration,
                                adanet_error *err)
{
    TRY(placement_gather(search->placement, err));
    TRY(checkpoint_save(search, iteration, err));
    return search_has_leader(search) ? ADANET_OK : publish_last_resort(search, iteration, err);
}

/* With time up, the trials that have finished compete, if their mixtures are ready too. */
static adanet_status end_early(struct search *search, struct iteration *iteration,
                               adanet_error *err)
{
    bool can_judge = any_trial_is_finished(search, iteration) &&
                     !config_runs_in_lockstep(&search->config) && !search->replay;
    if (!can_judge)
        TRY(iteration_suspend(search, iteration, err));
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        if (trial_is_live(trial) && !(can_judge && trial_is_finished(search, trial)))
            verdict_give(&trial->verdict, OUTCOME_ABANDONED, "the time limit cut it short");
    }
    return ADANET_OK;
}

static bool checkpoint_is_due(const struct search *search, const struct iteration *iteration)
{
    const struct run_settings *run = &search->config.run;
    return (run->checkpoint_steps > 0 && iteration->unsaved_steps >= run->checkpoint_steps) ||
           (run->checkpoint_seconds > 0 &&
            clock_seconds() >= search->timing.last_checkpoint + run->checkpoint_seconds);
}

/* `more` tells whether the stage has work left. */
static adanet_status between_rounds(struct search *search, struct iteration *iteration, bool more,
                                    adanet_error *err)
{
    progress_tell_training(search, iteration);
    if (halt_is_cancelled(&iteration->halt)) {
        TRY(iteration_suspend(search, iteration, err));
        return fail_interrupted(err);
    }
    if (!more)
        return ADANET_OK;
    closing_foresee(search, iteration);
    if (budget_is_out_of_time(search))
        return end_early(search, iteration, err);
    if (!search_has_leader(search) && !iteration->has_stopgap &&
        any_trial_is_finished(search, iteration))
        TRY(publish_stopgap(search, iteration, err));
    if (!checkpoint_is_due(search, iteration))
        return ADANET_OK;
    TRY(placement_gather(search->placement, err));
    return checkpoint_renew(search, iteration, err);
}

static int64_t steps_to_checkpoint(const struct search *search, const struct iteration *iteration)
{
    int64_t interval = search->config.run.checkpoint_steps;
    return interval > 0 ? MAX(interval - iteration->unsaved_steps, 1) : INT64_MAX;
}

static double round_seconds(const struct search *search)
{
    double limit = search->config.run.time_limit;
    return limit > 0 ? fmin(ROUND_SECONDS, limit / 100) : ROUND_SECONDS;
}

static adanet_status train_folds(struct search *search, struct iteration *iteration,
                                 struct stage stage, adanet_error *err)
{
    struct placement *placement = search->placement;
    TRY(placement_stage(placement, stage, err));
    while (placement_has_work(placement) && !search->stop.reason) {
        int64_t steps = 0;
        TRY(placement_round(placement, round_seconds(search),
                            steps_to_checkpoint(search, iteration), &steps, err));
        iteration->unsaved_steps += steps;
        TRY(between_rounds(search, iteration, placement_has_work(placement), err));
    }
    note_failures(iteration, stage.end_fold);
    return ADANET_OK;
}

/* How far spare folds got is a matter of timing, so where they are not needed no trace may stay. */
static void forget_spare_folds(struct iteration *iteration, struct stage stage)
{
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        for (int k = 0; trial->tasks && !trial_is_live(trial) && k < stage.spare_folds; k++)
            task_restart(&trial->tasks[stage.end_fold + k]);
    }
}

static bool awaits_guides(const struct search *search, const struct iteration *iteration)
{
    for (int i = 0; i < iteration->trial_count; i++) {
        if (stopping_is_pending(search, &iteration->trials[i]))
            return true;
    }
    return false;
}

/* First the folds that tell what to abandon, then those that tell where to stop, then the rest,
 * and last the folds of forests that turn out to need more trees. */
static adanet_status train_apart(struct search *search, struct iteration *iteration,
                                 adanet_error *err)
{
    int folds = search->folds.count, done = abandon_scouting_folds(search, iteration);
    if (done > 0) {
        struct stage scouting = {.end_fold = done, .spare_folds = folds - done};
        TRY(train_folds(search, iteration, scouting, err));
        if (search->stop.reason)
            return ADANET_OK;
        TRY(abandon_hopeless(search, iteration, done, err));
        forget_spare_folds(iteration, scouting);
    }
    int guides = stopping_guide_count(search);
    if (done < guides && awaits_guides(search, iteration)) {
        struct stage guiding = {done, .end_fold = guides, .spare_folds = folds - guides};
        TRY(train_folds(search, iteration, guiding, err));
        if (search->stop.reason)
            return ADANET_OK;
        forget_spare_folds(iteration, guiding);
        done = guides;
    }
    for (int i = 0; i < iteration->trial_count; i++)
        stopping_follow_guides(search, &iteration->trials[i]);
    TRY(train_folds(search, iteration, (struct stage){done, .end_fold = folds}, err));
    if (search->stop.reason)
        return ADANET_OK;
    for (int i = 0; i < iteration->trial_count; i++)
        stopping_extend_forest(search, &iteration->trials[i]);
    return train_folds(search, iteration, (struct stage){.end_fold = folds}, err);
}

static adanet_status train_in_lockstep(struct search *search, struct iteration *iteration,
                                       struct lockstep *lockstep, adanet_error *err)
{
    TRY(placement_stage(search->placement, lockstep_stage(lockstep), err));
    bool more = placement_has_work(search->placement);
    while (more && !search->stop.reason) {
        double end = clock_seconds() + round_seconds(search);
        do {
            int64_t before = iteration->lockstep_step;
            TRY(lockstep_advance(lockstep, steps_to_checkpoint(search, iteration), err));
            iteration->unsaved_steps += iteration->lockstep_step - before;
            more = placement_has_work(search->placement);
        } while (more && clock_seconds() < end && !checkpoint_is_due(search, iteration));
        TRY(between_rounds(search, iteration, more, err));
    }
    note_failures(iteration, search->folds.count);
    return ADANET_OK;
}

adanet_status iteration_train(struct search *search, struct iteration *iteration, adanet_error *err)
{
    struct lockstep *lockstep = NULL;
    adanet_status status = config_runs_in_lockstep(&search->config)
                               ? lockstep_new(search, iteration, &lockstep, err)
                               : ADANET_OK;
    if (status == ADANET_OK)
        status = checkpoint_restore(search, iteration, err);
    if (status == ADANET_OK)
        status = lockstep ? train_in_lockstep(search, iteration, lockstep, err)
                          : train_apart(search, iteration, err);
    for (int i = 0; status == ADANET_OK && i < iteration->trial_count; i++)
        stopping_settle_forest(search, &iteration->trials[i]);
    lockstep_free(lockstep);
    iteration->trained = clock_seconds();
    return status;
}
