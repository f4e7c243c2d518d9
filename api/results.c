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
    TRY(check_call(__func__, run, out, err));
    OWNED(free) adanet_results *results = NEW(adanet_results, 1);
    if (!results)
        return fail_memory(err);
    TRY(results_open(results, run, err));
    *out = TAKE(results);
    return ADANET_OK;
}

void adanet_results_close(adanet_results *results)
{
    if (results && results->is_temporary)
        directory_remove_temporary(results->run);
    free(results);
}

adanet_status adanet_results_describe(adanet_results *results, char **json, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, results, json, err));
    OWNED(results_end) adanet_results *reader = results;
    cJSON *description = NULL;
    TRY(results_begin(reader, err));
    TRY(query_description(reader, &description, err));
    return json_finish(description, json, err);
}

adanet_status adanet_results_leaderboard(adanet_results *results, const char *options, char **json,
                                         adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, results, json, err));
    OWNED(results_end) adanet_results *reader = results;
    SCOPED(arena_free) struct arena arena = {0};
    struct leaderboard_options listing;
    OWNED(cJSON_Delete) cJSON *rows = cJSON_CreateArray();
    TRY(results_begin(reader, err));
    TRY(leaderboard_options_read(options, &arena, &listing, err));
    TRY(query_listing(&reader->db, &listing, rows, err));
    return json_print(rows, json, err);
}

adanet_status adanet_results_rank(adanet_results *const *runs, size_t count, const char *options,
                                  char **json, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, runs, json, err));
    for (size_t i = 0; i < count; i++) {
        if (!runs[i])
            return fail_null(err, __func__);
    }
    SCOPED(arena_free) struct arena arena = {0};
    struct leaderboard_options listing;
    cJSON *ranking = NULL;
    TRY(leaderboard_options_read(options, &arena, &listing, err));
    TRY(rank_runs(runs, count, &listing, &ranking, err));
    return json_finish(ranking, json, err);
}

adanet_status adanet_results_candidate(adanet_results *results, const char *name, char **json,
                                       adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, results && name, json, err));
    OWNED(results_end) adanet_results *reader = results;
    OWNED(cJSON_Delete) cJSON *candidate = cJSON_CreateObject();
    TRY(results_begin(reader, err));
    TRY(query_candidate(&reader->db, name, candidate, err));
    return json_print(candidate, json, err);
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
    SCOPED(buffer_free) struct buffer page = {0};
    adanet_status status = results_begin(results, err);
    if (status == ADANET_OK)
        status = report_render(results, &page, err);
    results_end(results);
    return status == ADANET_OK ? file_write(path, &page, err) : status;
}

adanet_status adanet_results_tensorboard(adanet_results *results, const char *directory,
                                         adanet_error *err)
{
    USE_C_LOCALE;
    if (!results || !directory)
        return fail_null(err, __func__);
    TRY(guard_output(&(struct inputs){.database = results->path}, directory, FILE_NAMED, err));
    OWNED(results_end) adanet_results *reader = results;
    TRY(results_begin(reader, err));
    return tensorboard_export(reader, directory, err);
}
