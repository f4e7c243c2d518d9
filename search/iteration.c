#include "search/iteration.h"

#include <stdarg.h>
#include <stdio.h>

#include "adanet/base/clock.h"
#include "adanet/base/random.h"
#include "ensemble/mixture/trainer.h"

const char *const outcome_names[] = {"trained", "abandoned", "failed"};

void verdict_give(struct verdict *verdict, enum outcome outcome, const char *format, ...)
{
    verdict->outcome = outcome;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(verdict->reason, sizeof verdict->reason, format, args);
    va_end(args);
}

struct iteration iteration_new(const struct problem *problem, const struct progress *progress)
{
    return (struct iteration){problem, progress, progress->totals.iterations,
                              .started = clock_seconds(), .halt = halt_for(problem->observer)};
}

void iteration_release_tasks(struct iteration *iteration)
{
    for (int i = 0; i < iteration->trial_count; i++) {
        struct task *tasks = iteration->trials[i].tasks;
        for (int fold = 0; fold < iteration->trials[i].task_count; fold++)
            task_release(&tasks[fold]);
    }
}

void iteration_free(struct iteration *iteration)
{
    iteration_release_tasks(iteration);
    for (int i = 0; i < iteration->candidate_count; i++) {
        struct candidate *candidate = &iteration->candidates[i];
        mixture_trainer_free(candidate->trainer);
        ensemble_free(&candidate->ensemble);
        cJSON_Delete(candidate->score.metrics);
    }
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        member_release(trial->member);
        cJSON_Delete(trial->score.metrics);
    }
    proposals_free(&iteration->proposals);
    arena_free(&iteration->arena);
    memory_give_back();
}

uint64_t iteration_key(const struct iteration *iteration, const char *purpose)
{
    uint64_t key = random_key((uint64_t)iteration->problem->config.seed, purpose);
    return random_bits(key, (uint64_t)iteration->number);
}

adanet_status iteration_build_member(const struct iteration *iteration, const cJSON *spec,
                                     struct member **out, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    struct member_setting setting = {
        .context = &problem->context,
        .dataset = problem->dataset,
        .folds = &problem->folds,
        .previous = &iteration->progress->leader.ensemble,
        .defaults = &problem->config.recipe,
        .step_limit = problem->config.max_iteration_steps,
        .iteration = iteration->number,
    };
    return member_from_spec(&setting, spec, out, err);
}

struct trial *iteration_trial(const struct iteration *iteration, const struct member *member)
{
    for (int i = 0; i < iteration->trial_count; i++) {
        if (iteration->trials[i].member == member)
            return &iteration->trials[i];
    }
    return NULL;
}

int count_trials(const struct iteration *iteration, bool (*test)(const struct trial *))
{
    int count = 0;
    for (int i = 0; i < iteration->trial_count; i++)
        count += test(&iteration->trials[i]);
    return count;
}

bool trial_awaits_guides(const struct trial *trial)
{
    return trial_is_live(trial) && trial->guide_count > 0 &&
           trial->tasks[trial->guide_count].last_step == 0;
}

bool trial_is_finished(const struct trial *trial)
{
    for (int fold = 0; fold < trial->task_count; fold++) {
        if (trial->tasks[fold].progress.state != TASK_FINISHED)
            return false;
    }
    return trial_is_live(trial) && !trial_awaits_guides(trial);
}

struct work trial_work(const struct trial *trial)
{
    struct work work = {0};
    for (int fold = 0; fold < trial->task_count; fold++) {
        work.flops += task_flops(&trial->tasks[fold]);
        work.seconds += trial->tasks[fold].progress.seconds;
        work.steps = MAX(work.steps, trial->tasks[fold].progress.step);
    }
    if (work.flops > 0) {
        struct member_cost cost = member_cost(trial->member);
        work.effort = work.flops * cost.train_effort / cost.train_flops;
    }
    return work;
}

struct work iteration_work(const struct iteration *iteration)
{
    struct work sum = {0};
    int counted = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        struct work work = trial_work(trial);
        sum.flops += work.flops;
        sum.effort += work.effort;
        sum.seconds += work.seconds;
        if (trial->tasks && trial->verdict.outcome != OUTCOME_FAILED) {
            sum.steps += work.steps;
            counted++;
        }
    }
    sum.steps /= MAX(counted, 1);
    return sum;
}
