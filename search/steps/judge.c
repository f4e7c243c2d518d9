/* Fitting and scoring an iteration's trials and candidates. The cache serves one thread, so each
 * pass first fetches what it will read, and then works in parallel. */
#include <stdlib.h>

#include "ensemble/mixture/solver/solve.h"
#include "ensemble/mixture/trainer.h"
#include "search/budget/budget.h"
#include "search/scoring/shrink.h"

/* One trial or one candidate. */
struct job {
    const struct search *search;
    struct halt *halt;
    struct trial *trial;
    const float *logits;
    struct candidate *candidate;
    struct mixed fitting, judging;
    adanet_status status;
    adanet_error error;
};

static bool is_solved(const struct candidate *candidate)
{
    return candidate->ensembler->mixture_weights == WEIGHTS_SOLVED && !candidate->is_incumbent;
}

static adanet_status fit_and_score(const struct job *job, adanet_error *err)
{
    struct candidate *candidate = job->candidate;
    struct mixture *mixture = candidate->ensemble.mixture;
    struct score *score = &candidate->score;
    struct mixture_batch batch = {job->fitting.inputs, job->fitting.sample->labels};
    if (is_solved(candidate))
        TRY(ensembler_solve(candidate->ensembler, mixture, &batch, job->halt, err));
    /* Without a ridge the exact optimum is wanted, and without a bias there is no constant. */
    if (is_solved(candidate) && candidate->ensembler->ridge > 0 && candidate->ensembler->use_bias)
        TRY(shrink_mixture(job->search, mixture, job->fitting, err));

    cJSON_Delete(score->metrics);
    *score = NO_SCORE;
    TRY(score_mixture(job->search, mixture, job->fitting, job->judging, score, err));
    bool finite = isfinite(score->loss);
    score->penalty = ensembler_penalty(candidate->ensembler, mixture);
    if (job->search->config.evaluator.data == JUDGED_ON_MOVING_AVERAGE && candidate->trainer) {
        struct mixture_losses average = mixture_trainer_average(candidate->trainer);
        score->loss = average.loss;
        score->penalty = average.penalty;
    }
    if (!(finite && isfinite(score->loss + score->penalty)) && !candidate->is_incumbent)
        verdict_give(&candidate->verdict, OUTCOME_FAILED, "its mixture weights diverged");
    return ADANET_OK;
}

static void run_job(void *context, size_t index, int thread)
{
    (void)thread;
    struct job *job = (struct job *)context + index;
    job->status = halt_check(job->halt, &job->error);
    if (job->status == ADANET_OK)
        job->status = job->candidate ? fit_and_score(job, &job->error)
                                     : score_logits(job->search, job->search->fitting, job->logits,
                                                    NULL, &job->trial->score, &job->error);
}

static adanet_status run_jobs(const struct search *search, struct iteration *iteration,
                              struct job *jobs, size_t count, adanet_error *err)
{
    pool_run_heeding(search->pool, &iteration->halt, count, run_job, jobs);
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].status != ADANET_OK)
            return fail(err, jobs[i].status, "%s", jobs[i].error.message);
    }
    return ADANET_OK;
}

static adanet_status freeze(const struct search *search, struct trial *trial, adanet_error *err)
{
    for (int fold = 0; fold < search->folds.count; fold++)
        TRY(member_freeze(&search->context, trial->member, fold, trial->tasks[fold].parameters,
                          err));
    return ADANET_OK;
}

static adanet_status score_trials(struct search *search, struct iteration *iteration,
                                  struct job *jobs, adanet_error *err)
{
    size_t count = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        if (!trial_is_live(trial))
            continue;
        struct job *job = &jobs[count++];
        *job = (struct job){search, &iteration->halt, .trial = trial};
        TRY(halt_check(job->halt, err));
        TRY(freeze(search, trial, err));
        TRY(cache_sample(search->cache, trial->member, search->fitting,
                         member_output_layer(trial->member, MIXTURE_SCALAR), &job->logits, err));
    }
    TRY(run_jobs(search, iteration, jobs, count, err));
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(jobs[i].trial->score.loss))
            verdict_give(&jobs[i].trial->verdict, OUTCOME_FAILED, "its loss is not finite");
    }
    return ADANET_OK;
}

/* A candidate shares the fate of a new member that dropped out, unless it has others and its
 * weights have learned nothing from that one. */
static adanet_status shed_dropouts(const struct search *search, struct iteration *iteration,
                                   struct candidate *candidate, adanet_error *err)
{
    const struct ensemble *ensemble = &candidate->ensemble;
    bool *kept = ARENA_NEW(&iteration->arena, bool, (size_t)ensemble->count);
    if (!kept)
        return fail_memory(err);
    const struct trial *dropout = NULL;
    bool has_live_trial = false;
    for (int i = 0; i < ensemble->count; i++) {
        const struct trial *trial = iteration_trial(iteration, ensemble->members[i]);
        kept[i] = !trial || trial_is_live(trial);
        has_live_trial |= trial && kept[i];
        dropout = kept[i] ? dropout : trial;
    }
    if (dropout && has_live_trial && !candidate->trainer && !search->replay)
        return candidate_restart(search, candidate, kept, err);
    if (dropout)
        verdict_give(&candidate->verdict, dropout->verdict.outcome, "%s %s: %.350s",
                     member_name(dropout->member),
                     dropout->verdict.outcome == OUTCOME_FAILED ? "failed" : "was abandoned",
                     dropout->verdict.reason);
    return ADANET_OK;
}

static adanet_status prepare_job(const struct search *search, struct iteration *iteration,
                                 struct candidate *candidate, struct job *job, adanet_error *err)
{
    *job = (struct job){search, &iteration->halt, .candidate = candidate};
    const struct ensemble *ensemble = &candidate->ensemble;
    TRY(mixed_fetch(search, ensemble, search->fitting, &iteration->arena, &job->fitting, err));
    return mixed_fetch(search, ensemble, search->judging, &iteration->arena, &job->judging, err);
}

/* Marks the members whose weights exceed `least`, or else the newest, and counts them. */
static int mark_strong(const struct ensemble *ensemble, double least, bool *kept)
{
    int count = 0;
    for (int i = 0; i < ensemble->count; i++) {
        bool is_last_chance = count == 0 && i == ensemble->count - 1;
        kept[i] = is_last_chance || mixture_norm(ensemble->mixture, i) > least;
        count += kept[i];
    }
    return count;
}

/* Drops the members whose weights are at most `least`, but keeps one; then solves afresh. */
static adanet_status drop_weak(struct search *search, struct iteration *iteration,
                               struct candidate *candidate, double least, bool *dropped,
                               adanet_error *err)
{
    const struct ensemble *ensemble = &candidate->ensemble;
    bool *kept = ARENA_NEW(&iteration->arena, bool, (size_t)ensemble->count);
    if (!kept)
        return fail_memory(err);
    *dropped = mark_strong(ensemble, least, kept) < ensemble->count;
    if (!*dropped)
        return ADANET_OK;

    struct job job;
    TRY(candidate_restart(search, candidate, kept, err));
    TRY(prepare_job(search, iteration, candidate, &job, err));
    return fit_and_score(&job, err);
}

static bool drops_zeros(const struct search *search, const struct candidate *candidate)
{
    return is_solved(candidate) && !search->replay && !search->config.force_grow;
}

adanet_status candidate_settle(struct search *search, struct iteration *iteration,
                               struct candidate *candidate, adanet_error *err)
{
    if (halt_is_due(&iteration->halt))
        return candidate_trim(search, iteration, candidate, err);
    bool dropped = drops_zeros(search, candidate);
    while (dropped)
        TRY(drop_weak(search, iteration, candidate, 0, &dropped, err));
    return ADANET_OK;
}

adanet_status candidate_trim(const struct search *search, struct iteration *iteration,
                             struct candidate *candidate, adanet_error *err)
{
    if (!drops_zeros(search, candidate) || !candidate_is_live(candidate))
        return ADANET_OK;
    bool *kept = ARENA_NEW(&iteration->arena, bool, (size_t)candidate->ensemble.count);
    if (!kept)
        return fail_memory(err);
    mark_strong(&candidate->ensemble, 0, kept);
    return candidate_select(candidate, kept, err);
}

/* Solved weights give up their weakest members until the model fits. */
static adanet_status fit_size_limit(struct search *search, struct iteration *iteration,
                                    struct candidate *candidate, adanet_error *err)
{
    const struct ensemble *ensemble = &candidate->ensemble;
    double room = budget_member_bytes(search), bytes = 0;
    for (bool dropped = true; dropped && isfinite(room);) {
        TRY(ensemble_file_bytes(search, ensemble, &bytes, err));
        dropped = false;
        if (bytes > room && is_solved(candidate) && !search->replay)
            TRY(drop_weak(search, iteration, candidate,
                          mixture_norm(ensemble->mixture, ensemble_weakest(ensemble)), &dropped,
                          err));
    }
    if (bytes > room)
        verdict_give(&candidate->verdict, OUTCOME_ABANDONED,
                     "its model would take up to %.0f bytes, more than max_model_bytes",
                     bytes + (double)search->base_bytes);
    return ADANET_OK;
}

adanet_status iteration_judge(struct search *search, struct iteration *iteration, adanet_error *err)
{
    size_t most = (size_t)MAX(iteration->trial_count, iteration->candidate_count), count = 0;
    struct job *jobs = ARENA_NEW(&iteration->arena, struct job, most);
    if (!jobs)
        return fail_memory(err);
    iteration->halt = halt_for(search->observer);
    iteration->halt.deadline = budget_solving_deadline(search);
    TRY(score_trials(search, iteration, jobs, err));

    /* Last first: the largest candidates come last, and should not be left to run alone. */
    for (int i = iteration->candidate_count - 1; i >= 0; i--) {
        struct candidate *candidate = &iteration->candidates[i];
        TRY(shed_dropouts(search, iteration, candidate, err));
        if (candidate_is_live(candidate))
            TRY(prepare_job(search, iteration, candidate, &jobs[count++], err));
    }
    TRY(run_jobs(search, iteration, jobs, count, err));
    for (size_t i = 0; i < count; i++) {
        if (candidate_is_live(jobs[i].candidate))
            TRY(fit_size_limit(search, iteration, jobs[i].candidate, err));
    }
    return ADANET_OK;
}
