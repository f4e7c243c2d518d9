/* One iteration: the subnetworks on trial, and the candidate ensembles that they form. */
#pragma once

#include "ensemble/untrained.h"
#include "search/plugins/proposals.h"
#include "search/progress.h"
#include "search/scoring/score.h"

enum outcome { OUTCOME_TRAINED, OUTCOME_ABANDONED, OUTCOME_FAILED };
extern const char *const outcome_names[];

/* Whether a subnetwork or candidate is still in the running, and in the end why it won or lost. */
struct verdict {
    enum outcome outcome;
    char reason[512];
};

void verdict_give(struct verdict *verdict, enum outcome outcome, const char *format, ...)
    PRINTF_LIKE(3, 4);

struct trial {
    struct member *member;
    struct text_list prune; /* members that its candidates leave out */
    struct task *tasks;     /* one per fold, or none if it never starts */
    int task_count;
    int guide_count;  /* the first folds, if they tell the others where to stop */
    int first_guide;  /* the first of those that is heeded */
    double overshoot; /* how many times as far as those the others go */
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
    const char *label; /* its name for short, less the iteration; NULL for the incumbent */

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
    const struct problem *problem;
    const struct progress *progress; /* of the iterations before it, until it is recorded */
    int number;
    struct arena arena;
    double started, trained; /* on clock_seconds() */
    struct allowance allowance;
    struct proposals proposals;
    struct trial *trials;
    struct candidate *candidates; /* in AdaNet's order */
    int trial_count, candidate_count;
    struct candidate *winner;
    int64_t lockstep_step;

    /* If this is cancelled, or time ran out with nothing to judge, the step gives ADANET_CANCELLED
     * and the loop saves the tasks. The halt has a deadline from judging on. */
    struct halt halt;
    bool is_out_of_time;
};

/* The one that follows `progress`. */
struct iteration iteration_new(const struct problem *problem, const struct progress *progress);
void iteration_release_tasks(struct iteration *iteration);
void iteration_free(struct iteration *iteration);

/* The key of its random numbers for one purpose. */
uint64_t iteration_key(const struct iteration *iteration, const char *purpose);

/* An untrained member. Release *out, which starts as NULL, whatever the result. */
adanet_status iteration_build_member(const struct iteration *iteration, const cJSON *spec,
                                     struct member **out, adanet_error *err);

/* The trial of this member, or NULL for a member of an earlier iteration. */
struct trial *iteration_trial(const struct iteration *iteration, const struct member *member);
int count_trials(const struct iteration *iteration, bool (*test)(const struct trial *));

static inline bool trial_is_live(const struct trial *trial)
{
    return trial->verdict.outcome == OUTCOME_TRAINED;
}

static inline bool candidate_is_live(const struct candidate *candidate)
{
    return candidate->verdict.outcome == OUTCOME_TRAINED;
}

static inline bool candidate_holds(const struct candidate *candidate, const struct trial *trial)
{
    return member_position(candidate->ensemble.members, candidate->ensemble.count, trial->member) >=
           0;
}

/* Whether it is live, and has folds that have yet to be told where to stop. */
bool trial_awaits_guides(const struct trial *trial);

/* Whether it is live, and all its folds have done their training. */
bool trial_is_finished(const struct trial *trial);

/* What the tasks have done so far. */
struct work {
    double flops, effort, seconds;
    int64_t steps; /* of a trial's longest fold; for an iteration, the mean over its trials */
};
struct work trial_work(const struct trial *trial);
struct work iteration_work(const struct iteration *iteration);
