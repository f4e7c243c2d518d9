#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/json/parse.h"
#include "adanet/base/json/path.h"
#include "adanet/base/memory.h"

#include "tests/support/check.h"

static void test_json_numbers_read_back_exactly(void **state)
{
    (void)state;
    const double values[] = {0.1 + 0.2, 9007199254740991.0, 5e-324, -1.7976931348623157e308, 1e22};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        cJSON *json = cJSON_CreateObject();
        json_add_number(json, "x", values[i]);
        char *text;
        assert_ok(json_finish(json, &text, &test_error));
        json = parsed("%s", text);
        assert_true(json_number(json, "x", 0) == values[i]);
        cJSON_Delete(json);
        free(text);
    }
}

static void test_json_prints_text_and_replaces_keys_in_place(void **state)
{
    (void)state;
    cJSON *json = parsed("{'a': 1, 'b': {'c': 2, 'd': 3}}"), *more = parsed("{'b': {'d': [true]}}");
    json_add_text(json, "a", "\"\\\n");
    json_add_float(json, "f", 0.1f);
    json_add_number(json, "n", NAN);
    json_merge(json, more);
    char *text;
    assert_ok(json_finish(json, &text, &test_error));
    assert_string_equal(text,
                        quoted("{'a':'\\'\\\\\\u000a','b':{'c':2,'d':[true]},'f':0.1,'n':null}"));
    free(text);
    cJSON_Delete(more);
}

static void test_json_is_strict(void **state)
{
    (void)state;
    char deep[2 * 100 + 1] = {0};
    memset(deep, '[', 100);
    memset(deep + 100, ']', 100);
    const char *cases[][2] = {
        {"{'a': 1}\n x", "file, line 2, column 2"},
        {"{'a': {'b': 1, 'b': 2}}", "column 16: the key 'b' appears twice"},
        {"[01]", "column 2: a JSON number"},
        {"[-.5]", "a JSON number"},
        {"['a\\u0000']", "column 4: text may not hold"},
        {"['a\nb']", "raw control code"},
        {"{'rate': 1e999}", "rate is too large"},
        {"", "line 1"},
        {deep, "nested over 64"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = quoted("%s", cases[i][0]);
        cJSON *json;
        assert_refused(json_parse(text, strlen(text), "file", ADANET_ERR_DATA, &json, &test_error),
                       ADANET_ERR_DATA, cases[i][1]);
        assert_null(json);
    }
}

static void test_a_failed_addition_spoils_the_whole_tree(void **state)
{
    (void)state;
    cJSON *json = cJSON_CreateObject();
    json_add(json_add_list(json, "list"), NULL, NULL);
    char *text;
    assert_refused(json_finish(json, &text, &test_error), ADANET_ERR_NOMEM, "memory");
}

static void test_paths_set_and_remove(void **state)
{
    (void)state;
    cJSON *json = parsed("{'list': [1, 2]}");
    const char *const paths[] = {"list.+", "list.-3", "list.3.a\\.b", "new.0"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_ok(json_path_set(json, paths[i], 3, cJSON_CreateNumber((double)i + 5), &test_error));
    assert_ok(json_path_remove(json, "list.1", 3, &test_error));
    assert_ok(json_path_remove(json, "absent.1", 3, &test_error));
    const char *const faults[][2] = {{"list.-4", "has no item"},
                                     {"list.0.a", "not an object"},
                                     {"list.", "empty"},
                                     {"list.2.a\\.b.c", "at most 3 steps"}};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_refused(json_path_set(json, faults[i][0], 3, cJSON_CreateTrue(), &test_error),
                       ADANET_ERR_USAGE, faults[i][1]);
    char *text;
    assert_ok(json_finish(json, &text, &test_error));
    assert_string_equal(text, quoted("{'list':[6,5,{'a.b':7}],'new':[8]}"));
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_json_numbers_read_back_exactly),
        cmocka_unit_test(test_json_prints_text_and_replaces_keys_in_place),
        cmocka_unit_test(test_json_is_strict),
        cmocka_unit_test(test_a_failed_addition_spoils_the_whole_tree),
        cmocka_unit_test(test_paths_set_and_remove),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
