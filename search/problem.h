/* What a search is asked to solve. Nothing here changes once it has been prepared. */
#pragma once

#include "search/config/config.h"
#include "search/plugins/generator.h"
#include "search/scoring/cache.h"

struct problem {
    struct config config;
    const adanet_observer *observer;
    struct generator *generator; /* NULL in a replay */
    cJSON *replay;               /* the states of the iterations to repeat, or NULL */
    cJSON *first_encoder;        /* see config/origin.h */

    struct backbone *backbone; /* may be NULL; free it before the device closes */
    struct dataset *dataset;
    struct objective *objective;
    struct folds folds;
    struct samples samples;
    const struct sample *fitting; /* for solved weights, thresholds and subnetworks' scores */
    const struct sample *judging; /* for candidates; `fitting` under a moving average */
    const struct metric *shown_metric;
    float *constant_logits;
    char *background;                      /* that models keep, to be explained against */
    double constant_loss, constant_metric; /* on `judging` */
    double scoring_seconds; /* what those took; with many classes, more than predicting does */
    struct member_context context;
    size_t base_bytes; /* of a model file without members */
    cJSON *table_view; /* what a generator is told of the rows */

    /* Borrowed, to compute with. They change no result. */
    struct pool *pool;
    struct cache *cache;
};

/* A problem starts zeroed, and is filled in two steps, with the pool and the context's device set
 * between them. `test` may be NULL. problem_free() is due whatever the result. */
adanet_status problem_read_settings(struct problem *problem, const adanet_search_options *options,
                                    adanet_error *err);
adanet_status problem_read_rows(struct problem *problem, const adanet_search_options *options,
                                const adanet_table *test, adanet_error *err);
void problem_free(struct problem *problem);

/* The rows that the result is reported on: those trained on only if there are no others. */
static inline const struct sample *problem_reported_sample(const struct problem *problem)
{
    return problem->judging == &problem->samples.training ? problem->fitting : problem->judging;
}

/* Where the specs come from, as messages name it. */
static inline const char *problem_proposer(const struct problem *problem)
{
    return problem->generator ? problem->generator->label : "the replayed run";
}
