#include <stdlib.h>
#include <string.h>

#include "adanet/base/files.h"
#include "adanet/base/json/parse.h"
#include "adanet/base/system/locale.h"
#include "adanet/data/table.h"
#include "api/arguments.h"
#include "results/store/reader.h"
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
    TRY(search_conclude(search, options, summary, err));
    /* While the run is locked, so that it is this search's model. */
    return options->model ? adanet_model_load(options->run, options->model, err) : ADANET_OK;
}

/* Ranks join before rank 0 reads the config, and it is then that a faulty one is told. */
static adanet_status join_ranks(const adanet_search_options *options, struct cluster **out,
                                adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *config = NULL;
    (void)json_parse_options(options->config, "the config", &config, NULL);
    double timeout = json_number(config, "rank_timeout", DEFAULT_RANK_TIMEOUT);
    return cluster_join(options->observer, timeout, out, err);
}

/* A worker's error is for rank 0 to give, so it needs a message even if the caller does not. */
static adanet_status search_on_every_rank(const adanet_search_options *options, char **summary,
                                          adanet_error *err)
{
    adanet_error error = {{0}};
    struct cluster *cluster = NULL;
    adanet_status status = options->without_mpi ? ADANET_OK : join_ranks(options, &cluster, &error);
    if (status == ADANET_OK) {
        struct search search;
        status = search_to_the_end(&search, options, cluster, summary, &error);
        search_close(&search);
    }
    status = cluster_leave(cluster, status, &error);
    return status == ADANET_OK ? ADANET_OK : fail(err, status, "%s", error.message);
}

static adanet_status search_in_run(adanet_search_options options, char **summary, adanet_error *err)
{
    char temporary[PATH_MAX] = "";
    if (!options.run) {
        TRY(directory_make_temporary(temporary, err));
        options.run = temporary;
    }
    adanet_status status = search_on_every_rank(&options, summary, err);
    bool opens_results = status == ADANET_OK && *summary && options.results;
    if (opens_results)
        status = adanet_results_open(options.run, options.results, err);
    if (opens_results && status == ADANET_OK)
        (*options.results)->is_temporary = *temporary;
    else
        directory_remove_temporary(temporary);
    return status;
}

static void clear_outputs(const adanet_search_options *options)
{
    if (options->model)
        *options->model = NULL;
    if (options->results)
        *options->results = NULL;
    if (options->out_of_fold)
        *options->out_of_fold = NULL;
}

/* A program built for an earlier release has a shorter struct, and for a later one a longer. */
static adanet_status read_options(const adanet_search_options *given, adanet_search_options *out,
                                  adanet_error *err)
{
    *out = (adanet_search_options){0};
    if (given->size >= offsetof(adanet_search_options, model))
        memcpy(out, given, MIN(given->size, sizeof *out));
    clear_outputs(out);
    if (!out->data || (out->run ? !*out->run : !out->model && !out->results))
        return fail(err, ADANET_ERR_USAGE,
                    "adanet_search: the options need their size, run and data");
    for (size_t i = sizeof *given; i < given->size; i++)
        if (((const char *)given)[i] != 0)
            return fail(err, ADANET_ERR_USAGE,
                        "adanet_search: the options set a field that adanet " ADANET_VERSION
                        " does not have; upgrade the library");
    if (out->out_of_fold && out->data->kind != TABLE_COLUMNS)
        return fail(err, ADANET_ERR_USAGE,
                    "adanet_search: out_of_fold needs a table from adanet_table_new()");
    return ADANET_OK;
}

adanet_status adanet_search(const adanet_search_options *options, char **summary, adanet_error *err)
{
    USE_C_LOCALE;
    adanet_search_options own;
    TRY(check_call(__func__, options, summary, err));
    TRY(read_options(options, &own, err));
    adanet_status status = search_in_run(own, summary, err);
    if (status == ADANET_OK)
        return ADANET_OK;
    adanet_model_free(own.model ? *own.model : NULL);
    free(own.out_of_fold ? *own.out_of_fold : NULL);
    free(*summary);
    *summary = NULL;
    clear_outputs(&own);
    return status;
}
