/* What the exports refuse, and how they fail. test_agreement.py runs what they write. */
#include <string.h>

#include "adanet/base/files.h"
#include "tests/ensemble/model/sample.h"

#include "ensemble/model/file/decode.h"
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

static void test_the_caller_is_told_units_and_the_clock(void **state)
{
    adanet_model *model = sample_load(BINARY);
    struct encoder *encoder = model->encoder;
    strcpy(encoder->columns[encoder->inputs[0].column].conventions.unit, "kg*/");
    encoder->columns[encoder->inputs[1].column].has_percentages = true;
    static const char *const cases[][3] = {
        {"c", "units.h", "\"/serial\" in \"%\""},
        {"onnx", "units.onnx", "'size' is in kg*/\n  - '/serial' is in %"},
    };
    char *report;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *path = scratch_path("%s", cases[i][1]);
        assert_ok(adanet_model_export(model, cases[i][0], NULL, path, &report, &test_error));
        assert_contains(report, quoted("{'name':'size','type':'number','unit':'kg*/'}"));
        assert_contains(report, "on the clock as written");
        assert_null(strstr(report, "UTC"));
        adanet_free(report);
        struct buffer file = {0};
        assert_ok(file_read(path, &file, &test_error));
        assert_non_null(memmem(file.data, file.size, cases[i][2], strlen(cases[i][2])));
        if (i == 0) /* the unit must not end the comment */
            assert_null(strstr(file.data, "kg*/"));
        buffer_free(&file);
    }
    encoder->is_format_1 = true;
    assert_ok(adanet_model_export(model, "c", NULL, scratch_path("old.c"), &report, &test_error));
    assert_contains(report, "since 1970 UTC");
    adanet_free(report);
    adanet_model_free(model);

    assert_ok(adanet_model_export(*state, "c", NULL, scratch_path("bare.c"), &report, &test_error));
    assert_null(strstr(report, "unit"));
    adanet_free(report);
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
        cmocka_unit_test(test_the_caller_is_told_units_and_the_clock),
        cmocka_unit_test(test_refusals_leave_no_file),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
