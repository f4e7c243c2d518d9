#include "search/steps/train.h"

#include "adanet/base/clock.h"
#include "search/budget/events.h"
#include "search/budget/reserve.h"
#include "search/placement/ranks/dispatch.h"
#include "search/placement/round.h"
#include "search/run/checkpoint.h"
#include "search/run/publish.h"
#include "search/steps/training/abandon.h"
#include "search/steps/training/lockstep.h"
#include "search/steps/training/stopping.h"
#include "search/steps/training/tasks.h"

#define ROUND_SECONDS 0.2

struct trainer {
    struct iteration *iteration;
    const struct run_settings *settings;
    struct budget *budget;
    struct placement *placement;
    struct run *run;
    struct lockstep *lockstep; /* NULL where tasks advance on their own */
    int64_t unsaved_steps;     /* since the last checkpoint */
    bool has_stopgap;
};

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

/* With time up, the trials that have finished compete, if their mixtures are ready too. */
static adanet_status end_early(struct trainer *trainer, adanet_error *err)
{
    struct iteration *iteration = trainer->iteration;
    if (count_trials(iteration, trial_is_finished) == 0 || trainer->lockstep ||
        iteration->problem->replay) {
        iteration->is_out_of_time = true;
        return fail(err, ADANET_CANCELLED, "time is up");
    }
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        if (trial_is_live(trial) && !trial_is_finished(trial))
            verdict_give(&trial->verdict, OUTCOME_ABANDONED, "the time limit cut it short");
    }
    return ADANET_OK;
}

static bool checkpoint_is_due(const struct trainer *trainer)
{
    int64_t steps = trainer->settings->checkpoint_steps;
    double seconds = trainer->settings->checkpoint_seconds;
    return (steps > 0 && trainer->unsaved_steps >= steps) ||
           (seconds > 0 && clock_seconds() >= trainer->run->last_checkpoint + seconds);
}

/* Were a lack of memory to end the search here, it would do so on every try. */
static adanet_status save_in_passing(struct trainer *trainer, adanet_error *err)
{
    TRY(placement_gather(trainer->placement, err));
    adanet_status status = checkpoint_save(trainer->iteration, trainer->run, err);
    trainer->unsaved_steps = 0;
    trainer->run->last_checkpoint = clock_seconds();
    if (status != ADANET_ERR_NOMEM)
        return status;
    observer_tell(trainer->iteration->problem->observer, ADANET_WARNING,
                  "memory is too short to save a checkpoint, so the search goes on without it");
    return ADANET_OK;
}

static adanet_status between_rounds(struct trainer *trainer, adanet_error *err)
{
    struct iteration *iteration = trainer->iteration;
    events_tell_training(trainer->budget, iteration);
    TRY(halt_check(&iteration->halt, err));
    if (!placement_has_work(trainer->placement))
        return ADANET_OK;
    reserve_update(trainer->budget, iteration);
    if (budget_is_out_of_time(trainer->budget))
        return end_early(trainer, err);
    if (!progress_has_leader(iteration->progress) && !trainer->has_stopgap &&
        count_trials(iteration, trial_is_finished) > 0) {
        TRY(publish_stopgap(trainer->run, iteration, err));
        trainer->has_stopgap = true;
    }
    return checkpoint_is_due(trainer) ? save_in_passing(trainer, err) : ADANET_OK;
}

static int64_t steps_to_checkpoint(const struct trainer *trainer)
{
    int64_t interval = trainer->settings->checkpoint_steps;
    return interval > 0 ? MAX(interval - trainer->unsaved_steps, 1) : INT64_MAX;
}

static adanet_status train_round(struct trainer *trainer, adanet_error *err)
{
    double limit = trainer->settings->time_limit;
    double seconds = limit > 0 ? fmin(ROUND_SECONDS, limit / 100) : ROUND_SECONDS;
    double end = clock_seconds() + seconds;
    /* Until a task has taken a step, giving one up would leave no model at all. */
    struct iteration *iteration = trainer->iteration;
    if (progress_has_leader(iteration->progress) || iteration_work(iteration).flops > 0)
        iteration->halt.deadline = budget_training_deadline(trainer->budget);
    do {
        int64_t most = steps_to_checkpoint(trainer), steps = 0;
        TRY(trainer->lockstep ? lockstep_advance(trainer->lockstep, most, &steps, err)
                              : placement_round(trainer->placement, seconds, most, &steps, err));
        trainer->unsaved_steps += steps;
    } while (trainer->lockstep && placement_has_work(trainer->placement) && clock_seconds() < end &&
             !checkpoint_is_due(trainer));
    return ADANET_OK;
}

static adanet_status train_folds(struct trainer *trainer, struct stage stage, adanet_error *err)
{
    struct placement *placement = trainer->placement;
    TRY(placement_stage(placement, trainer->iteration, stage, err));
    while (placement_has_work(placement) && !trainer->budget->stop.reason) {
        TRY(train_round(trainer, err));
        TRY(between_rounds(trainer, err));
    }
    note_failures(trainer->iteration, stage.end_fold);
    return ADANET_OK;
}

/* How far spare folds got depends on timing, so those of trials that dropped out are reset. */
static void forget_spare_folds(struct iteration *iteration, struct stage stage)
{
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        for (int k = 0; trial->tasks && !trial_is_live(trial) && k < stage.spare_folds; k++)
            task_restart(&trial->tasks[stage.end_fold + k]);
    }
}

/* First the folds that tell what to abandon, then those that tell where to stop, then the rest,
 * and last the folds of forests that turn out to need more trees. */
static adanet_status train_apart(struct trainer *trainer, adanet_error *err)
{
    struct iteration *iteration = trainer->iteration;
    const struct problem *problem = iteration->problem;
    int folds = problem->folds.count, done = abandon_scouting_folds(iteration);
    if (done > 0) {
        struct stage scouting = {.end_fold = done, .spare_folds = folds - done};
        TRY(train_folds(trainer, scouting, err));
        if (trainer->budget->stop.reason)
            return ADANET_OK;
        TRY(abandon_hopeless(iteration, done, err));
        forget_spare_folds(iteration, scouting);
    }
    int guides = stopping_guide_count(problem);
    if (done < guides && count_trials(iteration, trial_awaits_guides) > 0) {
        struct stage guiding = {done, .end_fold = guides, .spare_folds = folds - guides};
        TRY(train_folds(trainer, guiding, err));
        if (trainer->budget->stop.reason)
            return ADANET_OK;
        forget_spare_folds(iteration, guiding);
        done = guides;
    }
    for (int i = 0; i < iteration->trial_count; i++)
        stopping_follow_guides(&iteration->trials[i]);
    TRY(train_folds(trainer, (struct stage){done, .end_fold = folds}, err));
    if (trainer->budget->stop.reason)
        return ADANET_OK;
    stopping_tell_forests(iteration, task_extend);
    return train_folds(trainer, (struct stage){.end_fold = folds}, err);
}

OWNABLE(lockstep_close)

adanet_status iteration_train(struct iteration *iteration, struct budget *budget,
                              struct placement *placement, struct run *run, adanet_error *err)
{
    const struct config *config = &iteration->problem->config;
    TRY(placement_begin(placement, iteration, err));
    TRY(iteration_make_tasks(iteration, placement, err));
    OWNED(lockstep_close) struct lockstep *lockstep = NULL;
    if (config_runs_in_lockstep(config))
        TRY(lockstep_new(iteration, placement, &lockstep, err));
    TRY(checkpoint_restore(iteration, run, err));
    budget_note_restored(budget, iteration_work(iteration).flops);

    struct trainer trainer = {iteration, &config->run, budget,
                              placement, run,          .lockstep = lockstep};
    TRY(lockstep ? train_folds(&trainer, lockstep_stage(lockstep), err)
                 : train_apart(&trainer, err));
    stopping_tell_forests(iteration, task_use_step);
    iteration->trained = clock_seconds();
    return ADANET_OK;
}
