/* What happens as the library's own allocations are counted, or fail. The linker sends them here.
 */
#include <errno.h>
#include <stdlib.h>

#include "tests/model/sample.h"

#include "tests/support/check.h"

static long allocations, doomed = -1;

int __real_posix_memalign(void **out, size_t alignment, size_t size);
int __wrap_posix_memalign(void **out, size_t alignment, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_realloc(void *memory, size_t size);

int __wrap_posix_memalign(void **out, size_t alignment, size_t size)
{
    return allocations++ == doomed ? ENOMEM : __real_posix_memalign(out, alignment, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return allocations++ == doomed ? NULL : __real_realloc(memory, size);
}

static void test_a_warm_predictor_allocates_nothing(void **state)
{
    enum { ROWS = 2 * MODEL_BLOCK_ROWS, MOST_COLUMNS = 12 };
    static adanet_value values[ROWS * MOST_COLUMNS];
    static double outputs[ROWS * MOST_COLUMNS];
    adanet_predictor *predictor;
    allocations = 0;
    assert_ok(adanet_predictor_new(*state, NULL, &predictor, &test_error));
    assert_ok(adanet_predict(predictor, values, MODEL_BLOCK_ROWS, outputs, &test_error));
    assert_true(allocations > 0);
    allocations = 0;
    for (size_t rows = 1; rows <= ROWS; rows += 127)
        assert_ok(adanet_predict(predictor, values, rows, outputs, &test_error));
    assert_int_equal(allocations, 0);
    adanet_predictor_free(predictor);
}

static void test_exports_survive_a_lack_of_memory(void **state)
{
    static const char *const formats[] = {"onnx", "c"};
    const char *path = scratch_path("export");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        char *report = NULL;
        for (long nth = 0; !report; nth++) {
            allocations = 0;
            doomed = nth;
            adanet_status status =
                adanet_model_export(*state, formats[i], NULL, path, &report, &test_error);
            doomed = -1;
            assert_int_equal(status, allocations > nth ? ADANET_ERR_NOMEM : ADANET_OK);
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
