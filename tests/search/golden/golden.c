#include "tests/search/golden/golden.h"

#include <math.h>
#include <string.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"

#include "adanet/base/json/parse.h"
#include "tests/support/check.h"

int golden_load(void **state)
{
    const char *path = SOURCE_DIR "/tests/search/golden/adanet-golden.json";
    struct buffer text = {0};
    cJSON *json;
    assert_ok(file_read(path, &text, &test_error));
    assert_ok(json_parse(text.data, text.size, path, ADANET_ERR_DATA, &json, &test_error));
    buffer_free(&text);
    *state = json;
    return 0;
}

int golden_unload(void **state)
{
    cJSON_Delete(*state);
    return 0;
}

static void collect(const cJSON *value, struct numbers *numbers)
{
    if (cJSON_IsNumber(value)) {
        assert_true(numbers->count < COUNT_OF(numbers->values));
        numbers->values[numbers->count++] = value->valuedouble;
    }
    const cJSON *item;
    cJSON_ArrayForEach (item, value)
        collect(item, numbers);
}

struct numbers numbers_of(const cJSON *value)
{
    struct numbers numbers = {0};
    collect(value, &numbers);
    return numbers;
}

struct numbers numbers_from(const double *values, size_t count)
{
    struct numbers numbers = {.count = count};
    memcpy(numbers.values, values, count * sizeof *values);
    return numbers;
}

void assert_golden(const char *what, const struct numbers *got, const cJSON *want)
{
    struct numbers wanted = numbers_of(want);
    if (wanted.count == 0 || got->count != wanted.count)
        fail_msg("%s: %zu numbers, want %zu", what, got->count, wanted.count);
    for (size_t i = 0; i < wanted.count; i++) {
        double value = wanted.values[i];
        if (!(fabs(got->values[i] - value) <= GOLDEN_TOLERANCE * (1 + fabs(value))))
            fail_msg("%s: %s[%zu] is %.9g, want %.9g", what, want->string ? want->string : "", i,
                     got->values[i], value);
    }
}

void assert_golden_number(const char *what, double got, const cJSON *want)
{
    assert_golden(what, &(struct numbers){{got}, 1}, want);
}
