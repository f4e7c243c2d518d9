/* What the exports refuse, and how they fail. test_agreement.py runs what they write. */
#include <string.h>

#include "adanet/base/files.h"
#include "tests/ensemble/model/sample.h"

#include "tests/support/check.h"

static void test_any_of_three_paths_names_the_c_files(void **state)
{
    static const char *const names[] = {"a.b", "a.b.c", "a.b.h"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *report;
        assert_ok(adanet_model_export(*state, "c", NULL, scratch_path("%s", names[i]), &report,
                                      &test_error));
        assert_contains(
            report, quoted("'files':['%s','%s']", scratch_path("a.b.c"), scratch_path("a.b.h")));
        assert_contains(report, quoted("{'name':'when','type':'seconds'}"));
        assert_contains(report, "Parse dates");
        adanet_free(report);
    }
}

static void test_refusals_leave_no_file(void **state)
{
    static const char *const cases[][4] = {
        {"pickle", "{}", "m.c", "not 'pickle'"},
        {"onnx", "{'prefix': 'm'}", "m.c", "takes no 'prefix'"},
        {"c", "{'prefix': '9lives'}", "m.c", "must be a letter"},
        {"c", "{'prefix': 'a(void);'}", "m.c", "must be a letter"},
        {"c", "{'prefix': ''}", "m.c", "must be a letter"},
        {"c", "{}", ".", "writes two files"},
        {"c", "{}", "a\"b.c", "cannot #include"},
    };
    char *report;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(adanet_model_export(*state, cases[i][0], quoted("%s", cases[i][1]),
                                           scratch_path("%s", cases[i][2]), &report, &test_error),
                       ADANET_ERR_USAGE, cases[i][3]);
        assert_null(report);
    }
    assert_ok(directory_make(scratch_path("m.h"), &test_error));
    assert_refused(
        adanet_model_export(*state, "c", NULL, scratch_path("m.c"), &report, &test_error),
        ADANET_ERR_IO, "m.h");
    assert_null(report);
    assert_false(path_exists(scratch_path("m.c")));
}

static int set_up(void **state)
{
    *state = sample_load(BINARY);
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
        cmocka_unit_test(test_any_of_three_paths_names_the_c_files),
        cmocka_unit_test(test_refusals_leave_no_file),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
