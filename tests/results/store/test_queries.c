/* What the public functions and the documented queries say of a known run. */
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "tests/results/fixture.h"

#include "tests/support/check.h"

enum { ITERATIONS = 4, SUBNETWORKS = 4 };

static const char *run;
static adanet_results *results;

static int open_run(void **unused)
{
    (void)unused;
    run = scratch_path("run");
    return fixture_run(run, ITERATIONS, SUBNETWORKS) || adanet_results_open(run, &results, NULL);
}

static int close_run(void **unused)
{
    (void)unused;
    adanet_results_close(results);
    return 0;
}

static cJSON *take(char *json)
{
    cJSON *tree = cJSON_Parse(json);
    free(json);
    return tree;
}

static cJSON *leaderboard(const char *options)
{
    char *json = NULL;
    assert_ok(adanet_results_leaderboard(results, quoted("%s", options), &json, &test_error));
    return take(json);
}

static cJSON *candidate(const char *name)
{
    char *json = NULL;
    assert_ok(adanet_results_candidate(results, name, &json, &test_error));
    return take(json);
}

/* The values of one key down a list, as JSON. */
static void assert_column(const cJSON *list, const char *key, const char *expected)
{
    cJSON *column = cJSON_CreateArray();
    const cJSON *row;
    cJSON_ArrayForEach (row, list)
        json_add_copy(column, NULL, json_get(row, key));
    char *text = NULL;
    assert_ok(json_finish(column, &text, &test_error));
    assert_string_equal(text, quoted("%s", expected));
    free(text);
}

static void assert_listing(const char *options, const char *key, const char *expected)
{
    cJSON *list = leaderboard(options);
    assert_column(list, key, expected);
    cJSON_Delete(list);
}

static void the_leaderboard_lists_each_candidate_once_best_first(void **unused)
{
    (void)unused;
    cJSON *list = leaderboard("{}");
    assert_int_equal(cJSON_GetArraySize(list), ITERATIONS * SUBNETWORKS);
    assert_column(list, "iteration", "[3,3,3,1,1,1,0,0,0,2,2,2,0,1,2,3]");
    const cJSON *best = list->child;
    assert_string_equal(json_text(best, "name", ""), "t3_net1_grow_complexity_regularized");
    assert_near(json_number(best, "adanet_loss", 0), 0.2001, 1e-12);
    assert_near(json_number(best, "parameters", 0), 600, 0);
    assert_string_equal(json_text(best, "metric", ""), "accuracy");
    assert_true(json_is_true(best, "selected"));
    cJSON_Delete(list);

    assert_listing("{'iteration': 3}", "outcome", "['final','lost','lost','failed']");
    assert_listing("{'iteration': 1}", "outcome", "['won','lost','lost','failed']");
    assert_listing("{'iteration': 3, 'top': 2}", "architecture",
                   "['net1_grow: 2 + 2x32 relu','net0_grow: 2 + 2x32 relu']");
    assert_listing("{'iteration': 9}", "name", "[]");
}

static void the_leaderboard_sorts_by_columns_and_metrics(void **unused)
{
    (void)unused;
    assert_listing("{'iteration': 0, 'sort': 'parameters'}", "parameters", "[100,200,300,400]");
    assert_listing("{'iteration': 0, 'sort': 'metric'}", "parameters", "[300,200,100,400]");
    assert_listing("{'iteration': 0, 'sort': 'accuracy', 'reverse': true}", "parameters",
                   "[100,200,300,400]");
    assert_listing("{'iteration': 0, 'sort': 'auc'}", "parameters", "[300,200,100,400]");
    assert_listing("{'sort': 'selected', 'top': 4}", "selected", "[true,true,true,false]");
    assert_listing("{'subnetworks': true, 'top': 2}", "name", "['t3_net1','t3_net0']");
}

static void wrong_questions_are_refused(void **unused)
{
    (void)unused;
    static const struct {
        const char *options, *words;
    } cases[] = {
        {"{'sort': 'paramters'}", "did you mean 'parameters'"},
        {"{'sort': '1; DROP TABLE facts'}", "one of rank, name"},
        {"{'sort': 'rmse'}", "no such scores"},
        {"{'top': 0}", "top"},
        {"{'tops': 1}", "tops"},
    };
    char *json = NULL;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(
            adanet_results_leaderboard(results, quoted("%s", cases[i].options), &json, &test_error),
            ADANET_ERR_USAGE, cases[i].words);
    assert_refused(adanet_results_candidate(results, "t1_nett1", &json, &test_error),
                   ADANET_ERR_USAGE, "did you mean 't1_net1'");
    assert_refused(adanet_results_candidate(results, NULL, &json, &test_error), ADANET_ERR_USAGE,
                   "is NULL");
    adanet_results *other = NULL;
    assert_refused(adanet_results_open(scratch_path("."), &other, &test_error), ADANET_ERR_IO,
                   "holds no results.db");
}

static void a_candidate_tells_its_members_and_defences(void **unused)
{
    (void)unused;
    cJSON *ensemble = candidate("t1_net1_grow_complexity_regularized");
    assert_column(json_get(ensemble, "member_list"), "name", "['t0_net1','t1_net1']");
    assert_column(json_get(ensemble, "member_list"), "weight", "[0.5,0.5]");
    assert_column(json_get(ensemble, "defences"), "iteration", "[2,3]");
    assert_column(json_get(ensemble, "defences"), "selected", "[true,false]");
    cJSON_Delete(ensemble);

    cJSON *subnetwork = candidate("t1_net1");
    assert_string_equal(json_text(json_get(subnetwork, "spec"), "name", ""), "net1");
    assert_column(json_get(subnetwork, "ensembles"), "outcome", "['won','final']");
    cJSON_Delete(subnetwork);
}

static void the_description_holds_the_history(void **unused)
{
    (void)unused;
    char *json = NULL;
    assert_ok(adanet_results_describe(results, &json, &test_error));
    cJSON *description = take(json);
    assert_column(json_get(description, "history"), "defended", "[false,false,true,false]");
    assert_column(json_get(description, "history"), "members", "[1,2,2,3]");
    assert_string_equal(json_text(json_get(description, "config"), "preset", ""), "fast");
    cJSON_Delete(description);
}

static void exports_never_replace_the_runs_files(void **unused)
{
    (void)unused;
    const char *alias = scratch_path("alias.html");
    assert_int_equal(symlink(quoted("%s/results.db", run), alias), 0);
    const char *const paths[] = {alias, quoted("%s/../run/results.db", run),
                                 quoted("%s/results.db-wal", run),
                                 quoted("%s/model.safetensors", run)};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_refused(adanet_results_report(results, paths[i], &test_error), ADANET_ERR_USAGE,
                       "the run's own files");
        assert_refused(adanet_results_tensorboard(results, paths[i], &test_error), ADANET_ERR_USAGE,
                       "the run's own files");
    }
    assert_ok(adanet_results_tensorboard(results, run, &test_error));
    assert_true(path_exists(quoted("%s/subnetwork/t0_net0/eval", run)));
    assert_listing("{'top': 1}", "outcome", "['final']");
}

static void no_text_can_end_the_reports_data(void **unused)
{
    (void)unused;
    struct buffer page = {0};
    const char *path = quoted("%s/report.html", run);
    assert_ok(adanet_results_report(results, path, &test_error));
    assert_ok(file_read(path, &page, &test_error));
    const char *data = strchr(strstr(page.data, "application/json"), '>') + 1;
    cJSON *read = cJSON_ParseWithLength(data, strcspn(data, "<"));
    const cJSON *note = cJSON_GetArrayItem(json_get(read, "summaries"), 1);
    assert_string_equal(json_text(note, "text", ""), "</script><!--<script>");
    cJSON_Delete(read);
    buffer_free(&page);
}

static void every_documented_query_gives_rows(void **unused)
{
    (void)unused;
    struct buffer page = {0};
    sqlite3 *db = NULL;
    assert_ok(file_read(SOURCE_DIR "/docs/results.md", &page, &test_error));
    assert_int_equal(sqlite3_open(quoted("%s/results.db", run), &db), SQLITE_OK);
    int count = 0;
    for (const char *at = page.data; (at = strstr(at, "```sql\n")); count++) {
        sqlite3_stmt *query = NULL;
        assert_int_equal(sqlite3_prepare_v2(db, strchr(at, '\n'), -1, &query, &at), SQLITE_OK);
        assert_int_equal(sqlite3_step(query), SQLITE_ROW);
        assert_int_not_equal(sqlite3_column_type(query, 0), SQLITE_NULL);
        sqlite3_finalize(query);
    }
    assert_true(count > 0);
    sqlite3_close(db);
    buffer_free(&page);
}

static cJSON *ranking_of(adanet_results *const *runs, const char *options)
{
    char *json = NULL;
    assert_ok(adanet_results_rank(runs, 2, quoted("%s", options), &json, &test_error));
    cJSON *ranking = cJSON_Parse(json);
    adanet_free(json);
    return ranking;
}

static void test_runs_are_ranked_together(void **unused)
{
    (void)unused;
    adanet_results *runs[2] = {NULL, results};
    assert_ok(fixture_run(scratch_path("short"), 1, SUBNETWORKS));
    assert_ok(adanet_results_open(scratch_path("short"), &runs[0], &test_error));

    static const char *const orders[] = {"{}", "{'sort': 'loss'}",
                                         "{'sort': 'loss', 'reverse': true}"};
    for (int i = 0; i < 3; i++) {
        cJSON *ranking = ranking_of(runs, orders[i]);
        const cJSON *rows = json_get(ranking, "rows");
        assert_int_equal(cJSON_GetArraySize(rows), (1 + ITERATIONS) * SUBNETWORKS);
        for (const cJSON *row = rows->child; json_is_given(row->next, "loss"); row = row->next) {
            double rise = json_number(row->next, "loss", 0) - json_number(row, "loss", 0);
            assert_true(i == 2 ? rise <= 0 : rise >= 0);
        }
        cJSON_Delete(ranking);
    }

    cJSON *ranking = ranking_of(runs, "{'top': 1}");
    assert_int_equal(json_number(json_get(ranking, "rows")->child, "run", -1), 1);
    assert_int_equal(json_number(ranking, "left_out", 0), (1 + ITERATIONS) * SUBNETWORKS - 1);
    assert_int_equal(json_number(json_get(ranking, "runs")->child->next, "group", -1), 0);
    cJSON_Delete(ranking);
    adanet_results_close(runs[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_runs_are_ranked_together),
        cmocka_unit_test(the_leaderboard_lists_each_candidate_once_best_first),
        cmocka_unit_test(the_leaderboard_sorts_by_columns_and_metrics),
        cmocka_unit_test(wrong_questions_are_refused),
        cmocka_unit_test(a_candidate_tells_its_members_and_defences),
        cmocka_unit_test(the_description_holds_the_history),
        cmocka_unit_test(exports_never_replace_the_runs_files),
        cmocka_unit_test(no_text_can_end_the_reports_data),
        cmocka_unit_test(every_documented_query_gives_rows),
    };
    return cmocka_run_group_tests(tests, open_run, close_run);
}
