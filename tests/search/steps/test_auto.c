/* What the auto generator tries, and how its networks choose their step. */
#include "adanet/base/memory.h"
#include "tests/search/harness.h"

#include "tests/support/check.h"

#define BRIEF "'folds': 2, 'max_iteration_steps': 20, 'abandon': false"
#define IDEA "json_extract(spec, '$.hparams.idea')"

static void test_a_given_forest_is_grown_and_then_varied(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "given"},
                         BRIEF ", 'max_iterations': 2, 'generator': {'name': 'auto', "
                               "'portfolio': [{'tree_depth': 3, 'random_cuts': 1}]}"));
    assert_string_equal(
        query_text("given",
                   "SELECT group_concat(architecture) FROM subnetworks WHERE iteration = 0"),
        "boosted extra trees 8 leaves");
    assert_true(query_number("given", "SELECT count(*) FROM subnetworks WHERE iteration = 1 "
                                      "AND architecture LIKE '%%trees%%'") >= 2);
}

static void test_later_designs_are_each_tried_once(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "later"},
                         BRIEF ", 'max_iterations': 7, 'max_flops': 1e13, "
                               "'generator': {'name': 'auto', 'proposals': 2, 'trees': false}"));
    assert_near(query_number("later", "SELECT count(*) FROM subnetworks WHERE iteration > 0"), 12,
                0);
    const char *const later[] = {"sparse", "coarse", "sharp", "periodic"};
    for (size_t i = 0; i < COUNT_OF(later); i++)
        assert_near(query_number("later", "SELECT count(*) FROM subnetworks WHERE " IDEA " = '%s'",
                                 later[i]),
                    1, 0);
}

static const char *first_ideas(double flops)
{
    assert_ok(try_search((struct attempt){.run = "first"},
                         BRIEF ", 'max_iterations': 1, 'max_flops': %g", flops));
    return query_text("first", "SELECT group_concat(" IDEA ", ' ') FROM subnetworks");
}

static void test_a_small_budget_goes_to_few_designs(void **state)
{
    (void)state;
    assert_string_equal(first_ideas(1e5), "base");
    assert_string_equal(first_ideas(1e8), "boosted");
    first_ideas(1e12);
    assert_true(query_number("first", "SELECT count(*) FROM subnetworks") > 10);
}

static double lowest_step(const char *temperature_scaling)
{
    assert_ok(
        try_search((struct attempt){.run = "sure"},
                   "'generator': {'name': 'pool', 'candidates': [{'hidden_units': [64, 64]}]}, "
                   "'optimizer': {'learning_rate': 0.03}, 'steps': 300, 'folds': 4, "
                   "'early_stopping': false, 'max_iterations': 1, 'temperature_scaling': %s",
                   temperature_scaling));
    return query_number("sure", "SELECT avg(json_extract(value, '$.lowest_step')) "
                                "FROM subnetworks, json_each(folds)");
}

static void test_temperature_scaling_forgives_overconfidence(void **state)
{
    (void)state;
    assert_true(lowest_step("true") > lowest_step("false"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_given_forest_is_grown_and_then_varied),
        cmocka_unit_test(test_later_designs_are_each_tried_once),
        cmocka_unit_test(test_a_small_budget_goes_to_few_designs),
        cmocka_unit_test(test_temperature_scaling_forgives_overconfidence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
