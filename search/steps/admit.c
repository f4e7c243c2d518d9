/* Which trials may train, and the tasks that train them. */
#include <string.h>

#include "adanet/base/random.h"
#include "search/budget/budget.h"
#include "search/placement/placement.h"
#include "search/steps/training/stopping.h"
#include "subnetworks/gather.h"

#define GIGABYTE 1e9

/* Scoring a task on more rows than this would cost more than it tells. */
enum { MOST_SCORING_ROWS = 50000 };

/* Per fold, the teachers' logits for every row, made when first needed. */
struct teachers {
    float *ensemble[MAX_FOLDS], *newest[MAX_FOLDS];
};

/* For the live trials from `first` to `last`. Lockstep has all their networks under way at once. */
static double memory_needed(const struct search *search, const struct trial *first,
                            const struct trial *last)
{
    double lasting = 0, learners = 0, largest = 0;
    for (const struct trial *trial = first; trial <= last; trial++) {
        if (!trial_is_live(trial))
            continue;
        struct member_memory memory = member_memory(trial->member, search->dataset->rows.count);
        lasting += memory.lasting_bytes;
        learners += search->folds.count * memory.learner_bytes;
        largest = fmax(largest, memory.learner_bytes);
    }
    if (!config_runs_in_lockstep(&search->config))
        learners = fmin(learners, BUNDLES_PER_THREAD * pool_threads(search->pool) * largest);
    return lasting + learners;
}

void trial_check_memory(const struct search *search, const struct iteration *iteration,
                        struct trial *trial)
{
    double available = (double)memory_limit(), alone = memory_needed(search, trial, trial);
    double together = memory_needed(search, iteration->trials, trial);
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
static void check_budgets(struct search *search, struct trial *trial, bool may_shorten,
                          double *flops_left, const char **limit)
{
    struct member *member = trial->member;
    double room = budget_member_bytes(search);
    double bytes = isfinite(room) ? (double)member_file_bytes(search, member) : 0;
    if (bytes > room) {
        verdict_give(&trial->verdict, OUTCOME_ABANDONED,
                     "a model of it alone takes up to %.0f bytes, more than max_model_bytes",
                     bytes + (double)search->base_bytes);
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

static adanet_status newest_member_logits(struct search *search, int fold, float *logits,
                                          adanet_error *err)
{
    const struct ensemble *whole = &search->leader.ensemble;
    struct ensemble newest;
    TRY(ensemble_new(search->objective, whole->mixture->type, whole->members + whole->count - 1, 1,
                     &newest, err));
    const struct mixture_term *term = &whole->mixture->terms[whole->count - 1];
    memcpy(newest.mixture->values, whole->mixture->values + term->first,
           term->count * sizeof(double));
    adanet_status status = cache_ensemble_logits(search->cache, &newest, fold, logits, err);
    ensemble_free(&newest);
    return status;
}

static adanet_status find_teacher(struct search *search, struct arena *arena, enum fit fit,
                                  int fold, struct teachers *teachers, const float **out,
                                  adanet_error *err)
{
    if ((fit != FIT_ADAPTIVE && fit != FIT_BORN_AGAIN) || !search_has_leader(search))
        return ADANET_OK;
    float **logits = fit == FIT_ADAPTIVE ? &teachers->ensemble[fold] : &teachers->newest[fold];
    if (!*logits) {
        *logits = ARENA_NEW(arena, float,
                            (size_t)search->objective->logit_count * search->dataset->rows.count);
        if (!*logits)
            return fail_memory(err);
        TRY(fit == FIT_ADAPTIVE
                ? cache_ensemble_logits(search->cache, &search->leader.ensemble, fold, *logits, err)
                : newest_member_logits(search, fold, *logits, err));
    }
    *out = *logits;
    return ADANET_OK;
}

/* A fold is scored on its own held-out rows, or else on the validation rows. */
static void choose_scoring_rows(const struct search *search, int fold, struct arena *arena,
                                struct task_setup *setup)
{
    struct row_list rows = search->samples.held_out.parts[fold].rows;
    if (rows.count == 0)
        rows = search->samples.valid.parts[0].rows;
    size_t most = sample_rows_to_watch(search->objective->logit_count, MOST_SCORING_ROWS);
    size_t stride = rows.count / most + 1, count = (rows.count + stride - 1) / stride;

    const struct rows *table = &search->dataset->rows;
    uint32_t *picked = ARENA_NEW(arena, uint32_t, count);
    size_t size = count * (size_t)table->target_count;
    float *targets = ARENA_NEW(arena, float, size);
    float *weights = ARENA_NEW(arena, float, count);
    if (arena->failed)
        return;
    for (size_t i = 0; i < count; i++)
        picked[i] = rows.items[i * stride];
    setup->scoring = (struct row_list){picked, count};
    setup->scoring_labels = gather_labels(table, setup->scoring, targets, weights);
}

static adanet_status make_tasks(struct search *search, struct iteration *iteration, int position,
                                struct teachers *teachers, adanet_error *err)
{
    struct arena *arena = &iteration->arena;
    struct trial *trial = &iteration->trials[position];
    const struct config *config = &search->config;
    struct member *member = trial->member;
    enum fit fit = member_spec(member)->recipe.fit;
    const float *targets = member_targets(member, &search->dataset->rows, arena);
    const struct bin_table *bins = member_bins(member, &search->dataset->rows, search->pool, arena);
    struct task *tasks = ARENA_NEW(arena, struct task, (size_t)search->folds.count);

    for (int fold = 0; fold < search->folds.count && !arena->failed; fold++) {
        struct task_setup *setup = &tasks[fold].setup;
        *setup = member_task_setup(member, fold, search->constant_logits);
        setup->encoder = search->dataset->encoder;
        setup->metrics = config->tracked_metrics;
        setup->metric_count = config->summary_metrics.count;
        setup->shuffle_key = trial_shuffle_key(search, member, fold);
        setup->own_key = random_bits(search_key(search, member_name(member)), (uint64_t)fold);
        setup->summary_steps = config->summary_steps;
        setup->bins = bins;
        setup->owners = search->dataset->groups;
        setup->pool = search->pool;
        placement_equip(search->placement, position, setup);
        choose_scoring_rows(search, fold, arena, setup);
        stopping_prepare(search, fold, arena, setup);
        TRY(cache_feed(search->cache, member, fold, &setup->feed, err));
        TRY(find_teacher(search, arena, fit, fold, teachers, &setup->feed.teacher, err));
        setup->feed.targets = targets;
        if (setup->plan->derived && setup->plan->derived->settings.gradients == GRADIENTS_ENSEMBLE)
            TRY(find_teacher(search, arena, FIT_ADAPTIVE, fold, teachers, &setup->ensemble_logits,
                             err));
    }
    if (arena->failed)
        return fail_memory(err);
    trial->tasks = tasks;
    return ADANET_OK;
}

adanet_status iteration_make_tasks(struct search *search, struct iteration *iteration,
                                   adanet_error *err)
{
    struct teachers teachers = {0};
    for (int i = 0; i < iteration->trial_count; i++) {
        if (trial_is_live(&iteration->trials[i]))
            TRY(make_tasks(search, iteration, i, &teachers, err));
    }
    return ADANET_OK;
}

uint64_t trial_shuffle_key(const struct search *search, const struct member *member, int fold)
{
    uint64_t key = random_bits(search_key(search, "batches"), (uint64_t)fold);
    return member && !config_runs_in_lockstep(&search->config)
               ? random_key(key, member_name(member))
               : key;
}

/* Only where tasks advance on their own can one be left unstarted. */
static void let_tasks_halt(const struct search *search, struct iteration *iteration)
{
    iteration->halt = halt_for(search->observer);
    for (int i = 0; i < iteration->trial_count && !config_runs_in_lockstep(&search->config); i++) {
        struct task *tasks = iteration->trials[i].tasks;
        for (int fold = 0; tasks && fold < search->folds.count; fold++)
            tasks[fold].setup.halt = tasks[fold].setup.spread ? NULL : &iteration->halt;
    }
}

adanet_status iteration_admit(struct search *search, struct iteration *iteration, adanet_error *err)
{
    const struct run_settings *run = &search->config.run;
    double flops_left = budget_flops_left(search);
    const char *limit = NULL; /* one that turned a trial away */
    int admitted = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        if (run->max_steps > 0)
            member_shorten(trial->member, run->max_steps - search->totals.global_step);
        trial_check_memory(search, iteration, trial);
        if (trial_is_live(trial))
            check_budgets(search, trial, admitted == 0 && !search_has_leader(search), &flops_left,
                          &limit);
        admitted += trial_is_live(trial);
    }
    if (admitted == 0 && limit && search_has_leader(search))
        search_stop(search, limit, "%s leaves room for no further subnetwork", limit);
    TRY(placement_begin(search, iteration, err));
    TRY(iteration_make_tasks(search, iteration, err));
    let_tasks_halt(search, iteration);
    return ADANET_OK;
}
