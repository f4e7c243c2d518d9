#include <stdio.h>

#include "adanet/base/memory.h"

#include "tests/support/check.h"

static void assert_cell(const char *text, const char *want)
{
    struct buffer cell = {0};
    buffer_add_csv(&cell, text);
    assert_string_equal(cell.data, want);
    buffer_free(&cell);
}

static void test_formulas_stay_text(void **state)
{
    (void)state;
    static const char *const formulas[] = {"=1+1",  "@SUM(A1)", "+A1",  "-1+1",    "-E1",
                                           "-$E$1", "\t=A1",    " =A1", "-2e3*A1", "--A1"};
    for (size_t i = 0; i < COUNT_OF(formulas); i++) {
        char want[32];
        snprintf(want, sizeof want, "\"'%s\"", formulas[i]);
        assert_cell(formulas[i], want);
    }
}

static void test_numbers_and_words_stay_as_they_are(void **state)
{
    (void)state;
    static const char *const texts[] = {"",     "-1", "+1", "-0.5", "-1.5e-7", "-5%", "-$5",
                                        "-inf", "-",  "+",  "--",   "a=b",     "1-2"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_cell(texts[i], texts[i]);
}

static void test_delimiters_and_padding_are_quoted(void **state)
{
    (void)state;
    assert_cell("-1,5", "\"-1,5\"");
    assert_cell("a;=1", "\"a;=1\"");
    assert_cell("a\r\nb", "\"a\r\nb\"");
    assert_cell("a ", "\"a \"");
    assert_cell("=\"\"", "\"'=\"\"\"\"\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_formulas_stay_text),
        cmocka_unit_test(test_numbers_and_words_stay_as_they_are),
        cmocka_unit_test(test_delimiters_and_padding_are_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
