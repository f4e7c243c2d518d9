#include "search/steps/training/tasks.h"

#include <string.h>

#include "adanet/base/random.h"
#include "search/steps/training/stopping.h"

/* Scoring a task on more rows than this would cost more than it tells. */
enum { MOST_SCORING_ROWS = 50000 };

/* Per fold, the teachers' logits for every row, made when first needed. */
struct teachers {
    float *ensemble[MAX_FOLDS], *newest[MAX_FOLDS];
};

static adanet_status newest_member_logits(const struct iteration *iteration, int fold,
                                          float *logits, adanet_error *err)
{
    const struct ensemble *whole = &iteration->progress->leader.ensemble;
    SCOPED(ensemble_free) struct ensemble newest = {0};
    TRY(ensemble_new(iteration->problem->objective, whole->mixture->type,
                     whole->members + whole->count - 1, 1, &newest, err));
    const struct mixture_term *term = &whole->mixture->terms[whole->count - 1];
    memcpy(newest.mixture->values, whole->mixture->values + term->first,
           term->count * sizeof(double));
    return cache_ensemble_logits(iteration->problem->cache, &newest, fold, logits, err);
}

static adanet_status find_teacher(const struct iteration *iteration, struct arena *arena,
                                  enum fit fit, int fold, struct teachers *teachers,
                                  const float **out, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    if ((fit != FIT_ADAPTIVE && fit != FIT_BORN_AGAIN) || !progress_has_leader(iteration->progress))
        return ADANET_OK;
    float **logits = fit == FIT_ADAPTIVE ? &teachers->ensemble[fold] : &teachers->newest[fold];
    if (!*logits) {
        *logits = ARENA_NEW(arena, float,
                            (size_t)problem->objective->logit_count * problem->dataset->rows.count);
        if (!*logits)
            return fail_memory(err);
        TRY(fit == FIT_ADAPTIVE
                ? cache_ensemble_logits(problem->cache, &iteration->progress->leader.ensemble, fold,
                                        *logits, err)
                : newest_member_logits(iteration, fold, *logits, err));
    }
    *out = *logits;
    return ADANET_OK;
}

/* A fold is scored on its own held-out rows, or else on the validation rows. */
static void choose_scoring_rows(const struct problem *problem, int fold, struct arena *arena,
                                struct task_setup *setup)
{
    struct row_list rows = problem->samples.held_out.parts[fold].rows;
    if (rows.count == 0)
        rows = problem->samples.valid.parts[0].rows;
    size_t most = sample_rows_to_watch(problem->objective->logit_count, MOST_SCORING_ROWS);
    size_t stride = rows.count / most + 1, count = (rows.count + stride - 1) / stride;

    uint32_t *picked = ARENA_NEW(arena, uint32_t, count);
    if (arena->failed)
        return;
    for (size_t i = 0; i < count; i++)
        picked[i] = rows.items[i * stride];
    setup->scoring = (struct row_list){picked, count};
    setup->scoring_labels = sample_gather_labels(&problem->dataset->rows, setup->scoring, arena);
}

static adanet_status make_tasks(struct iteration *iteration, struct placement *placement,
                                int position, struct teachers *teachers, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    struct arena *arena = &iteration->arena;
    struct trial *trial = &iteration->trials[position];
    const struct config *config = &problem->config;
    struct member *member = trial->member;
    enum fit fit = member_spec(member)->recipe.fit;
    const float *targets = member_targets(member, &problem->dataset->rows, arena);
    const struct bin_table *bins =
        member_bins(member, &problem->dataset->rows, problem->pool, arena);
    struct task *tasks = ARENA_NEW(arena, struct task, (size_t)problem->folds.count);

    for (int fold = 0; fold < problem->folds.count && !arena->failed; fold++) {
        struct task_setup *setup = &tasks[fold].setup;
        *setup = member_task_setup(member, fold, problem->constant_logits);
        setup->encoder = problem->dataset->encoder;
        setup->metrics = config->tracked_metrics;
        setup->metric_count = config->summary_metrics.count;
        setup->shuffle_key = trial_shuffle_key(iteration, member, fold);
        setup->own_key = random_bits(iteration_key(iteration, member_name(member)), (uint64_t)fold);
        setup->summary_steps = config->summary_steps;
        setup->bins = bins;
        setup->owners = problem->dataset->groups;
        setup->pool = problem->pool;
        placement_equip(placement, position, setup);
        /* Only where tasks advance on their own can one be left unstarted. */
        if (own_rank(placement) == 0 && !setup->spread && !config_runs_in_lockstep(config))
            setup->halt = &iteration->halt;
        choose_scoring_rows(problem, fold, arena, setup);
        TRY(cache_feed(problem->cache, member, fold, &setup->feed, err));
        TRY(find_teacher(iteration, arena, fit, fold, teachers, &setup->feed.teacher, err));
        setup->feed.targets = targets;
        if (setup->plan->derived && setup->plan->derived->settings.gradients == GRADIENTS_ENSEMBLE)
            TRY(find_teacher(iteration, arena, FIT_ADAPTIVE, fold, teachers,
                             &setup->ensemble_logits, err));
    }
    if (arena->failed)
        return fail_memory(err);
    trial->tasks = tasks;
    trial->task_count = problem->folds.count;
    stopping_prepare(problem, trial, arena);
    return arena->failed ? fail_memory(err) : ADANET_OK;
}

adanet_status iteration_make_tasks(struct iteration *iteration, struct placement *placement,
                                   adanet_error *err)
{
    struct teachers teachers = {0};
    for (int i = 0; i < iteration->trial_count; i++) {
        if (trial_is_live(&iteration->trials[i]))
            TRY(make_tasks(iteration, placement, i, &teachers, err));
    }
    return ADANET_OK;
}

uint64_t trial_shuffle_key(const struct iteration *iteration, const struct member *member, int fold)
{
    uint64_t key = random_bits(iteration_key(iteration, "batches"), (uint64_t)fold);
    return member && !config_runs_in_lockstep(&iteration->problem->config)
               ? random_key(key, member_name(member))
               : key;
}
