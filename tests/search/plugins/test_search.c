/* Whole searches with plugins, through the public interface. */
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"
#include "adanet/base/storage/output.h"
#include "tests/support/check.h"

static adanet_table *iris;
static char warning[1024]; /* the last search's last */
static cJSON *summary;

static int set_up(void **state)
{
    (void)state;
    const char *path = SOURCE_DIR "/examples/data/iris.csv";
    return adanet_table_from_files(&path, 1, &iris, &test_error);
}

static int tear_down(void **state)
{
    (void)state;
    adanet_table_free(iris);
    cJSON_Delete(summary);
    return 0;
}

static void keep_warning(void *context, adanet_level level, const char *text)
{
    (void)context;
    if (level == ADANET_WARNING)
        (void)snprintf(warning, sizeof warning, "%s", text);
}

/* `generator` is the keys of that object; `more` is further keys of the config. */
static const char *config(const char *generator, const char *more)
{
    return quoted(
        "{'data': {'target': 'species'}, 'folds': 2, 'threads': 1, 'steps': 3,"
        " 'optimizer': {'learning_rate': 0.1}, 'force_grow': true, 'generator': {%s}, %s}",
        generator, more);
}

static const char *plugin(const char *name)
{
    return quoted("'name': '%s/%s.so'", PLUGIN_DIR, name);
}

static adanet_status search_with(adanet_search_options options)
{
    const adanet_observer observer = {.size = sizeof observer, .on_message = keep_warning};
    options.size = sizeof options;
    options.data = iris;
    options.observer = &observer;
    warning[0] = '\0';
    char *text;
    TRY(adanet_search(&options, &text, &test_error));
    cJSON_Delete(summary);
    summary = cJSON_Parse(text);
    adanet_free(text);
    return ADANET_OK;
}

static adanet_status search(const char *run, const char *settings)
{
    return search_with((adanet_search_options){.run = scratch_path("%s", run), .config = settings});
}

static int count_rows(const char *run, const char *view_and_condition)
{
    sqlite3 *database;
    sqlite3_stmt *statement;
    char query[256];
    (void)snprintf(query, sizeof query, "SELECT count(*) FROM %s", view_and_condition);
    assert_int_equal(sqlite3_open(scratch_path("%s/results.db", run), &database), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(database, query, -1, &statement, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    int count = sqlite3_column_int(statement, 0);
    sqlite3_finalize(statement);
    sqlite3_close(database);
    return count;
}

static void assert_same_model(const char *run, const char *other)
{
    struct buffer a = {0}, b = {0};
    assert_ok(file_read(scratch_path("%s/model.safetensors", run), &a, &test_error));
    assert_ok(file_read(scratch_path("%s/model.safetensors", other), &b, &test_error));
    assert_int_equal(a.size, b.size);
    assert_int_equal(memcmp(a.data, b.data, a.size), 0);
    buffer_free(&a);
    buffer_free(&b);
}

static double accuracy(const char *run)
{
    adanet_model *model;
    char *text;
    assert_ok(adanet_model_load(scratch_path("%s", run), &model, &test_error));
    assert_ok(adanet_model_evaluate(model, iris, NULL, NULL, &text, &test_error));
    cJSON *scores = cJSON_Parse(text);
    double value = json_number(scores, "accuracy", 0);
    cJSON_Delete(scores);
    adanet_free(text);
    adanet_model_free(model);
    return value;
}

static void test_minimal_finishes_by_itself(void **state)
{
    (void)state;
    assert_ok(search("minimal", config(quoted("%s, 'max_depth': 2, 'width': 4", plugin("minimal")),
                                       "'max_iterations': 9")));
    assert_near(json_number(summary, "iterations", 0), 2, 0);
    assert_near(json_number(summary, "subnetworks", 0), 4, 0);
    assert_contains(json_text(summary, "stop_message", ""), "every depth up to 2 has been tried");
    assert_true(accuracy("minimal") > 0.8);
}

static void test_evolution_breeds_prunes_and_records(void **state)
{
    (void)state;
    const char *generator = quoted("%s, 'population': 2, 'prune_from': 2", plugin("evolution"));
    const char *keys = "'strategies': 'grow', 'seed': 5"; /* a seed that draws small networks */
    const char *whole = config(generator, quoted("%s, 'max_iterations': 4", keys));
    assert_ok(search("evolution", whole));
    assert_near(json_number(summary, "subnetworks", 0), 8, 0);
    assert_in_range(json_number(summary, "members", 0), 1, 2);
    assert_int_equal(count_rows("evolution", "summaries WHERE tag = 'best_loss'"), 3);
    assert_int_equal(count_rows("evolution", "summaries WHERE tag IN ('champion', 'visits')"), 6);
    assert_true(accuracy("evolution") > 0.8);

    /* Its reports and random numbers are the same after a pause. */
    assert_ok(search("paused", config(generator, quoted("%s, 'max_iterations': 2", keys))));
    assert_ok(search("paused", whole));
    assert_same_model("paused", "evolution");
}

static void test_links_to_members_train(void **state)
{
    (void)state;
    assert_ok(search("residual",
                     config(quoted("%s, 'width': 4", plugin("residual")), "'max_iterations': 3")));
    assert_int_equal(count_rows("residual",
                                "leaderboard WHERE name LIKE 't_\\_resnet__\\_linked\\_grow%' "
                                "ESCAPE '\\' AND status != 'failed' AND iteration = 1"),
                     1);
    assert_true(accuracy("residual") > 0.8);

    assert_ok(search("linked", config("'name': 'linked', 'layer_size': 4", "'max_iterations': 3")));
    assert_near(json_number(summary, "subnetworks", 0), 6, 0);
    assert_int_equal(count_rows("linked", "leaderboard WHERE status = 'failed'"), 0);
    assert_true(accuracy("linked") > 0.8);
}

static void test_a_builtin_has_no_privilege(void **state)
{
    (void)state;
    const char *budget = "'max_iterations': 50, 'max_flops': 7e5";
    assert_ok(search("builtin", config("'name': 'simple_dnn', 'layer_size': 8", budget)));
    double iterations = json_number(summary, "iterations", 0);
    assert_in_range(iterations, 2, 49);
    assert_ok(
        search("loaded", config(quoted("%s, 'layer_size': 8", plugin("simple_dnn")), budget)));
    assert_near(json_number(summary, "iterations", 0), iterations, 0);
    assert_same_model("builtin", "loaded");
}

static void test_faults_name_plugin_candidate_and_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"fail", "no ideas"},
        {"twice", "two candidates"},
        {"[{'name': 'a', 'type': 'gain', 'inputs': ['b']}, {'name': 'b', 'type': 'gain'}]",
         "cycle"},
        {"[{'name': 'a', 'type': 'dense', 'units': 3}, {'name': 'b', 'type': 'dense', 'units': 5},"
         " {'type': 'add', 'inputs': ['a', 'b']}]",
         "wid"},
        {"[{'type': 'link', 'member': 't0_other'}]", "t0_other"},
        {"[{'type': 'link', 'member': 't0_net', 'layer': 'absent'}]", "absent"},
        {"[{'type': 'dense', 'unit': 3}]", "units"},
    };
    const char *settings = config(plugin("faulty"), "'max_iterations': 2");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *fault = quoted("%s", cases[i][0]);
        setenv("FAULT", fault, true);
        assert_refused(search("faults", settings), ADANET_ERR_PLUGIN, cases[i][1]);
        assert_contains(test_error.message, "plugin " PLUGIN_DIR "/faulty.so");
        assert_contains(test_error.message, "'net'");
        assert_int_equal(count_rows("faults", "leaderboard WHERE selected"), 1);
    }

    /* Another candidate may fit, so this fault only warns; a dry run refuses it. */
    char *json;
    setenv("FAULT", quoted("[{'type': 'dense', 'units': 1e6}, {'type': 'dense', 'units': 1e6}]"),
           true);
    assert_ok(search("faults", settings));
    assert_contains(warning, "faulty.so, candidate 't1_net' failed: it does not fit in memory");
    assert_refused(
        adanet_generator_check(PLUGIN_DIR "/faulty.so", NULL, NULL, NULL, &json, &test_error),
        ADANET_ERR_PLUGIN, "faulty.so, candidate 'net': it does not fit in memory");
}

static void test_a_dry_run_makes_up_whole_reports(void **state)
{
    (void)state;
    char *text;
    const adanet_observer observer = {.size = sizeof observer, .on_message = keep_warning};
    const char *settings = quoted("{'data': {'target': 'y'}, 'folds': 2, 'max_flops': 1e12}");
    setenv("FAULT", "echo", true);
    assert_ok(adanet_generator_check(PLUGIN_DIR "/faulty.so", settings, NULL, &observer, &text,
                                     &test_error));
    assert_contains(warning, "no table was given");
    cJSON *check = cJSON_Parse(text);
    adanet_free(text);
    const cJSON *second = cJSON_GetArrayItem(json_get(check, "iterations"), 1);
    const cJSON *view = json_get(json_get(json_get(second, "proposals")->child, "spec"), "hparams");
    const cJSON *report = json_get(view, "reports")->child;
    double spent = json_number(report, "train_flops", 0);
    assert_true(spent > 0);
    assert_near(1e12 - json_number(json_get(view, "budget"), "flops_left", 0), spent, 1e-9);
    assert_true(json_number(json_get(report, "metrics"), "accuracy", 0) > 0);
    assert_int_equal(cJSON_GetArraySize(json_get(report, "folds")), 2);
    assert_true(json_number(json_get(report, "folds")->child, "steps", 0) > 0);
    cJSON_Delete(check);

    assert_ok(adanet_generator_check("linked", quoted("{'max_flops': 1}"), NULL, NULL, &text,
                                     &test_error));
    assert_null(strstr(text, quoted("'iteration':1")));
    adanet_free(text);
}

static void keep_event(void *events, const char *json)
{
    buffer_add_text(events, json);
}

static int has_events(void *events)
{
    return ((const struct buffer *)events)->size > 0;
}

static void test_a_dry_run_can_be_cancelled(void **state)
{
    (void)state;
    char *text;
    struct buffer events = {0};
    const adanet_observer observer = {.size = sizeof observer,
                                      .context = &events,
                                      .on_progress = keep_event,
                                      .should_stop = has_events};
    const char *path = PLUGIN_DIR "/minimal.so";
    assert_refused(adanet_generator_check(path, NULL, NULL, &observer, &text, &test_error),
                   ADANET_CANCELLED, "interrupted");
    assert_null(text);
    assert_string_equal(events.data, quoted("{'event':'plugin_called','plugin':'%s','iteration':0}"
                                            "{'event':'plugin_returned'}",
                                            path));
    buffer_free(&events);
}

static void test_options_of_other_releases(void **state)
{
    (void)state;
    char *text;
    struct {
        adanet_search_options options;
        size_t later;
    } newer = {.later = 1};
    newer.options = (adanet_search_options){
        .size = sizeof newer,
        .run = scratch_path("releases"),
        .config = config("'name': 'simple_dnn'", "'max_iterations': 1"),
        .data = iris,
    };
    assert_refused(adanet_search(&newer.options, &text, &test_error), ADANET_ERR_USAGE, "upgrade");
    newer.later = 0;
    assert_ok(adanet_search(&newer.options, &text, &test_error));
    adanet_free(text);

    newer.options.size = offsetof(adanet_search_options, overwrite);
    assert_refused(adanet_search(&newer.options, &text, &test_error), ADANET_ERR_USAGE, "size");
}

/* Specs, metrics and evaluations are described elsewhere. */
static void assert_documented(const char *page, const cJSON *json)
{
    for (const cJSON *item = json->child; item; item = item->next) {
        const char *key = item->string;
        if (key && !strstr(page, quoted("`%s`", key)))
            fail_msg("docs/library.md lacks the key %s", key);
        if (!key || !strstr(" spec scores constant test ", quoted(" %s ", key)))
            assert_documented(page, item);
    }
}

static void check_keys(void *page, const char *text)
{
    cJSON *json = cJSON_Parse(text);
    assert_non_null(json);
    assert_documented(page, json);
    cJSON_Delete(json);
}

static void test_the_manual_has_every_key(void **state)
{
    (void)state;
    struct buffer page = {0};
    assert_ok(file_read(SOURCE_DIR "/docs/library.md", &page, &test_error));
    const adanet_observer observer = {
        .size = sizeof observer, .context = page.data, .on_progress = check_keys};
    const char *path =
        scratch_file("flower.csv", "sepal_length,sepal_width,petal_length,petal_width,species\n"
                                   "5.05,3.45,1.45,0.25,setosa\n");
    adanet_table *flower;
    assert_ok(adanet_table_from_files(&path, 1, &flower, &test_error));
    const adanet_search_options options = {
        .size = sizeof options,
        .run = scratch_path("documented"),
        .config = config(plugin("faulty"), "'max_iterations': 1"),
        .data = iris,
        .test = flower,
        .observer = &observer,
    };
    char *results[3];
    assert_ok(adanet_search(&options, &results[0], &test_error));
    adanet_table_free(flower);
    assert_ok(adanet_generator_check("linked", NULL, NULL, NULL, &results[1], &test_error));
    assert_ok(adanet_info(&results[2], &test_error));
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        check_keys(page.data, results[i]);
        adanet_free(results[i]);
    }
    buffer_free(&page);
}

static int clear_environment(void **state)
{
    (void)state;
    return unsetenv("FAULT") || unsetenv("LOAD_MARK");
}

/* Bytes after its end make a different file of the same plugin. */
static const char *copy_faulty_plugin(const char *ending)
{
    struct buffer file = {0};
    const char *path = scratch_path("mine.so");
    assert_ok(file_read(PLUGIN_DIR "/faulty.so", &file, &test_error));
    buffer_add_text(&file, ending);
    assert_ok(file_write(path, &file, &test_error));
    buffer_free(&file);
    return config(quoted("'name': '%s'", path), "'max_iterations': 3");
}

static void test_a_crash_loses_nothing(void **state)
{
    (void)state;
    const char *settings = copy_faulty_plugin("");
    assert_ok(search("unbroken", settings));

    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        setenv("FAULT", "crash", true);
        _exit(search("crashed", settings));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
    assert_int_equal(count_rows("crashed", "leaderboard WHERE selected"), 1);
    assert_true(accuracy("crashed") > 0.4);

    assert_ok(search("crashed", copy_faulty_plugin("mended")));
    assert_contains(warning, "mine.so");
    assert_contains(warning, "changed");
    assert_same_model("crashed", "unbroken");
}

static void test_a_run_never_loads_code(void **state)
{
    (void)state;
    const char *mark = scratch_path("loaded.mark"), *run = scratch_path("marked");
    setenv("LOAD_MARK", mark, true);
    assert_ok(search("marked", config(plugin("faulty"), "'max_iterations': 2")));
    assert_int_equal(unlink(mark), 0);

    adanet_results *results;
    assert_ok(adanet_results_open(run, &results, &test_error));
    assert_ok(adanet_results_report(results, scratch_path("report.html"), &test_error));
    adanet_results_close(results);
    assert_true(accuracy("marked") > 0.4);
    const char *bare = quoted("{'data': {'target': 'species'}}");
    assert_ok(search_with(
        (adanet_search_options){.run = scratch_path("replayed"), .replay = run, .config = bare}));
    assert_refused(search("marked", config("'name': 'linked'", "'max_iterations': 3")),
                   ADANET_ERR_USAGE, "generator");
    assert_refused(search("marked", bare), ADANET_ERR_USAGE, "other settings");
    assert_false(path_exists(mark));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_minimal_finishes_by_itself),
        cmocka_unit_test(test_evolution_breeds_prunes_and_records),
        cmocka_unit_test(test_links_to_members_train),
        cmocka_unit_test(test_a_builtin_has_no_privilege),
        cmocka_unit_test_teardown(test_faults_name_plugin_candidate_and_cause, clear_environment),
        cmocka_unit_test_teardown(test_a_dry_run_makes_up_whole_reports, clear_environment),
        cmocka_unit_test(test_a_dry_run_can_be_cancelled),
        cmocka_unit_test(test_options_of_other_releases),
        cmocka_unit_test(test_the_manual_has_every_key),
        cmocka_unit_test(test_a_crash_loses_nothing),
        cmocka_unit_test_teardown(test_a_run_never_loads_code, clear_environment),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
