#include "adanet/base/system/locale.h"
#include "api/arguments.h"
#include "search/conclude.h"
#include "search/prepare.h"
#include "search/run/enter.h"
#include "search/worker.h"

static adanet_status search_to_the_end(struct search *search, const adanet_search_options *options,
                                       struct cluster *cluster, char **summary, adanet_error *err)
{
    TRY(search_prepare(search, options, cluster, err));
    if (cluster_rank(cluster) > 0)
        return worker_serve(&search->problem, search->placement, err);
    TRY(run_enter(&search->run, &search->problem, options, &search->progress, err));
    TRY(search_run(search, err));
    return search_conclude(search, options->test, summary, err);
}

/* A worker's error is for rank 0 to give, so it needs a message even if the caller does not. */
static adanet_status search_on_every_rank(const adanet_search_options *options, char **summary,
                                          adanet_error *err)
{
    adanet_error error = {{0}};
    struct cluster *cluster;
    adanet_status status = cluster_join(&cluster, &error);
    if (status == ADANET_OK) {
        struct search search;
        status = search_to_the_end(&search, options, cluster, summary, &error);
        search_close(&search);
    }
    status = cluster_leave(cluster, status, &error);
    return status == ADANET_OK ? ADANET_OK : fail(err, status, "%s", error.message);
}

/* A program built for a later release has a longer struct. */
static adanet_status check_options(const adanet_search_options *given, adanet_error *err)
{
    if (given->size < sizeof *given || !given->run || !*given->run || !given->data)
        return fail(err, ADANET_ERR_USAGE,
                    "adanet_search: the options need their size, run and data");
    for (size_t i = sizeof *given; i < given->size; i++)
        if (((const char *)given)[i] != 0)
            return fail(err, ADANET_ERR_USAGE,
                        "adanet_search: the options set a field that adanet " ADANET_VERSION
                        " does not have; upgrade the library");
    return ADANET_OK;
}

adanet_status adanet_search(const adanet_search_options *options, char **summary, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, options, summary, err));
    TRY(check_options(options, err));
    return search_on_every_rank(options, summary, err);
}
