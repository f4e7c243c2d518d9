#include "search/steps/admit.h"

#include "search/budget/size.h"
#include "search/placement/placement.h"

#define GIGABYTE 1e9

/* For the live trials from `first` to `last`. Lockstep has all their tasks under way at once. */
static double memory_needed(const struct problem *problem, const struct trial *first,
                            const struct trial *last)
{
    double lasting = 0, learners = 0, largest = 0;
    for (const struct trial *trial = first; trial <= last; trial++) {
        if (!trial_is_live(trial))
            continue;
        struct member_memory memory = member_memory(trial->member, problem->dataset->rows.count);
        lasting += memory.lasting_bytes;
        learners += problem->folds.count * memory.learner_bytes;
        largest = fmax(largest, memory.learner_bytes);
    }
    if (!config_runs_in_lockstep(&problem->config))
        learners = fmin(learners, BUNDLES_PER_THREAD * pool_threads(problem->pool) * largest);
    return lasting + learners;
}

void trial_check_memory(const struct iteration *iteration, struct trial *trial)
{
    double available = (double)memory_limit(),
           alone = memory_needed(iteration->problem, trial, trial);
    double together = memory_needed(iteration->problem, iteration->trials, trial);
    if (alone > available)
        verdict_give(&trial->verdict, OUTCOME_FAILED,
                     "it does not fit in memory: it needs about %.3g GB, and there are %.3g GB",
                     alone / GIGABYTE, available / GIGABYTE);
    else if (together > available)
        verdict_give(&trial->verdict, OUTCOME_FAILED,
                     "it does not fit in memory beside the subnetworks before it: together they "
                     "need about %.3g GB, and there are %.3g GB",
                     together / GIGABYTE, available / GIGABYTE);
}

/* With no model yet, the first trial is cut down to the work that is left rather than
 * turned away. */
static void check_budgets(const struct problem *problem, struct trial *trial, bool may_shorten,
                          double *flops_left, const char **limit)
{
    struct member *member = trial->member;
    double room = size_room(problem);
    double bytes = isfinite(room) ? (double)size_of_member(problem, member) : 0;
    if (bytes > room) {
        verdict_give(&trial->verdict, OUTCOME_ABANDONED,
                     "a model of it alone takes up to %.0f bytes, more than max_model_bytes",
                     bytes + (double)problem->base_bytes);
        *limit = "max_model_bytes";
        return;
    }
    double flops = member_planned_flops(member);
    if (flops > *flops_left && may_shorten) {
        double fixed = member_start_flops(member);
        double steps =
            (double)member_step_count(member, 0) * (*flops_left - fixed) / (flops - fixed);
        member_shorten(member, (int64_t)fmax(steps, 1));
        flops = member_planned_flops(member);
    }
    if (flops > *flops_left) {
        verdict_give(&trial->verdict, OUTCOME_ABANDONED,
                     "it needs %.3g FLOPs, and max_flops leaves %.3g", flops, *flops_left);
        *limit = "max_flops";
        return;
    }
    *flops_left -= flops;
}

void iteration_admit(struct iteration *iteration, struct budget *budget)
{
    const struct run_settings *run = &iteration->problem->config.run;
    double flops_left =
        run->max_flops > 0 ? run->max_flops - iteration->progress->totals.train_flops : INFINITY;
    const char *limit = NULL; /* one that turned a trial away */
    int admitted = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        if (run->max_steps > 0)
            member_shorten(trial->member, run->max_steps - iteration->progress->totals.global_step);
        trial_check_memory(iteration, trial);
        if (trial_is_live(trial))
            check_budgets(iteration->problem, trial,
                          admitted == 0 && !progress_has_leader(iteration->progress), &flops_left,
                          &limit);
        admitted += trial_is_live(trial);
    }
    if (admitted == 0 && limit && progress_has_leader(iteration->progress))
        budget_stop(budget, limit, "%s leaves room for no further subnetwork", limit);
}
