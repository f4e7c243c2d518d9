/* A straight trend goes on beyond the training rows, and an outlier does not. */
#include <math.h>
#include <time.h>

#include "adanet/base/memory.h"
#include "adanet/base/random.h"
#include "tests/search/harness.h"

#include "tests/support/check.h"

enum { DAY = 86400, PAST = 300, FUTURE = 150 };

struct series {
    bool has_dates;
    double slope, weekend, other; /* the last is the effect of a second column, if not 0 */
};

static const char *series_file(const char *name, struct series series, int first, int end)
{
    struct buffer text = {0};
    buffer_add_text(&text, series.other != 0 ? "t,x,y\n" : "t,y\n");
    for (int day = first; day < end; day++) {
        time_t seconds = (time_t)(18000 + day) * DAY;
        struct tm date;
        gmtime_r(&seconds, &date);
        if (series.has_dates)
            buffer_printf(&text, "%d-%02d-%02d,", 1900 + date.tm_year, date.tm_mon + 1,
                          date.tm_mday);
        else
            buffer_printf(&text, "%.1f,", 1.5 * day);
        double x = random_normal(1, (uint64_t)day);
        if (series.other != 0)
            buffer_printf(&text, "%.3f,", x);
        buffer_printf(&text, "%.3f\n",
                      500 + series.slope * day + series.weekend * (date.tm_wday % 6 == 0) +
                          series.other * x + random_normal(2, (uint64_t)day));
    }
    const char *path = scratch_file(name, text.data);
    buffer_free(&text);
    return path;
}

#define ONE_ITERATION "'preset': 'fast', 'max_iterations': 1, 'folds': 3"

static void test_a_straight_trend_goes_on(void **state)
{
    (void)state;
    static const struct series cases[] = {{false, 0.2, 0, 0}, {true, -0.2, 8, 5}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *past = series_file("past.csv", cases[i], 0, PAST);
        assert_ok(try_search((struct attempt){"trend", .data = past}, ONE_ITERATION));
        const char *future = series_file("future.csv", cases[i], PAST, PAST + FUTURE);
        assert_true(model_score("trend", future, "rmse") < 1.5); /* going flat gives 17 */
    }
}

static void test_an_outlier_in_a_bell_shaped_column_stays_tame(void **state)
{
    (void)state;
    const char *past = series_file("past.csv", (struct series){false, 0, 0, 5}, 0, PAST);
    assert_ok(try_search((struct attempt){"tame", .data = past}, ONE_ITERATION));
    const char *odd = scratch_file("odd.csv", "t,x,y\n100,1e6,500\n1e6,0,500\n");
    assert_true(model_score("tame", odd, "rmse") < 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_straight_trend_goes_on),
        cmocka_unit_test(test_an_outlier_in_a_bell_shaped_column_stays_tame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
