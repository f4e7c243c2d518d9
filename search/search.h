/* A search under way: what lasts from one iteration to the next. */
#pragma once

#include <limits.h>

#include "search/config/config.h"
#include "search/plugins/host.h"
#include "search/scoring/cache.h"

/* The last iteration's winner. Its ensemble is empty until there is one. */
struct leader {
    char name[512];
    enum strategy strategy;
    int ensembler; /* position in the config */
    struct ensemble ensemble;
    double loss, penalty, metric;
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

/* Why a search ends; `reason` is NULL while it goes on. */
struct stop {
    const char *reason;
    char message[512];
};

struct timing {
    double started, deadline; /* on clock_seconds(); the deadline may be infinite */
    double training_started, last_checkpoint, last_progress;
    double closing_seconds;    /* what would be left to do if training stopped now */
    double concluding_seconds; /* the part of that after the last solve */
    double scoring_seconds;    /* of one model, on the rows that judge it */
    double judging_seconds;    /* what the last iteration took after its training */
    double earlier_flops;      /* done before this invocation */
    double first_fraction;     /* of the search, likewise; NaN until progress is first told */
    double test_reading_seconds;
    size_t test_rows;
};

struct search {
    struct config config;
    const adanet_observer *observer;
    const char *run;
    char model_path[PATH_MAX], checkpoint_path[PATH_MAX];

    struct placement *placement; /* owns the pool, and the context's device */
    struct pool *pool;
    struct generator *generator; /* NULL in a replay */
    cJSON *replay;               /* the states of the iterations to repeat, or NULL */
    cJSON *first_encoder;        /* see origin.h */
    struct store *store;
    cJSON *facts;      /* what the run records of this search */
    uint64_t identity; /* a hash of its data and settings */

    struct dataset *dataset;
    struct objective *objective;
    struct folds folds;
    struct samples samples;
    struct member_context context;
    struct cache *cache;
    const struct sample *fitting; /* for solved weights, thresholds and subnetworks' scores */
    const struct sample *judging; /* for candidates; `fitting` under a moving average */
    const struct metric *shown_metric;
    float *constant_logits;
    size_t base_bytes; /* of a model file without members */
    cJSON *table_view;

    struct leader leader;
    cJSON *reports;
    struct totals totals;
    struct stop stop;
    struct timing timing;
};

/* Makes ready all that training needs, short of touching the run's directory. search_close() is due
 * whatever the result. `cluster` may be NULL. */
adanet_status search_prepare(struct search *search, const adanet_search_options *options,
                             struct cluster *cluster, adanet_error *err);
void search_close(struct search *search);

/* Runs iterations until something stops them. */
adanet_status search_run(struct search *search, adanet_error *err);

void search_stop(struct search *search, const char *reason, const char *format, ...)
    PRINTF_LIKE(3, 4);

static inline bool search_has_leader(const struct search *search)
{
    return search->leader.ensemble.count > 0;
}

/* The rows that the result is reported on: those trained on only if there are no others. */
static inline const struct sample *search_reported_sample(const struct search *search)
{
    return search->judging == &search->samples.training ? search->fitting : search->judging;
}

/* Where the specs come from, as messages name it. */
static inline const char *search_proposer(const struct search *search)
{
    return search->generator ? generator_label(search->generator) : "the replayed run";
}

/* The key of one iteration's random numbers for one purpose. */
uint64_t search_key(const struct search *search, const char *purpose);
