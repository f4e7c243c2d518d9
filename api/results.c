/* The public face of results/. Each call reads the run afresh,
 * so a handle follows a live search. */
#include <stdlib.h>

#include "adanet/base/fields.h"
#include "adanet/base/files.h"
#include "adanet/base/json/parse.h"
#include "adanet/base/storage/output.h"
#include "adanet/base/system/locale.h"
#include "api/arguments.h"
#include "ensemble/explain/importance.h"
#include "results/comparison.h"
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

static bool are_given(adanet_results *const *runs, size_t count)
{
    for (size_t i = 0; runs && i < count; i++)
        if (!runs[i])
            return false;
    return runs != NULL;
}

adanet_status adanet_results_rank(adanet_results *const *runs, size_t count, const char *options,
                                  char **json, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, are_given(runs, count), json, err));
    SCOPED(arena_free) struct arena arena = {0};
    struct leaderboard_options listing;
    cJSON *ranking = NULL;
    TRY(leaderboard_options_read(options, &arena, &listing, err));
    TRY(rank_runs(runs, count, &listing, &ranking, err));
    return json_finish(ranking, json, err);
}

adanet_status adanet_results_compare(adanet_results *const *runs, size_t count, const char *options,
                                     char **json, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, count > 0 && are_given(runs, count), json, err));
    static const struct field fields[] = {{.key = "metric", .type = FIELD_TEXT}, {0}};
    SCOPED(arena_free) struct arena arena = {0};
    OWNED(cJSON_Delete) cJSON *settings = NULL;
    const char *metric = NULL;
    cJSON *rows = NULL;
    TRY(json_parse_options(options, "options", &settings, err));
    TRY(fields_read(fields, settings, "", &arena, &metric, err));
    TRY(compare_runs(runs, count, metric, &rows, err));
    return json_finish(rows, json, err);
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

adanet_status adanet_results_report_runs(adanet_results *const *runs, size_t count,
                                         const char *path, adanet_error *err)
{
    USE_C_LOCALE;
    if (count == 0 || !are_given(runs, count))
        return fail_null(err, __func__);
    char usual[PATH_MAX];
    bool has_home = count == 1 && !runs[0]->opened_by_file;
    TRY(path_join(usual, has_home ? runs[0]->run : "", "report.html", err));
    enum file_kind kind = path ? FILE_NAMED : FILE_REPORT;
    path = path ? path : usual;
    for (size_t i = 0; i < count; i++)
        TRY(guard_output(&(struct inputs){.database = runs[i]->path}, path, kind, err));
    SCOPED(buffer_free) struct buffer page = {0};
    TRY(report_render(runs, count, &page, err));
    return file_write(path, &page, err);
}

adanet_status adanet_results_importance(adanet_results *results, const char *options, char **json,
                                        adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, results, json, err));
    OWNED(results_end) adanet_results *reader = results;
    OWNED(cJSON_Delete) cJSON *settings = NULL, *run = NULL, *ranking = cJSON_CreateObject();
    TRY(json_parse_options(options, "options", &settings, err));
    TRY(results_begin(reader, err));
    TRY(query_description(reader, &run, err));
    TRY(importance_recall(json_get(run, "diagnostics"), settings, ranking, err));
    return json_print(ranking, json, err);
}

adanet_status adanet_results_report(adanet_results *results, const char *path, adanet_error *err)
{
    return results ? adanet_results_report_runs(&results, 1, path, err) : fail_null(err, __func__);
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
