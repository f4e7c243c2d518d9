#include <string.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"
#include "tests/search/harness.h"

#include "tests/support/check.h"

static void test_senseless_settings_are_refused_before_anything_is_written(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"'max_iteration': 3", "did you mean 'max_iterations'"},
        {"'learning_rate': 0.1", "did you mean 'optimizer.learning_rate'"},
        {"'preset': 'clasic'", "did you mean 'classic'"},
        {"'optimizer': {'learning_rate': -1}", "optimizer.learning_rate must be"},
        {"'steps': 10, 'epochs': 2", "give one of them"},
        {"'optimizer': {'momentum': 0.5}", "optimizer.momentum would have no effect"},
        {"'optimizer': {'name': 'sgd', 'beta2': 0.9}", "optimizer.beta2 would"},
        {"'optimizer': {'schedule': {'decay_rate': 0.5}}", "optimizer.schedule.decay_rate would"},
        {"'optimizer': {'schedule': {'values': [0.1]}}", "optimizer.schedule.values would"},
        {"'generator': 3", "generator must be a name"},
        {"'strategies': ['grow', 'grow']", "twice"},
        {"'strategies': []", "at least one"},
        {"'strategies': 'best'", "grow, solo, all or prune"},
        {"'ensemblers': []", "a list of 1 to"},
        {"'ensemblers': ['mean', 'mean']", "'label' of its own"},
        {"'folds': 3, 'holdout': 0.2", "give one of them"},
        {"'folds': 3, 'ensemblers': [{'mixture_weight_type': 'matrix'}]", "one network per member"},
        {"'evaluator': {'data': 'moving_average'}", "solved mixture weights"},
        {"'preset': 'classic', 'metric': 'auc', 'evaluator': {'data': 'moving_average'}",
         "adanet_loss only"},
        {"'evaluator': {'data': 'valid'}", "`valid`"},
        {"'folds': 1, 'evaluator': {'data': 'folds'}", "at least 2 folds"},
        {"'folds': 2, 'evaluator': {'data': 'holdout'}", "folds of 1"},
        {"'metric': 'auc', 'evaluator': {'metric_name': 'f1'}", "give one of them"},
        {"'metric': 'acuracy'", "accuracy"},
        {"'summary_metrics': ['rmse']", "rmse"},
        {"'device': 'abacus'", "abacus"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(try_search((struct attempt){.run = "refused"}, "%s", cases[i][0]),
                       ADANET_ERR_USAGE, cases[i][1]);
        assert_false(path_exists(scratch_path("refused")));
    }
}

static void test_null_stands_for_the_default(void **state)
{
    (void)state;
    const char *brief = "'preset': 'classic', 'max_iterations': 1, 'steps': 5";
    assert_ok(try_search((struct attempt){.run = "bare"}, "%s", brief));
    assert_ok(try_search((struct attempt){.run = "nulls"},
                         "%s, 'generator': {'name': null}, 'ensemblers': null, 'max_steps': null,"
                         " 'class_weights': null, 'heads': {'y': {'class_weights': null}}",
                         brief));
    assert_int_equal(model_hash("bare"), model_hash("nulls"));
}

static void test_a_bad_candidate_is_named_and_can_be_mended_in_place(void **state)
{
    (void)state;
    struct attempt attempt = {.run = "mended", .resumes = true};
    assert_refused(try_search(attempt, "'generator': {'name': 'pool', 'candidates': "
                                       "[{'name': 'odd', 'target_transform': 'log'}]}"),
                   ADANET_ERR_USAGE, "candidate 'odd': target_transform is for regression");
    assert_ok(try_search(attempt, SMALL_POOL ", 'max_iterations': 1"));
}

static void test_a_bad_test_table_is_refused_before_training(void **state)
{
    (void)state;
    struct attempt attempt = {.run = "untested", .test = scratch_file("few.csv", "a,y\n1,yes\n")};
    assert_int_not_equal(try_search(attempt, SMALL_POOL), ADANET_OK);
    assert_contains(test_error.message, "few.csv");
    assert_false(path_exists(scratch_path("untested")));
}

static void test_a_metric_that_the_judged_rows_leave_undefined_is_refused(void **state)
{
    (void)state;
    struct attempt attempt = {
        "undefined",
        .valid = scratch_file("alike.csv",
                              "a,b,colour,group,day,y\n1,2,red,g1,3,no\n2,1,red,g2,4,no\n")};
    assert_refused(try_search(attempt, SMALL_POOL ", 'metric': 'auc'"), ADANET_ERR_USAGE,
                   "auc is undefined on the validation rows");
    assert_false(path_exists(scratch_path("undefined")));
}

static void test_the_stored_config_repeats_the_run(void **state)
{
    (void)state;
    const char *presets[] = {"classic", "default"};
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        assert_ok(try_search((struct attempt){.run = "first"},
                             SMALL_POOL ", 'preset': '%s', 'max_iterations': 2, 'seed': 5",
                             presets[i]));
        adanet_results *results;
        char *text;
        assert_ok(adanet_results_open(scratch_path("first"), &results, &test_error));
        assert_ok(adanet_results_describe(results, &text, &test_error));
        adanet_results_close(results);
        cJSON *run = cJSON_Parse(text);
        adanet_free(text);
        assert_ok(json_print(json_get(run, "config"), &text, &test_error));
        cJSON_Delete(run);

        assert_ok(
            try_search((struct attempt){.run = "again"}, "%.*s", (int)strlen(text) - 2, text + 1));
        adanet_free(text);
        assert_int_equal(model_hash("first"), model_hash("again"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_senseless_settings_are_refused_before_anything_is_written),
        cmocka_unit_test(test_null_stands_for_the_default),
        cmocka_unit_test(test_a_bad_candidate_is_named_and_can_be_mended_in_place),
        cmocka_unit_test(test_a_bad_test_table_is_refused_before_training),
        cmocka_unit_test(test_a_metric_that_the_judged_rows_leave_undefined_is_refused),
        cmocka_unit_test(test_the_stored_config_repeats_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
