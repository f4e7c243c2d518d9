/* The public face of results/. Each call reads the run afresh,
 * so a handle follows a live search. */
#include <stdlib.h>

#include "adanet/base/files.h"
#include "adanet/base/storage/output.h"
#include "adanet/base/system/locale.h"
#include "api/arguments.h"
#include "results/guard.h"
#include "results/ranking.h"
#include "results/report/report.h"
#include "results/store/queries.h"
#include "results/tensorboard/tensorboard.h"

adanet_status adanet_results_open(const char *run, adanet_results **out, adanet_error *err)
{
    USE_C_LOCALE;
    if (out)
        *out = NULL;
    if (!run || !out)
        return fail_null(err, __func__);
    adanet_results *results = NEW(adanet_results, 1);
    if (!results)
        return fail_memory(err);
    adanet_status status = results_open(results, run, err);
    if (status == ADANET_OK)
        *out = results;
    else
        free(results);
    return status;
}

void adanet_results_close(adanet_results *results)
{
    if (results && results->is_temporary)
        directory_remove_temporary(results->run);
    free(results);
}

/* A question to an open reader; `argument` is the public function's own. */
typedef adanet_status question(adanet_results *results, const char *argument, cJSON **out,
                               adanet_error *err);

static adanet_status answer(const char *function, adanet_results *results, question *ask,
                            const char *argument, char **json, adanet_error *err)
{
    USE_C_LOCALE;
    if (json)
        *json = NULL;
    if (!results || !json)
        return fail_null(err, function);
    cJSON *tree = NULL;
    adanet_status status = results_begin(results, err);
    if (status == ADANET_OK)
        status = ask(results, argument, &tree, err);
    results_end(results);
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
    struct arena arena = {0};
    struct leaderboard_options listing;
    adanet_status status = leaderboard_options_read(options, &arena, &listing, err);
    if (status == ADANET_OK)
        status = query_listing(&results->db, &listing, out, err);
    arena_free(&arena);
    return status;
}

static adanet_status ask_candidate(adanet_results *results, const char *name, cJSON **out,
                                   adanet_error *err)
{
    return name ? query_candidate(&results->db, name, out, err)
                : fail_null(err, "adanet_results_candidate");
}

adanet_status adanet_results_describe(adanet_results *results, char **json, adanet_error *err)
{
    return answer(__func__, results, ask_description, NULL, json, err);
}

adanet_status adanet_results_leaderboard(adanet_results *results, const char *options, char **json,
                                         adanet_error *err)
{
    return answer(__func__, results, ask_leaderboard, options, json, err);
}

adanet_status adanet_results_rank(adanet_results *const *runs, size_t count, const char *options,
                                  char **json, adanet_error *err)
{
    USE_C_LOCALE;
    if (json)
        *json = NULL;
    if (!runs || !json)
        return fail_null(err, __func__);
    for (size_t i = 0; i < count; i++) {
        if (!runs[i])
            return fail_null(err, __func__);
    }
    struct arena arena = {0};
    struct leaderboard_options listing;
    cJSON *ranking = NULL;
    adanet_status status = leaderboard_options_read(options, &arena, &listing, err);
    if (status == ADANET_OK)
        status = rank_runs(runs, count, &listing, &ranking, err);
    arena_free(&arena);
    return status == ADANET_OK ? json_finish(ranking, json, err) : status;
}

adanet_status adanet_results_candidate(adanet_results *results, const char *name, char **json,
                                       adanet_error *err)
{
    return answer(__func__, results, ask_candidate, name, json, err);
}

adanet_status adanet_results_report(adanet_results *results, const char *path, adanet_error *err)
{
    USE_C_LOCALE;
    if (!results)
        return fail_null(err, __func__);
    char usual[PATH_MAX];
    TRY(path_join(usual, results->opened_by_file ? "" : results->run, "report.html", err));
    enum file_kind kind = path ? FILE_NAMED : FILE_REPORT;
    path = path ? path : usual;
    TRY(guard_output(&(struct inputs){.database = results->path}, path, kind, err));
    struct buffer page = {0};
    adanet_status status = results_begin(results, err);
    if (status == ADANET_OK)
        status = report_render(results, &page, err);
    results_end(results);
    if (status == ADANET_OK)
        status = file_write(path, &page, err);
    buffer_free(&page);
    return status;
}

adanet_status adanet_results_tensorboard(adanet_results *results, const char *directory,
                                         adanet_error *err)
{
    USE_C_LOCALE;
    if (!results || !directory)
        return fail_null(err, __func__);
    TRY(guard_output(&(struct inputs){.database = results->path}, directory, FILE_NAMED, err));
    adanet_status status = results_begin(results, err);
    if (status == ADANET_OK)
        status = tensorboard_export(results, directory, err);
    results_end(results);
    return status;
}
