/* Who wins an iteration, and why the others do not. */
#include "search/iteration.h"

/* The iterations without a real gain that a search may take before luck is held against it. */
enum { TRUSTED_STALE_ITERATIONS = 4 };

static double judged_value(const struct search *search, const struct score *score)
{
    return search->config.judging_metric ? score->metric : score->loss + score->penalty;
}

double score_cost(const struct search *search, const struct score *score)
{
    double value = judged_value(search, score);
    if (isnan(value))
        return INFINITY;
    return search->config.evaluator.objective == DIRECTION_MAXIMIZE ? -value : value;
}

static bool must_grow(const struct search *search)
{
    return search->config.force_grow || search->replay;
}

/* Weights solved to zero for all its new members make it the incumbent under another name. */
static bool adds_nothing(const struct search *search, const struct iteration *iteration,
                         const struct candidate *candidate)
{
    const struct ensemble *ensemble = &candidate->ensemble;
    if (candidate->is_incumbent || !search_has_leader(search) || must_grow(search) ||
        !candidate_is_live(&iteration->candidates[0]))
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
static bool gains_by_luck(const struct search *search, const struct iteration *iteration,
                          const struct candidate *candidate)
{
    const struct candidate *incumbent = &iteration->candidates[0];
    if (search->totals.stale < TRUSTED_STALE_ITERATIONS || candidate->is_incumbent ||
        must_grow(search) || !(candidate->ensembler->ridge > 0) || !candidate_is_live(incumbent))
        return false;
    double before = score_cost(search, &incumbent->score);
    double gain = before - score_cost(search, &candidate->score);
    double chance = 2 * log(search->totals.stale) / search->folds.independent_rows;
    return gain > 0 && gain < chance * fabs(before);
}

/* Ties go to the earliest, so the incumbent survives one. */
static struct candidate *find_best(const struct search *search, const struct iteration *iteration)
{
    struct candidate *best = NULL;
    for (int i = 0; i < iteration->candidate_count; i++) {
        struct candidate *candidate = &iteration->candidates[i];
        if (!candidate_is_live(candidate) || adds_nothing(search, iteration, candidate) ||
            gains_by_luck(search, iteration, candidate))
            continue;
        if (!best || (best->is_incumbent && must_grow(search)) ||
            score_cost(search, &candidate->score) < score_cost(search, &best->score))
            best = candidate;
    }
    return best;
}

/* Settling moves a score by the solver's tolerance, which may put another candidate ahead. */
static adanet_status find_winner(struct search *search, struct iteration *iteration,
                                 adanet_error *err)
{
    struct candidate *best = find_best(search, iteration);
    while (best && best != iteration->winner) {
        iteration->winner = best;
        TRY(candidate_settle(search, iteration, best, err));
        best = find_best(search, iteration);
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

static void explain_candidate(const struct search *search, const struct iteration *iteration,
                              struct candidate *candidate)
{
    const struct candidate *winner = iteration->winner;
    const char *measure = search->config.evaluator.metric_name;
    bool maximized = search->config.evaluator.objective == DIRECTION_MAXIMIZE;
    double own = judged_value(search, &candidate->score),
           best = judged_value(search, &winner->score);
    struct verdict *verdict = &candidate->verdict;

    if (candidate == winner && search->replay)
        verdict_give(verdict, OUTCOME_TRAINED, "won in the replayed run");
    else if (candidate == winner)
        verdict_give(verdict, OUTCOME_TRAINED, "won with the %s %s, %.6g",
                     maximized ? "highest" : "lowest", measure, own);
    else if (candidate->is_incumbent && must_grow(search))
        verdict_give(verdict, OUTCOME_TRAINED, "left out by %s",
                     search->replay ? "the replay" : "force_grow");
    else if (adds_nothing(search, iteration, candidate))
        verdict_give(verdict, OUTCOME_TRAINED, "lost: nothing new in it earned a weight");
    else if (winner->is_incumbent && gains_by_luck(search, iteration, candidate))
        verdict_give(verdict, OUTCOME_TRAINED,
                     "lost: after so many tries, a gain of %.2g on %s is no more than luck",
                     fabs(own - best), winner->name);
    else if (!(score_cost(search, &candidate->score) > score_cost(search, &winner->score)))
        verdict_give(verdict, OUTCOME_TRAINED, "lost a tie on %s to %s", measure, winner->name);
    else
        verdict_give(verdict, OUTCOME_TRAINED, "lost: its %s of %.6g is %.2g %s that of %s",
                     measure, own, fabs(own - best), maximized ? "below" : "above", winner->name);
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

static adanet_status fail_without_winner(const struct search *search,
                                         const struct iteration *iteration, adanet_error *err)
{
    const char *name = member_name(iteration->trials[0].member);
    const struct verdict *verdict = &iteration->trials[0].verdict;
    if (iteration->candidate_count > 0 && iteration_live_trials(iteration) > 0) {
        name = iteration->candidates[iteration->candidate_count - 1].name;
        verdict = &iteration->candidates[iteration->candidate_count - 1].verdict;
    }
    return fail(err, ADANET_ERR_SEARCH, "no candidate from %s is usable; %s: %s",
                search_proposer(search), name, verdict->reason);
}

adanet_status iteration_choose(struct search *search, struct iteration *iteration,
                               adanet_error *err)
{
    TRY(find_winner(search, iteration, err));
    if (!iteration->winner ||
        (search->replay && iteration->winner->is_incumbent && iteration->trial_count > 0))
        return fail_without_winner(search, iteration, err);

    for (int i = 0; i < iteration->candidate_count; i++) {
        struct candidate *candidate = &iteration->candidates[i];
        if (!candidate_is_live(candidate))
            continue;
        if (adds_nothing(search, iteration, candidate))
            level_with_incumbent(iteration, candidate);
        explain_candidate(search, iteration, candidate);
    }
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        if (trial_is_live(trial))
            explain_trial(iteration, trial);
        else if (trial->verdict.outcome == OUTCOME_FAILED)
            observer_tell(search->observer, ADANET_WARNING, "%s, candidate '%s' failed: %s",
                          search_proposer(search), member_name(trial->member),
                          trial->verdict.reason);
    }
    return ADANET_OK;
}
