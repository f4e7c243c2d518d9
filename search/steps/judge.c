/* The cache serves one thread, so each pass fetches what it needs before it runs in parallel. */
#include "search/steps/judge.h"

#include <stdlib.h>

#include "ensemble/mixture/solver/solve.h"
#include "ensemble/mixture/trainer.h"
#include "search/budget/size.h"
#include "search/scoring/combine.h"
#include "search/scoring/shrink.h"
#include "search/steps/candidates.h"

/* A member below this weight is kept only if it takes more than this share off the loss. */
#define WEAK_WEIGHT 0.1
#define NEGLIGIBLE_GAIN 1e-4

/* One trial or one candidate. */
struct job {
    struct iteration *iteration;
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
    const struct problem *problem = job->iteration->problem;
    struct candidate *candidate = job->candidate;
    struct mixture *mixture = candidate->ensemble.mixture;
    struct score *score = &candidate->score;
    struct mixture_batch batch = {job->fitting.inputs, job->fitting.sample->labels};
    if (is_solved(candidate))
        TRY(ensembler_solve(candidate->ensembler, mixture, &batch, &job->iteration->halt, err));
    /* Without a ridge the exact optimum is wanted, and without a bias there is no constant. */
    if (is_solved(candidate) && candidate->ensembler->ridge > 0 && candidate->ensembler->use_bias)
        TRY(shrink_mixture(problem, job->iteration->number, mixture, job->fitting, err));
    if (is_solved(candidate) && problem->config.forecasts && !candidate->ensembler->use_bias &&
        mixture->type == MIXTURE_SCALAR)
        TRY(combine_forecasts(problem, mixture, job->fitting, err));

    cJSON_Delete(score->metrics);
    *score = NO_SCORE;
    TRY(score_mixture(problem, mixture, job->fitting, job->judging, score, err));
    bool finite = isfinite(score->loss);
    score->penalty = ensembler_penalty(candidate->ensembler, mixture);
    if (problem->config.evaluator.data == JUDGED_ON_MOVING_AVERAGE && candidate->trainer) {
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
    const struct problem *problem = job->iteration->problem;
    job->status = halt_check(&job->iteration->halt, &job->error);
    if (job->status == ADANET_OK)
        job->status = job->candidate ? fit_and_score(job, &job->error)
                                     : score_logits(problem, problem->fitting, job->logits, NULL,
                                                    &job->trial->score, &job->error);
}

static adanet_status run_jobs(struct iteration *iteration, struct job *jobs, size_t count,
                              adanet_error *err)
{
    pool_run_heeding(iteration->problem->pool, &iteration->halt, count, run_job, jobs);
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].status != ADANET_OK)
            return fail(err, jobs[i].status, "%s", jobs[i].error.message);
    }
    return ADANET_OK;
}

static adanet_status score_trials(struct iteration *iteration, struct job *jobs, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    size_t count = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        if (!trial_is_live(trial))
            continue;
        struct job *job = &jobs[count++];
        *job = (struct job){iteration, .trial = trial};
        TRY(halt_check(&iteration->halt, err));
        for (int fold = 0; fold < trial->task_count; fold++)
            TRY(member_freeze(&problem->context, trial->member, fold, trial->tasks[fold].parameters,
                              err));
        TRY(cache_sample(problem->cache, trial->member, problem->fitting, MIXTURE_SCALAR,
                         &job->logits, err));
    }
    TRY(run_jobs(iteration, jobs, count, err));
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(jobs[i].trial->score.loss))
            verdict_give(&jobs[i].trial->verdict, OUTCOME_FAILED, "its loss is not finite");
    }
    return ADANET_OK;
}

/* A candidate shares the fate of a new member that dropped out, unless it has others and its
 * weights have learned nothing from that one. */
static adanet_status shed_dropouts(struct iteration *iteration, struct candidate *candidate,
                                   adanet_error *err)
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
    if (dropout && has_live_trial && !candidate->trainer && !iteration->problem->replay) {
        TRY(candidate_select(candidate, kept, err));
        return candidate_start_weights(iteration, candidate, err);
    }
    if (dropout)
        verdict_give(&candidate->verdict, dropout->verdict.outcome, "%s %s: %.350s",
                     member_name(dropout->member),
                     dropout->verdict.outcome == OUTCOME_FAILED ? "failed" : "was abandoned",
                     dropout->verdict.reason);
    return ADANET_OK;
}

static adanet_status prepare_job(struct iteration *iteration, struct candidate *candidate,
                                 struct job *job, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    *job = (struct job){iteration, .candidate = candidate};
    const struct ensemble *ensemble = &candidate->ensemble;
    TRY(mixed_fetch(problem, ensemble, problem->fitting, &iteration->arena, &job->fitting, err));
    return mixed_fetch(problem, ensemble, problem->judging, &iteration->arena, &job->judging, err);
}

/* Keeps the members whose weights exceed `least`, or else the newest. */
static adanet_status keep_strong(struct candidate *candidate, double least, adanet_error *err)
{
    const struct ensemble *ensemble = &candidate->ensemble;
    OWNED(free) bool *kept = NEW(bool, (size_t)ensemble->count);
    if (!kept)
        return fail_memory(err);
    bool has_any = false;
    for (int i = 0; i < ensemble->count; i++) {
        bool is_last_chance = !has_any && i == ensemble->count - 1;
        kept[i] = is_last_chance || mixture_norm(ensemble->mixture, i) > least;
        has_any |= kept[i];
    }
    return candidate_select(candidate, kept, err);
}

/* Drops the members whose weights are at most `least`, but keeps one; then solves afresh. */
static adanet_status drop_weak(struct iteration *iteration, struct candidate *candidate,
                               double least, bool *dropped, adanet_error *err)
{
    int count = candidate->ensemble.count;
    TRY(keep_strong(candidate, least, err));
    *dropped = candidate->ensemble.count < count;
    if (!*dropped)
        return ADANET_OK;

    struct job job;
    if (!halt_is_due(&iteration->halt)) /* or there would be no time to get as far again */
        TRY(candidate_start_weights(iteration, candidate, err));
    TRY(prepare_job(iteration, candidate, &job, err));
    return fit_and_score(&job, err);
}

static bool drops_zeros(const struct problem *problem, const struct candidate *candidate)
{
    return is_solved(candidate) && !problem->replay && !problem->config.force_grow;
}

static bool is_about_as_low(double cost, double than)
{
    return cost <= than + NEGLIGIBLE_GAIN * fabs(than);
}

/* Every member costs time in predicting, however small its weight. Without a ridge the exact
 * optimum is wanted, and one backtest is too little to tell what a member is worth. */
static adanet_status shed_weakest(struct iteration *iteration, struct candidate *candidate,
                                  bool *shed, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    const struct ensemble *ensemble = &candidate->ensemble;
    double weight = mixture_norm(ensemble->mixture, ensemble_weakest(ensemble));
    if (weight >= WEAK_WEIGHT || !(candidate->ensembler->ridge > 0) || problem->config.forecasts ||
        halt_is_due(&iteration->halt))
        return ADANET_OK;

    struct candidate spare = *candidate;
    spare.score = NO_SCORE;
    TRY(ensemble_select(ensemble, NULL, &spare.ensemble, err));
    adanet_status status = drop_weak(iteration, &spare, weight, shed, err);
    const struct score *with = &candidate->score, *without = &spare.score;
    *shed = status == ADANET_OK && *shed &&
            is_about_as_low(without->loss + without->penalty, with->loss + with->penalty) &&
            is_about_as_low(score_cost(problem, without), score_cost(problem, with));
    if (*shed) {
        struct candidate lighter = spare;
        spare = *candidate;
        *candidate = lighter;
    }
    ensemble_free(&spare.ensemble);
    cJSON_Delete(spare.score.metrics);
    return status;
}

adanet_status candidate_settle(struct iteration *iteration, struct candidate *candidate,
                               adanet_error *err)
{
    if (halt_is_due(&iteration->halt))
        return candidate_trim(iteration, candidate, err);
    bool dropped = drops_zeros(iteration->problem, candidate);
    while (dropped) {
        TRY(drop_weak(iteration, candidate, 0, &dropped, err));
        if (!dropped)
            TRY(shed_weakest(iteration, candidate, &dropped, err));
    }
    return ADANET_OK;
}

adanet_status candidate_trim(struct iteration *iteration, struct candidate *candidate,
                             adanet_error *err)
{
    if (!drops_zeros(iteration->problem, candidate) || !candidate_is_live(candidate))
        return ADANET_OK;
    return keep_strong(candidate, 0, err);
}

/* Solved weights give up their weakest members until the model fits. */
static adanet_status fit_size_limit(struct iteration *iteration, struct candidate *candidate,
                                    adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    const struct ensemble *ensemble = &candidate->ensemble;
    double wanted, bytes = 0;
    TRY(size_wanted(problem, ensemble, &iteration->progress->leader.ensemble, &wanted, err));
    for (bool dropped = true; dropped && isfinite(wanted);) {
        TRY(size_of_ensemble(problem, ensemble, &bytes, err));
        dropped = false;
        if (bytes > wanted && is_solved(candidate) && !problem->replay)
            TRY(drop_weak(iteration, candidate,
                          mixture_norm(ensemble->mixture, ensemble_weakest(ensemble)), &dropped,
                          err));
    }
    if (bytes > size_room(problem))
        verdict_give(&candidate->verdict, OUTCOME_ABANDONED,
                     "its model would take up to %.0f bytes, more than max_model_bytes",
                     bytes + (double)problem->base_bytes);
    return ADANET_OK;
}

adanet_status iteration_judge(struct iteration *iteration, double deadline, adanet_error *err)
{
    size_t most = (size_t)MAX(iteration->trial_count, iteration->candidate_count), count = 0;
    struct job *jobs = ARENA_NEW(&iteration->arena, struct job, most);
    if (!jobs)
        return fail_memory(err);
    iteration->halt.deadline = deadline;
    TRY(score_trials(iteration, jobs, err));

    /* Last first: the largest candidates come last, and should not be left to run alone. */
    for (int i = iteration->candidate_count - 1; i >= 0; i--) {
        struct candidate *candidate = &iteration->candidates[i];
        TRY(shed_dropouts(iteration, candidate, err));
        if (candidate_is_live(candidate))
            TRY(prepare_job(iteration, candidate, &jobs[count++], err));
    }
    TRY(run_jobs(iteration, jobs, count, err));
    for (size_t i = 0; i < count; i++) {
        if (candidate_is_live(jobs[i].candidate))
            TRY(fit_size_limit(iteration, jobs[i].candidate, err));
    }
    return ADANET_OK;
}
