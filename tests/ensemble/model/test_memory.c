/* What happens as allocations are counted, or fail. */
#include "tests/ensemble/model/sample.h"
#include "tests/support/allocations.h"

#include "ensemble/model/runner/runner.h"
#include "tests/support/check.h"

static long doomed;

static bool is_doomed(long nth)
{
    return nth == doomed;
}

static void test_a_warm_predictor_allocates_nothing(void **state)
{
    enum { ROWS = 2 * MODEL_BLOCK_ROWS, MOST_COLUMNS = 12 };
    static adanet_value values[ROWS * MOST_COLUMNS];
    static double outputs[ROWS * MOST_COLUMNS];
    adanet_predictor *predictor;
    allocations.count = 0;
    assert_ok(adanet_predictor_new(*state, NULL, &predictor, &test_error));
    assert_ok(adanet_predict(predictor, values, MODEL_BLOCK_ROWS, outputs, &test_error));
    assert_true(allocations.count > 0);
    allocations.count = 0;
    for (size_t rows = 1; rows <= ROWS; rows += 127)
        assert_ok(adanet_predict(predictor, values, rows, outputs, &test_error));
    assert_int_equal(allocations.count, 0);
    adanet_predictor_free(predictor);
}

static void test_exports_survive_a_lack_of_memory(void **state)
{
    static const char *const formats[] = {"onnx", "c"};
    const char *path = scratch_path("export");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        char *report = NULL;
        for (doomed = 0; !report; doomed++) {
            allocations.count = 0;
            allocations.fails = is_doomed;
            adanet_status status =
                adanet_model_export(*state, formats[i], NULL, path, &report, &test_error);
            allocations.fails = NULL;
            assert_int_equal(status, allocations.count > doomed ? ADANET_ERR_NOMEM : ADANET_OK);
        }
        adanet_free(report);
    }
}

static int set_up(void **state)
{
    *state = sample_load(MATRIX);
    return 0;
}

static int tear_down(void **state)
{
    adanet_model_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_warm_predictor_allocates_nothing),
        cmocka_unit_test(test_exports_survive_a_lack_of_memory),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
