/* The public face of results/. Each call reads the run afresh, so a handle follows a live search.
 */
#include <stdlib.h>

#include "results/queries.h"

static adanet_status fail_missing(const char *what, adanet_error *err)
{
    return fail(err, ADANET_ERR_USAGE, "no %s was given", what);
}

adanet_status adanet_results_open(const char *run, adanet_results **out, adanet_error *err)
{
    if (!out)
        return fail_missing("place for the results", err);
    *out = NULL;
    if (!run)
        return fail_missing("run", err);
    adanet_results *results = NEW(adanet_results, 1);
    if (!results)
        return fail_memory(err);
    adanet_status status = reader_open(results, run, err);
    if (status == ADANET_OK)
        *out = results;
    else
        free(results);
    return status;
}

void adanet_results_close(adanet_results *results)
{
    free(results);
}

/* A question to an open reader; `argument` is the public function's own. */
typedef adanet_status question(adanet_results *results, const char *argument, cJSON **out,
                               adanet_error *err);

static adanet_status answer(adanet_results *results, question *ask, const char *argument,
                            char **json, adanet_error *err)
{
    if (!json)
        return fail_missing("place for the result", err);
    *json = NULL;
    if (!results)
        return fail_missing("run", err);
    cJSON *tree = NULL;
    adanet_status status = reader_begin(results, err);
    if (status == ADANET_OK)
        status = ask(results, argument, &tree, err);
    reader_end(results);
    return status == ADANET_OK ? json_finish(tree, json, err) : status;
}

static adanet_status ask_description(adanet_results *results, const char *unused, cJSON **out,
                                     adanet_error *err)
{
    (void)unused;
    return query_description(results, out, err);
}

static adanet_status ask_leaderboard(adanet_results *results, const char *options, cJSON **out,
                                     adanet_error *err)
{
    cJSON *parsed = NULL;
    TRY(json_parse_options(options, "leaderboard options", &parsed, err));
    adanet_status status = query_leaderboard(&results->db, parsed, out, err);
    cJSON_Delete(parsed);
    return status;
}

static adanet_status ask_candidate(adanet_results *results, const char *name, cJSON **out,
                                   adanet_error *err)
{
    return name ? query_candidate(&results->db, name, out, err) : fail_missing("candidate", err);
}

adanet_status adanet_results_describe(adanet_results *results, char **json, adanet_error *err)
{
    return answer(results, ask_description, NULL, json, err);
}

adanet_status adanet_results_leaderboard(adanet_results *results, const char *options, char **json,
                                         adanet_error *err)
{
    return answer(results, ask_leaderboard, options, json, err);
}

adanet_status adanet_results_candidate(adanet_results *results, const char *name, char **json,
                                       adanet_error *err)
{
    return answer(results, ask_candidate, name, json, err);
}
