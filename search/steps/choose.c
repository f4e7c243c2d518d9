#include "search/steps/choose.h"

#include "search/steps/judge.h"

/* The iterations without a real gain that a search may take before luck is held against it. */
enum { TRUSTED_STALE_ITERATIONS = 4 };

static bool must_grow(const struct problem *problem)
{
    return problem->config.force_grow || problem->replay;
}

/* Weights solved to zero for all its new members make it the incumbent under another name. */
static bool adds_nothing(const struct iteration *iteration, const struct candidate *candidate)
{
    const struct ensemble *ensemble = &candidate->ensemble;
    if (candidate->is_incumbent || !progress_has_leader(iteration->progress) ||
        must_grow(iteration->problem) || !candidate_is_live(&iteration->candidates[0]))
        return false;
    for (int i = 0; i < ensemble->count; i++) {
        if (iteration_trial(iteration, ensemble->members[i]) &&
            mixture_norm(ensemble->mixture, i) > 0)
            return false;
    }
    return true;
}

/* A search that has stalled would go on to collect lucky gains, each flattering its score. The best
 * of n tries gains about log n times what one does by chance. */
static bool gains_by_luck(const struct iteration *iteration, const struct candidate *candidate)
{
    const struct problem *problem = iteration->problem;
    const struct candidate *incumbent = &iteration->candidates[0];
    if (iteration->progress->totals.stale < TRUSTED_STALE_ITERATIONS || candidate->is_incumbent ||
        must_grow(problem) || !(candidate->ensembler->ridge > 0) || !candidate_is_live(incumbent))
        return false;
    double before = score_cost(problem, &incumbent->score);
    double gain = before - score_cost(problem, &candidate->score);
    double chance = 2 * log(iteration->progress->totals.stale) / problem->folds.independent_rows;
    return gain > 0 && gain < chance * fabs(before);
}

/* Ties go to the earliest, so the incumbent survives one. */
static struct candidate *find_best(const struct iteration *iteration)
{
    const struct problem *problem = iteration->problem;
    struct candidate *best = NULL;
    for (int i = 0; i < iteration->candidate_count; i++) {
        struct candidate *candidate = &iteration->candidates[i];
        if (!candidate_is_live(candidate) || adds_nothing(iteration, candidate) ||
            gains_by_luck(iteration, candidate))
            continue;
        if (!best || (best->is_incumbent && must_grow(problem)) ||
            score_cost(problem, &candidate->score) < score_cost(problem, &best->score))
            best = candidate;
    }
    return best;
}

/* Settling moves a score by the solver's tolerance, which may put another candidate ahead. */
static adanet_status find_winner(struct iteration *iteration, adanet_error *err)
{
    struct candidate *best = find_best(iteration);
    while (best && best != iteration->winner) {
        iteration->winner = best;
        TRY(candidate_settle(iteration, best, err));
        best = find_best(iteration);
    }
    iteration->winner = best;
    return ADANET_OK;
}

/* The incumbent solved once more must not outrank itself by a rounding error. */
static void level_with_incumbent(const struct iteration *iteration, struct candidate *candidate)
{
    const struct candidate *incumbent = &iteration->candidates[0];
    int weighted = 0;
    for (int i = 0; i < candidate->ensemble.count; i++)
        weighted += mixture_norm(candidate->ensemble.mixture, i) > 0;
    if (candidate->ensembler != incumbent->ensembler || weighted != incumbent->ensemble.count)
        return;
    candidate->score.loss = incumbent->score.loss;
    candidate->score.penalty = incumbent->score.penalty;
    candidate->score.metric = incumbent->score.metric;
}

static void explain_candidate(const struct iteration *iteration, struct candidate *candidate)
{
    const struct problem *problem = iteration->problem;
    const struct candidate *winner = iteration->winner;
    const char *measure = problem->config.evaluator.metric_name;
    bool maximized = problem->config.evaluator.objective == DIRECTION_MAXIMIZE;
    double own = score_value(problem, &candidate->score),
           best = score_value(problem, &winner->score);
    struct verdict *verdict = &candidate->verdict;

    if (candidate == winner && problem->replay)
        verdict_give(verdict, OUTCOME_TRAINED, "won in the replayed run");
    else if (candidate == winner)
        verdict_give(verdict, OUTCOME_TRAINED, "won with the %s %s, %.6g",
                     maximized ? "highest" : "lowest", measure, own);
    else if (candidate->is_incumbent && must_grow(problem))
        verdict_give(verdict, OUTCOME_TRAINED, "left out by %s",
                     problem->replay ? "the replay" : "force_grow");
    else if (adds_nothing(iteration, candidate))
        verdict_give(verdict, OUTCOME_TRAINED, "nothing new in it earned a weight");
    else if (winner->is_incumbent && gains_by_luck(iteration, candidate))
        verdict_give(verdict, OUTCOME_TRAINED,
                     "after so many tries, a gain of %.2g on %s is no more than luck",
                     fabs(own - best), winner->name);
    else if (!(score_cost(problem, &candidate->score) > score_cost(problem, &winner->score)))
        verdict_give(verdict, OUTCOME_TRAINED, "lost a tie on %s to %s", measure, winner->name);
    else
        verdict_give(verdict, OUTCOME_TRAINED, "its %s of %.6g is %.2g %s that of %s", measure, own,
                     fabs(own - best), maximized ? "below" : "above", winner->name);
}

static void explain_trial(const struct iteration *iteration, struct trial *trial)
{
    const struct candidate *winner = iteration->winner;
    int position = member_position(winner->ensemble.members, winner->ensemble.count, trial->member);
    if (position >= 0)
        verdict_give(&trial->verdict, OUTCOME_TRAINED, "joined the ensemble with weight %.3g",
                     mixture_mean_weight(winner->ensemble.mixture, position));
    else if (winner->strategy == STRATEGY_ALL && !winner->is_incumbent)
        verdict_give(&trial->verdict, OUTCOME_TRAINED, "earned no weight beside the others");
    else
        verdict_give(&trial->verdict, OUTCOME_TRAINED, "no candidate with it beat %s",
                     winner->name);
}

static adanet_status fail_without_winner(const struct iteration *iteration, adanet_error *err)
{
    const char *name = member_name(iteration->trials[0].member);
    const struct verdict *verdict = &iteration->trials[0].verdict;
    if (iteration->candidate_count > 0 && count_trials(iteration, trial_is_live) > 0) {
        name = iteration->candidates[iteration->candidate_count - 1].name;
        verdict = &iteration->candidates[iteration->candidate_count - 1].verdict;
    }
    return fail(err, ADANET_ERR_SEARCH, "no candidate from %s is usable; %s: %s",
                problem_proposer(iteration->problem), name, verdict->reason);
}

adanet_status iteration_choose(struct iteration *iteration, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    TRY(find_winner(iteration, err));
    if (iteration->halt.cancelled)
        return fail_interrupted(err);
    if (!iteration->winner ||
        (problem->replay && iteration->winner->is_incumbent && iteration->trial_count > 0))
        return fail_without_winner(iteration, err);

    for (int i = 0; i < iteration->candidate_count; i++) {
        struct candidate *candidate = &iteration->candidates[i];
        if (!candidate_is_live(candidate))
            continue;
        if (adds_nothing(iteration, candidate))
            level_with_incumbent(iteration, candidate);
        explain_candidate(iteration, candidate);
    }
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        if (trial_is_live(trial))
            explain_trial(iteration, trial);
        else if (trial->verdict.outcome == OUTCOME_FAILED)
            observer_tell(problem->observer, ADANET_WARNING, "%s, candidate '%s' failed: %s",
                          problem_proposer(problem), member_name(trial->member),
                          trial->verdict.reason);
    }
    return ADANET_OK;
}
