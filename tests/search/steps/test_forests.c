/* Forests in a search: choosing their length, resuming, and what they go with. */
#include <stdlib.h>
#include <string.h>

#include "adanet/base/files.h"
#include "ensemble/model/file/decode.h"
#include "tests/search/harness.h"

#include "ensemble/model/file/safetensors.h"
#include "tests/support/check.h"

#define POOL(specs) "'generator': {'name': 'pool', 'candidates': [" specs "]}"
#define BOOSTED "{'name': 'boosted', 'forest': {'trees': 200, 'depth': 3, 'learning_rate': 0.3}}"
#define LEAFWISE                                                                         \
    "{'name': 'leafwise', 'fit': 'residual', 'forest': {'growth': 'leafwise', 'trees': " \
    "40, 'leaves': 5, 'min_rows': 3, 'learning_rate': 0.3, 'max_indicated': 0}}"
#define BAGGED "{'name': 'bagged', 'forest': {'method': 'bagging', 'trees': 12, 'leaves': 32}}"
#define EVERY_KIND POOL(BOOSTED "," LEAFWISE "," BAGGED)

/* An expression over the folds of one subnetwork, each of which is `value`. */
static double over_folds(const char *run, const char *name, const char *expression)
{
    return query_number(run, "SELECT %s FROM subnetworks, json_each(folds) WHERE name = '%s'",
                        expression, name);
}
#define BEST_STEP "json_extract(value, '$.best_step')"
#define LOWEST_STEP "json_extract(value, '$.lowest_step')"

static void test_forests_learn_and_their_model_keeps_it(void **state)
{
    (void)state;
    for (enum toy toy = TOY_BINARY; toy <= TOY_REGRESSION; toy++) {
        struct attempt attempt = {
            .run = "learn", .data = toy_file(toy, 400, 1), .test = toy_file(toy, 400, 2)};
        assert_ok(try_search(attempt, EVERY_KIND ", 'folds': 3, 'max_iterations': 2"));
        const char *metric = toy == TOY_REGRESSION ? "rmse" : "log_loss";
        double score = model_score("learn", attempt.test, metric);
        assert_near(score, summary_score("test", metric), 1e-6);
        assert_true(score < 0.75 * summary_score("constant", metric));
    }
}

/* Each fold's own best step would gain on noise every time. */
static void test_noise_gains_nothing(void **state)
{
    (void)state;
    double gain = 0;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        struct attempt attempt = {.run = "noise", .data = toy_file(TOY_NOISE, 160, seed)};
        assert_ok(try_search(attempt, EVERY_KIND ", 'folds': 8, 'max_iterations': 1, "
                                                 "'abandon': false"));
        gain += summary_score("constant", "log_loss") -
                query_number("noise", "SELECT min(loss) FROM subnetworks");
        assert_true(over_folds("noise", "t0_boosted", "max(json_extract(value, '$.steps'))") < 200);
    }
    assert_true(gain < 0);
}

static void test_a_fold_takes_its_length_from_the_other(void **state)
{
    (void)state;
    struct attempt attempt = {.run = "swap", .data = toy_file(TOY_CLASSES, 200, 3)};
    assert_ok(try_search(attempt, POOL(BOOSTED) ", 'folds': 2, 'max_iterations': 1"));
    assert_true(over_folds("swap", "t0_boosted", "count(DISTINCT " LOWEST_STEP ")") == 2);
    assert_true(over_folds("swap", "t0_boosted", "sum(key * " BEST_STEP ")") ==
                over_folds("swap", "t0_boosted", "sum((1 - key) * " LOWEST_STEP ")"));
}

static int stop_at_zero(void *polls_left)
{
    return (*(int *)polls_left)-- == 0;
}

/* Cancels after every round of 30 trees, so that every stage is resumed, and folds that grow on. */
static void test_threads_and_interruptions_change_no_byte(void **state)
{
    (void)state;
    const char *keys = EVERY_KIND ", 'folds': 3, 'max_iterations': 2, 'force_grow': true";
    const char *data = toy_file(TOY_BINARY, 400, 5);
    assert_ok(try_search((struct attempt){.run = "whole", .data = data}, "%s, 'threads': 3", keys));
    assert_true(query_number("whole", "SELECT count(*) FROM subnetworks, json_each(folds) WHERE "
                                      "json_extract(value, '$.steps') = " BEST_STEP
                                      " AND architecture LIKE 'boosted%%'") > 0);
    int left = 0, cuts = 0;
    adanet_observer observer = {sizeof observer, &left, .should_stop = stop_at_zero};
    struct attempt attempt = {.run = "cut", .data = data, .observer = &observer};
    for (int polls = 0; cuts == 0 || left < 0; cuts++) {
        left = polls;
        adanet_status status =
            try_search(attempt, "%s, 'threads': 1, 'checkpoint_steps': 30", keys);
        assert_int_equal(status, left < 0 ? ADANET_CANCELLED : ADANET_OK);
        attempt.resumes = true;
        polls += cuts % 2;
    }
    assert_true(cuts > 10);
    assert_true(model_hash("cut") == model_hash("whole"));
}

static void test_forests_go_with_other_ways_to_search(void **state)
{
    (void)state;
    const char *const ways[] = {
        "'folds': 1",
        "'folds': 3, 'data': {'time': 'day'}",
        "'folds': 3, 'data': {'group': 'group'}",
        "'preset': 'classic', 'max_iteration_steps': 60, 'batch_size': 32",
        "'folds': 1, 'ensemblers': [{'mixture_weight_type': 'matrix'}]",
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct attempt attempt = {.run = "ways", .test = toy_file(TOY_BINARY, 300, 9)};
        assert_ok(try_search(attempt, EVERY_KIND ", 'max_iterations': 2, %s", ways[i]));
        assert_true(query_number("ways", "SELECT sum(status = 'failed') FROM subnetworks") == 0);
        assert_true(model_score("ways", attempt.test, "accuracy") > 0.75);
    }
}

static void test_a_replay_grows_the_same_forests(void **state)
{
    (void)state;
    const char *keys = "'folds': 3, 'max_iterations': 2";
    assert_ok(try_search((struct attempt){.run = "first"}, EVERY_KIND ", %s", keys));
    assert_ok(
        try_search((struct attempt){.run = "again", .replay = "first"}, EVERY_KIND ", %s", keys));
    const char *data = toy_file(TOY_BINARY, 300, 9);
    assert_near(model_score("again", data, "log_loss"), model_score("first", data, "log_loss"),
                1e-3);
}

static void test_a_model_holds_only_trees_in_use_and_checks_them(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "file"},
                         POOL(BOOSTED) ", 'max_iterations': 1, 'thinning': 0"));
    double trees = over_folds("file", "t0_boosted", "max(" BEST_STEP ")");
    double folds = over_folds("file", "t0_boosted", "count(*)");
    assert_true(trees < 200);
    size_t floats = (size_t)(folds * (2 + trees * (2 * 3 + 8)));
    double parameters = query_number("file", "SELECT parameters FROM subnetworks");
    assert_true(parameters >= (double)floats && parameters < (double)floats + folds * 200);

    struct buffer file = {0};
    assert_ok(file_read(model_file("file"), &file, &test_error));
    uint64_t header;
    memcpy(&header, file.data, sizeof header);
    assert_true(file.size - sizeof header - header == (size_t)parameters * sizeof(float));
    memcpy(file.data + sizeof header + header, &(float){(float)trees + 1}, sizeof(float));
    safetensors_seal(file.data, file.size);
    adanet_model *model;
    assert_refused(model_decode(file.data, file.size, "cpu", &model, &test_error), ADANET_ERR_DATA,
                   "count of trees");
    buffer_free(&file);
}

static void test_what_a_forest_cannot_do_is_named(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"'forest': {}, 'hidden_units': [4]", "hidden_units"},
        {"'forest': {}, 'optimizer': 'adam'", "optimizer"},
        {"'forest': {}, 'fit': 'adaptive'", "cannot distil"},
        {"'forest': {'depth': 13}", "at most 12"},
        {"'forest': {'cuts': 'random'}", "needs growth 'leafwise'"},
        {"'forest': {'min_rows': 1}", "min_rows"},
        {"'forest': {'columns': ['absent']}", "absent"},
        {"'layers': [{'type': 'forest'}]", "cannot join other layers"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(try_search((struct attempt){.run = "refused"}, POOL("{%s}"), cases[i][0]),
                       ADANET_ERR_USAGE, cases[i][1]);
}

static void test_auto_tries_forests_unless_told_not_to(void **state)
{
    (void)state;
    for (int trees = 0; trees <= 1; trees++) {
        assert_ok(try_search((struct attempt){.run = "auto"},
                             "'generator': {'name': 'auto'%s}, 'max_iterations': 2, 'folds': 2, "
                             "'max_iteration_steps': 10",
                             trees ? "" : ", 'trees': false"));
        double forests = query_number(
            "auto", "SELECT count(*) FROM subnetworks WHERE architecture LIKE '%%trees%%'");
        assert_true(trees ? forests >= 4 : forests == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_forests_learn_and_their_model_keeps_it),
        cmocka_unit_test(test_noise_gains_nothing),
        cmocka_unit_test(test_a_fold_takes_its_length_from_the_other),
        cmocka_unit_test(test_threads_and_interruptions_change_no_byte),
        cmocka_unit_test(test_forests_go_with_other_ways_to_search),
        cmocka_unit_test(test_a_replay_grows_the_same_forests),
        cmocka_unit_test(test_a_model_holds_only_trees_in_use_and_checks_them),
        cmocka_unit_test(test_what_a_forest_cannot_do_is_named),
        cmocka_unit_test(test_auto_tries_forests_unless_told_not_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
