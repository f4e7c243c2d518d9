/* What a search has achieved: all that one iteration leaves for the next. */
#pragma once

#include "search/problem.h"

/* The last iteration's winner. Its ensemble is empty until there is one. */
struct leader {
    char name[512];
    enum strategy strategy;
    const struct ensembler *ensembler;
    struct ensemble ensemble;
    double loss, penalty, metric; /* NaN until it has been judged */
    /* Has parts only in a last resort: the held-out rows of the folds that finished training. */
    struct sample held_out;
};

/* Counts over all finished iterations, those of earlier invocations too. */
struct totals {
    int iterations;
    int stale;    /* iterations in a row without a real gain */
    int failures; /* iterations in a row in which every subnetwork failed */
    int64_t global_step;
    double train_flops;
    double effort; /* see plan_effort() */
};

struct progress {
    struct leader leader;
    struct totals totals;
    cJSON *reports; /* one on each subnetwork that was tried, for the generator */
    bool generator_finished;
    char finish_reason[512];
};

static inline bool progress_has_leader(const struct progress *progress)
{
    return progress->leader.ensemble.count > 0;
}

/* As much of one of the problem's samples as the leader may be scored on. */
static inline const struct sample *leader_sample(const struct problem *problem,
                                                 const struct leader *leader,
                                                 const struct sample *sample)
{
    bool is_partial = sample == &problem->samples.held_out && leader->held_out.part_count > 0;
    return is_partial ? &leader->held_out : sample;
}
