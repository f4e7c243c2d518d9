/* One iteration: the subnetworks on trial, and the candidate ensembles that they form. Each step
 * declared here has a file of its own; search.c calls them in order. */
#pragma once

#include "ensemble/untrained.h"
#include "search/scoring/score.h"

enum outcome { OUTCOME_TRAINED, OUTCOME_ABANDONED, OUTCOME_FAILED };

/* Whether a subnetwork or candidate is still in the running, and in the end why it won or lost. */
struct verdict {
    enum outcome outcome;
    char reason[512];
};

void verdict_give(struct verdict *verdict, enum outcome outcome, const char *format, ...)
    PRINTF_LIKE(3, 4);

struct trial {
    struct member *member;
    const cJSON *prune;
    struct task *tasks; /* per fold; NULL if it never starts */
    struct verdict verdict;
    struct score score;
};

struct candidate {
    const char *name;
    enum strategy strategy;
    const struct ensembler *ensembler;
    bool is_incumbent;
    struct ensemble ensemble;
    struct verdict verdict;
    struct score score;

    /* Only in lockstep. A point of the curve is CURVE_NORMS numbers, then each term's norm. */
    struct mixture_trainer *trainer;
    double *curve;
    int curve_points, curve_terms;
};

enum { CURVE_STEP, CURVE_LOSS, CURVE_PENALTY, CURVE_AVERAGE, CURVE_NORMS };

/* The work that a generator is told it has. Infinity is no limit. */
struct allowance {
    double flops, flops_left;
};

struct iteration {
    struct arena arena;
    double started, trained;
    struct allowance allowance;
    struct proposals proposals;
    struct trial *trials;
    struct candidate *candidates; /* in AdaNet's order */
    int trial_count, candidate_count;
    struct candidate *winner;
    int64_t lockstep_step;
    int64_t unsaved_steps; /* since the last checkpoint */
    bool has_stopgap;
    struct halt halt; /* it has a deadline from judging on */
};

void iteration_release_tasks(const struct search *search, struct iteration *iteration);
void iteration_free(struct search *search, struct iteration *iteration);

static inline bool trial_is_live(const struct trial *trial)
{
    return trial->verdict.outcome == OUTCOME_TRAINED;
}

static inline bool candidate_is_live(const struct candidate *candidate)
{
    return candidate->verdict.outcome == OUTCOME_TRAINED;
}

/* The trial of this member, or NULL for a member of an earlier iteration. */
struct trial *iteration_trial(const struct iteration *iteration, const struct member *member);
int iteration_live_trials(const struct iteration *iteration);

/* The work that its tasks have done so far. */
double trial_flops(const struct search *search, const struct trial *trial);
double trial_seconds(const struct search *search, const struct trial *trial);
double iteration_flops(const struct search *search, const struct iteration *iteration);
double iteration_effort(const struct search *search, const struct iteration *iteration);

/* The steps of its longest fold; and their mean over the trials, which the global step gains. */
int64_t trial_steps(const struct search *search, const struct trial *trial);
int64_t iteration_steps(const struct search *search, const struct iteration *iteration);

/* ---- propose.c ---- */

/* Asks the generator, or the replayed run, and turns each proposal into a trial. */
adanet_status iteration_propose(struct search *search, struct iteration *iteration,
                                adanet_error *err);

/* An untrained member of this iteration. Release *out, which starts as NULL,
 * whatever the result. */
adanet_status member_build(const struct search *search, const cJSON *json, struct member **out,
                           adanet_error *err);

/* At least what a member adds to the model file. */
size_t member_file_bytes(const struct search *search, const struct member *member);

/* Likewise for an ensemble's members and all that they read. */
adanet_status ensemble_file_bytes(const struct search *search, const struct ensemble *ensemble,
                                  double *bytes, adanet_error *err);

/* ---- admit.c ---- */

/* Gives tasks to the trials that fit the memory and the budgets. Stops the search if the budgets
 * leave room for none. */
adanet_status iteration_admit(struct search *search, struct iteration *iteration,
                              adanet_error *err);

/* The last part of that, which a worker repeats. */
adanet_status iteration_make_tasks(struct search *search, struct iteration *iteration,
                                   adanet_error *err);

/* Fails a trial that could not fit in memory, alone or beside the live ones before it. */
void trial_check_memory(const struct search *search, const struct iteration *iteration,
                        struct trial *trial);

/* In lockstep every member, and with NULL the mixtures, take the same batches. */
uint64_t trial_shuffle_key(const struct search *search, const struct member *member, int fold);

/* ---- strategies.c ---- */

adanet_status iteration_form_candidates(struct search *search, struct iteration *iteration,
                                        adanet_error *err);

/* The position of the oldest of the members whose weights are least. */
int ensemble_weakest(const struct ensemble *ensemble);

/* Each leaves a candidate with the members for which `kept` is true: the first with their weights
 * as they are, the second with their first weights. */
adanet_status candidate_select(struct candidate *candidate, const bool *kept, adanet_error *err);
adanet_status candidate_restart(const struct search *search, struct candidate *candidate,
                                const bool *kept, adanet_error *err);

/* ---- train.c ---- */

/* Whether it is live, and all its folds have done their training. */
bool trial_is_finished(const struct search *search, const struct trial *trial);

/* Trains until every trial has ended, or time is up, or the observer cancels. If time is up before
 * any has finished, it saves a checkpoint and leaves no trial live. */
adanet_status iteration_train(struct search *search, struct iteration *iteration,
                              adanet_error *err);

/* Saves the work, so that running again goes on from here, and leaves some model behind. It may be
 * called until the tasks are released. */
adanet_status iteration_suspend(struct search *search, struct iteration *iteration,
                                adanet_error *err);

/* ---- judge.c ---- */

/* Freezes the trials, fits the candidates' weights, and scores them all. When time is up, the
 * solver keeps the weights that it has reached. */
adanet_status iteration_judge(struct search *search, struct iteration *iteration,
                              adanet_error *err);

/* Solves the winner's weights once more without the members that got none. */
adanet_status candidate_settle(struct search *search, struct iteration *iteration,
                               struct candidate *candidate, adanet_error *err);

/* Leaves a loser too with just the members that it would ship. Its weights and score stand. */
adanet_status candidate_trim(const struct search *search, struct iteration *iteration,
                             struct candidate *candidate, adanet_error *err);

/* ---- choose.c ---- */

/* What the evaluator makes of a score: lower is better. */
double score_cost(const struct search *search, const struct score *score);

/* Picks the winner, and tells each candidate and trial why. */
adanet_status iteration_choose(struct search *search, struct iteration *iteration,
                               adanet_error *err);

/* ---- record.c ---- */

/* Makes the winner the leader, and commits the iteration in one transaction. */
adanet_status iteration_record(struct search *search, struct iteration *iteration,
                               adanet_error *err);
