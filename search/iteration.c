#include "search/iteration.h"

#include <stdarg.h>
#include <stdio.h>

#include "ensemble/mixture/trainer.h"

void verdict_give(struct verdict *verdict, enum outcome outcome, const char *format, ...)
{
    verdict->outcome = outcome;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(verdict->reason, sizeof verdict->reason, format, args);
    va_end(args);
}

void iteration_release_tasks(const struct search *search, struct iteration *iteration)
{
    for (int i = 0; i < iteration->trial_count; i++) {
        struct task *tasks = iteration->trials[i].tasks;
        for (int fold = 0; tasks && fold < search->folds.count; fold++)
            task_release(&tasks[fold]);
    }
}

void iteration_free(struct search *search, struct iteration *iteration)
{
    iteration_release_tasks(search, iteration);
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
}

struct trial *iteration_trial(const struct iteration *iteration, const struct member *member)
{
    for (int i = 0; i < iteration->trial_count; i++) {
        if (iteration->trials[i].member == member)
            return &iteration->trials[i];
    }
    return NULL;
}

int iteration_live_trials(const struct iteration *iteration)
{
    int live = 0;
    for (int i = 0; i < iteration->trial_count; i++)
        live += trial_is_live(&iteration->trials[i]);
    return live;
}

double trial_flops(const struct search *search, const struct trial *trial)
{
    double flops = 0;
    for (int fold = 0; trial->tasks && fold < search->folds.count; fold++)
        flops += task_flops(&trial->tasks[fold]);
    return flops;
}

double trial_seconds(const struct search *search, const struct trial *trial)
{
    double seconds = 0;
    for (int fold = 0; trial->tasks && fold < search->folds.count; fold++)
        seconds += trial->tasks[fold].progress.seconds;
    return seconds;
}

double iteration_flops(const struct search *search, const struct iteration *iteration)
{
    double flops = 0;
    for (int i = 0; i < iteration->trial_count; i++)
        flops += trial_flops(search, &iteration->trials[i]);
    return flops;
}

double iteration_effort(const struct search *search, const struct iteration *iteration)
{
    double effort = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        double flops = trial_flops(search, trial);
        if (flops > 0) {
            struct member_cost cost = member_cost(trial->member);
            effort += flops * cost.train_effort / cost.train_flops;
        }
    }
    return effort;
}

int64_t trial_steps(const struct search *search, const struct trial *trial)
{
    int64_t steps = 0;
    for (int fold = 0; trial->tasks && fold < search->folds.count; fold++)
        steps = MAX(steps, trial->tasks[fold].progress.step);
    return steps;
}

int64_t iteration_steps(const struct search *search, const struct iteration *iteration)
{
    int64_t sum = 0, count = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        bool counts = trial->tasks && trial->verdict.outcome != OUTCOME_FAILED;
        sum += counts ? trial_steps(search, trial) : 0;
        count += counts;
    }
    return count > 0 ? sum / count : 0;
}
