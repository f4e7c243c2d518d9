/* The locale that a program sets changes nothing that the library writes or reads. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/search/harness.h"
#include "tests/support/check.h"

static const char reasons_query[] = "SELECT group_concat(reason) FROM leaderboard";

/* The numbers alone, as a whole locale takes seconds to compile. */
static void set_decimal_mark(const char *name, const char *code)
{
    const char *source = scratch_file(
        "source", quoted("LC_NUMERIC\ndecimal_point '<%s>'\nthousands_sep '.'\ngrouping 3\n"
                         "END LC_NUMERIC\n",
                         code));
    const char *command =
        quoted("localedef -c -f UTF-8 -i '%s' '%s' 2>/dev/null", source, scratch_path("%s", name));
    setenv("LOCPATH", scratch_path("."), 1);
    if (system(command) == -1 || !setlocale(LC_NUMERIC, name)) { // NOLINT(cert-env33-c)
        print_message("skipped: localedef cannot build a locale here\n");
        skip();
    }
}

static void print_a_half(void *context, const char *json)
{
    (void)json;
    (void)snprintf(context, 16, "%.1f", 0.5);
}

/* Through the public functions alone, as the harness reads JSON in this program's locale. */
static const char *search_and_evaluate(const char *run, const char *data,
                                       const adanet_observer *observer)
{
    adanet_table *table;
    adanet_model *model;
    char *text;
    assert_ok(adanet_table_from_files(&data, 1, &table, &test_error));
    adanet_search_options options = {
        .size = sizeof options,
        .run = scratch_path("%s", run),
        .data = table,
        .config =
            quoted("{'data': {'target': 'y'}, 'max_iterations': 2, 'threads': 2, " SMALL_POOL "}"),
        .observer = observer,
        .overwrite = 1,
    };
    assert_ok(adanet_search(&options, &text, &test_error));
    adanet_free(text);
    assert_ok(adanet_model_load(options.run, &model, &test_error));
    assert_ok(adanet_model_evaluate(model, table, NULL, NULL, &text, &test_error));
    const char *scores = quoted("%s", text);
    adanet_free(text);
    adanet_model_free(model);
    adanet_table_free(table);
    return scores;
}

static void expect_no_change(const char *name, const char *code, const char *half)
{
    (void)setlocale(LC_NUMERIC, "C");
    const char *data = toy_file(TOY_BINARY, 300, 1);
    const char *scores = search_and_evaluate("plain", data, NULL);

    set_decimal_mark(name, code);
    char seen[16] = "";
    adanet_observer observer = {sizeof observer, seen, .on_progress = print_a_half};
    assert_string_equal(search_and_evaluate("local", data, &observer), scores);
    assert_string_equal(seen, half); /* callbacks, and the program afterwards, keep its own */
    assert_string_equal(quoted("%.1f", 0.5), half);
    assert_true(model_hash("local") == model_hash("plain"));
    const char *reasons = quoted("%s", query_text("plain", reasons_query));
    assert_contains(reasons, " 0.");
    assert_string_equal(query_text("local", reasons_query), reasons);
}

static void test_a_decimal_comma_as_in_german(void **state)
{
    (void)state;
    expect_no_change("comma", "U002C", "0,5");
}

static void test_a_mark_of_two_bytes_as_in_pashto(void **state)
{
    (void)state;
    expect_no_change("arabic", "U066B", "0\u066b5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_decimal_comma_as_in_german),
        cmocka_unit_test(test_a_mark_of_two_bytes_as_in_pashto),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
