#include "search/prepare.h"

#include "ensemble/backbone/backbone.h"
#include "search/budget/reserve.h"
#include "search/placement/ranks/handshake.h"

static int job_is_over(void *cluster)
{
    return cluster_check(cluster, NULL) != ADANET_OK;
}

adanet_status search_prepare(struct search *search, const adanet_search_options *options,
                             struct cluster *cluster, adanet_error *err)
{
    struct problem *problem = &search->problem;
    bool is_worker = cluster_rank(cluster) > 0;
    *search = (struct search){
        .problem.observer = is_worker ? &search->cancel_observer : options->observer,
        .progress.leader = {.loss = NAN, .penalty = NAN, .metric = NAN},
        .progress.reports = cJSON_CreateArray(),
        .budget = budget_new(problem, &search->progress),
        .cancel_observer = {sizeof(adanet_observer), cluster, .should_stop = job_is_over},
    };
    if (!search->progress.reports)
        return fail_memory(err);

    struct rank_terms terms = {.neighbours = 1};
    if (!is_worker)
        TRY(problem_read_settings(problem, options, err));
    if (cluster)
        TRY(handshake_meet(cluster, &problem->config, &problem->first_encoder, &terms, err));
    TRY(placement_open(problem, cluster, &terms, &search->placement, err));
    problem->pool = search->placement->pool;
    problem->context.device = search->placement->devices[0];

    const adanet_table *test = is_worker ? NULL : options->test;
    TRY(problem_read_rows(problem, options, test, err));
    TRY(reserve_try_test_table(&search->budget, test, err));
    TRY(placement_hold_rows(search->placement, err));
    if (cluster)
        TRY(handshake_compare(search->placement, err));
    return cache_new(&problem->context, &problem->dataset->rows, problem->pool,
                     problem->config.run.cache_bytes, &problem->cache, err);
}

void search_close(struct search *search)
{
    run_close(&search->run);
    cJSON_Delete(search->progress.reports);
    ensemble_free(&search->progress.leader.ensemble);
    cache_free(search->problem.cache);
    backbone_free(search->problem.backbone);
    placement_close(search->placement);
    problem_free(&search->problem);
}
