/* Each way for a search to end. */
#include <math.h>

#include "adanet/base/memory.h"
#include "adanet/plugin.h"
#include "tests/search/harness.h"

#include "tests/support/check.h"

static void test_max_steps_cuts_the_last_iteration(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "steps"},
                         SMALL_POOL ", 'preset': 'classic', 'max_steps': 150"));
    assert_string_equal(stop_reason(), "max_steps");
    assert_string_equal(query_text("steps", "SELECT group_concat(global_step) FROM iterations"),
                        "60,120,150");
}

static void test_train_flops_count_the_dense_products(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "flops"},
                         "'max_iterations': 1, 'folds': 3, 'steps': 10, 'batch_size': 20, "
                         "'generator': {'name': 'pool', 'candidates': "
                         "[{'name': 'a', 'inputs': [{'type': 'numeric'}], 'hidden_units': [8]}]}"));
    /* The first layer needs no gradient for its input. */
    double per_row = 2 * (2 * 3 * 8) + 3 * (2 * 8 * 1);
    assert_near(summary_number("train_flops"), 3 * 10 * 20 * per_row, 0);
}

static void test_max_flops_is_never_passed(void **state)
{
    (void)state;
    const double limits[] = {3e6, 3e7, 2e8};
    for (size_t i = 0; i < 2 * COUNT_OF(limits); i++) {
        assert_ok(try_search((struct attempt){.run = "capped"},
                             "%s'max_flops': %g, 'max_stale_iterations': 0",
                             i % 2 ? SMALL_POOL ", " : "", limits[i / 2]));
        assert_true(summary_number("train_flops") <= limits[i / 2]);
        assert_true(summary_number("train_flops") > 0.4 * limits[i / 2]);
    }
}

static void test_the_model_fits_max_model_bytes(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "size"}, "'max_flops': 1e9"));
    double unlimited = summary_number("model_bytes");
    const double limits[] = {unlimited / 2, 16500}; /* the least possible is about 12,500 */
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        assert_true(limits[i] < unlimited);
        assert_ok(try_search((struct attempt){.run = "size"},
                             "'max_flops': 1e9, 'max_model_bytes': %.0f", limits[i]));
        assert_true(summary_number("model_bytes") <= limits[i]);
        assert_true(summary_score("scores", "accuracy") > 0.8);
    }
    assert_refused(try_search((struct attempt){.run = "size"}, "'max_model_bytes': 100"),
                   ADANET_ERR_SEARCH, "more than max_model_bytes");
}

static void test_only_best_gives_a_model_of_over_50_mb(void **state)
{
    (void)state;
    for (int is_best = 0; is_best < 2; is_best++) {
        /* Each takes 21 MB, and the ridge gives them all a weight. */
#define LARGE "{'width': 1024, 'steps': 6, 'batch': 32, 'rate': 0.001, 'stops': 0}"
        assert_ok(try_search((struct attempt){"large", .data = toy_file(TOY_REGRESSION, 100, 1)},
                             "'preset': '%s', 'max_iterations': 1, 'folds': 5, "
                             "'strategies': ['all'], 'max_flops': 1e15, 'abandon': false, "
                             "'ensemblers': [{'ridge': 1, 'use_bias': false}], "
                             "'generator': {'portfolio': [" LARGE "," LARGE "," LARGE "]}",
                             is_best ? "best" : "default"));
        assert_int_equal(summary_number("model_bytes") > 50e6, is_best);
    }
}

static void test_smaller_tables_and_longer_presets_get_more_folds(void **state)
{
    (void)state;
    static const struct {
        int rows;
        const char *keys;
        int folds;
    } cases[] = {
        {100, "'preset': 'best'", 8},      {600, "'preset': 'fast'", 5},
        {600, "'preset': 'default'", 12},  {600, "'preset': 'best'", 20},
        {600, "'max_flops': 1e12", 8},     {600, "'time_limit': 0.5", 5},
        {10100, "'preset': 'default'", 8}, {10100, "'preset': 'best'", 12},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(
            try_search((struct attempt){"folds", .data = toy_file(TOY_BINARY, cases[i].rows, 1)},
                       "%s, 'max_iterations': 1, 'steps': 2, 'generator': "
                       "{'name': 'pool', 'candidates': [{'name': 'linear'}]}",
                       cases[i].keys));
        assert_int_equal(query_number("folds", "SELECT json_array_length(folds) FROM subnetworks"),
                         cases[i].folds);
    }
}

static void test_a_model_is_not_kept_under_a_limit_that_it_has_passed(void **state)
{
    (void)state;
    const char *config = SMALL_POOL ", 'max_iterations': 1";
    assert_ok(try_search((struct attempt){.run = "grown"}, "%s", config));
    double bytes = summary_number("model_bytes");
    uint64_t hash = model_hash("grown");
    struct attempt again = {"grown", .resumes = true};
    assert_refused(try_search(again, "%s, 'max_model_bytes': %.0f", config, bytes - 1),
                   ADANET_ERR_USAGE, "more than max_model_bytes");
    assert_ok(try_search(again, "%s, 'max_model_bytes': %.0f", config, 2 * bytes));
    assert_int_equal(model_hash("grown"), hash);
}

struct offer {
    int width;
    double flops_per_effort; /* of the network proposed */
    double budget;           /* the last that the view showed */
};

static void propose_and_note_the_budget(const adanet_host *host)
{
    struct offer *offer = host->context;
    adanet_spec *spec = host->propose(host, NULL, "dnn");
    host->set_text(spec, "layers.+.type", "dense");
    host->set_number(spec, "layers.-1.units", offer->width);
    const adanet_json *measured = host->measure(spec);
    offer->flops_per_effort =
        host->number(measured, "train_flops", NAN) / host->number(measured, "effort", NAN);
    offer->budget = host->number(host->view, "budget.flops", NAN);
}

/* The budget that a generator sees after one network, as effort. */
static double effort_offered(const char *preset, int rows, int width)
{
    struct offer offer = {.width = width};
    adanet_generator generator = ADANET_GENERATOR("thrifty", propose_and_note_the_budget);
    generator.context = &offer;
    struct attempt attempt = {"effort", toy_file(TOY_BINARY, rows, 1), .generator = &generator};
    assert_ok(try_search(attempt, "'preset': '%s', 'steps': 2, 'max_iterations': 2", preset));
    return offer.budget / offer.flops_per_effort;
}

static void test_a_presets_budget_is_effort_that_grows_with_the_rows(void **state)
{
    (void)state;
    double usual = effort_offered("default", 75, 1);
    assert_near(effort_offered("default", 75, 64) / usual, 1, 1e-9);
    assert_near(effort_offered("default", 300, 1) / usual, pow(4, 0.6), 1e-9);
    assert_near(effort_offered("fast", 75, 1) / usual, 1.0 / 8, 1e-9);
}

static void test_a_search_without_progress_ends(void **state)
{
    (void)state;
    struct attempt attempt = {"stale", toy_file(TOY_NOISE, 1000, 1),
                              .test = toy_file(TOY_NOISE, 4000, 2)};
    assert_ok(try_search(attempt, SMALL_POOL));
    assert_string_equal(stop_reason(), "no_progress");
    const cJSON *test = json_get(last_summary(), "test");
    assert_true(json_number(test, "log_loss", NAN) <
                1.02 * json_number(json_get(test, "constant"), "log_loss", NAN));
}

static void test_a_time_limit_leaves_a_model_that_can_be_replayed_or_finished(void **state)
{
    (void)state;
    const char *presets[] = {"'preset': 'classic'", "'folds': 2"};
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        /* Loading alone takes longer, so only the one slice that is always owed gets done. */
        const char *config =
            quoted("%s, 'max_iterations': 1, 'steps': 500, 'generator': 'simple_dnn'", presets[i]);
        const char *data = toy_file(TOY_CLASSES, 5000, 1);
        assert_ok(try_search((struct attempt){"hurried", .data = data}, "%s, 'time_limit': 0.001",
                             config));
        assert_string_equal(stop_reason(), "time_limit");
        assert_near(summary_number("iterations"), 0, 0);
        double hurried = model_score("hurried", data, "log_loss");

        assert_ok(try_search((struct attempt){"rebuilt", data, .replay = "hurried"}, "%s", ""));
        assert_true(model_score("rebuilt", data, "log_loss") < hurried);

        assert_ok(try_search((struct attempt){"hurried", data, .resumes = true}, "%s", config));
        assert_ok(try_search((struct attempt){"calm", .data = data}, "%s", config));
        assert_int_equal(model_hash("hurried"), model_hash("calm"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_max_steps_cuts_the_last_iteration),
        cmocka_unit_test(test_train_flops_count_the_dense_products),
        cmocka_unit_test(test_max_flops_is_never_passed),
        cmocka_unit_test(test_the_model_fits_max_model_bytes),
        cmocka_unit_test(test_only_best_gives_a_model_of_over_50_mb),
        cmocka_unit_test(test_smaller_tables_and_longer_presets_get_more_folds),
        cmocka_unit_test(test_a_model_is_not_kept_under_a_limit_that_it_has_passed),
        cmocka_unit_test(test_a_presets_budget_is_effort_that_grows_with_the_rows),
        cmocka_unit_test(test_a_search_without_progress_ends),
        cmocka_unit_test(test_a_time_limit_leaves_a_model_that_can_be_replayed_or_finished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
