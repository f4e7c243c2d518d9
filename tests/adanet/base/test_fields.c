#include <math.h>

#include "adanet/base/fields.h"

#include "tests/support/check.h"

struct settings {
    int layer_size, colour;
    double rate;
    struct text_list names;
};

static const char *const colours[] = {"red", "green", NULL};
static const struct field setting_fields[] = {
    {FIELD(struct settings, layer_size, INT), 1, 10},
    {FIELD(struct settings, colour, CHOICE), .choices = colours},
    {FIELD(struct settings, rate, NUMBER), 0, INFINITY},
    {FIELD(struct settings, names, TEXTS)},
    {0},
};

static void test_fields_keep_defaults_and_name_faults(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct settings settings = {.layer_size = 3, .rate = 0.5};
    cJSON *json = parsed("{'colour': 'green', 'rate': null, 'names': 7}");
    assert_ok(fields_read(setting_fields, json, "", &arena, &settings, &test_error));
    assert_true(settings.layer_size == 3 && settings.colour == 1 && settings.rate == 0.5);
    assert_string_equal(settings.names.items[0], "7");
    cJSON_Delete(json);

    const char *cases[][2] = {
        {"{'layer_szie': 1}", "unknown key 'top.layer_szie'; did you mean 'layer_size'?"},
        {"{'layer_size': 1.5}", "top.layer_size must be a whole number from 1 to 10, not 1.5"},
        {"{'rate': 'fast'}", "top.rate must be a number of 0 or more, not 'fast'"},
        {"{'colour': 'gren'}", "must be red or green, not 'gren'; did you mean 'green'?"},
        {"[]", "top must be an object"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json = parsed("%s", cases[i][0]);
        assert_refused(fields_read(setting_fields, json, "top", &arena, &settings, &test_error),
                       ADANET_ERR_USAGE, cases[i][1]);
        cJSON_Delete(json);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fields_keep_defaults_and_name_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
