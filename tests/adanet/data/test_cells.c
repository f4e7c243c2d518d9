#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "adanet/base/random.h"
#include "adanet/data/survey/sort.h"
#include "adanet/data/values/plain.h"
#include "tests/adanet/data/fixture.h"

static struct reading read_as(const char *text, char decimal, enum date_order order)
{
    return cell_read(&(adanet_value){text, NAN},
                     &(struct conventions){.decimal = decimal, .order = order});
}

static void test_numbers_in_every_spelling(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double with_point, with_comma;
    } cases[] = {
        {" 12 ", 12, 12},
        {"+1.5", 1.5, 1.5},
        {".5", 0.5, 0.5},
        {"5.", 5, 5},
        {"2,5", 2.5, 2.5},
        {"1,234", 1234, 1.234},
        {"1.234", 1.234, 1234},
        {"0,234", 0.234, 0.234},
        {"1234,567", 1234.567, 1234.567},
        {"1,234.5", 1234.5, 1234.5},
        {"1.234,5", 1234.5, 1234.5},
        {"1.234.567", 1234567, 1234567},
        {"12,34,567", 1234567, 1234567},
        {"1 234,5", 1234.5, 1234.5},
        {"1\u202f234", 1234, 1234},
        {"1'234.50", 1234.5, 1234.5},
        {"$65,548 ", 65548, 65.548},
        {"-$5", -5, -5},
        {"$-5", -5, -5},
        {" $-   ", 0, 0},
        {"($5.25)", -5.25, -5.25},
        {"3,5 \u20ac", 3.5, 3.5},
        {"USD 7", 7, 7},
        {"24%", 24, 24},
        {"\u22123", -3, -3},
        {"1,5E-03", 0.0015, 0.0015},
        {"1.234e2", 123.4, 123.4},
        {"-Inf", -INFINITY, -INFINITY},
        {"1e999", INFINITY, INFINITY},
        {"007", 7, 7},
        {"1.50-", -1.5, -1.5},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double point = read_as(cases[i].text, '.', ORDER_MDY).value;
        double comma = read_as(cases[i].text, ',', ORDER_MDY).value;
        if (point != cases[i].with_point || comma != cases[i].with_comma)
            fail_msg("'%s' gives %g and %g", cases[i].text, point, comma);
    }
}

static void expect_kind(const char *const *texts, enum cell_kind kind)
{
    for (; *texts; texts++)
        if (read_as(*texts, '.', ORDER_MDY).kind != kind)
            fail_msg("'%s' is of kind %d", *texts, read_as(*texts, '.', ORDER_MDY).kind);
}

static void test_words_and_missing_values(void **state)
{
    (void)state;
    expect_kind((const char *[]){"1,2,3", "1.2.3",    "12 34", "1e",  "e5",     "0x10",
                                 "5 kg",  "--5",      "2-",    "(5",  "$",      "1,",
                                 "10-14", "0803-001", "11th",  "May", "Nan Li", "31/02/2018",
                                 "25:61", "1:2",      NULL},
                CELL_WORD);
    expect_kind((const char *[]){"", " \u00a0", "?", "N/A", "#N/A", "NaN", "NULL", "#DIV/0!", NULL},
                CELL_MISSING);
    expect_kind((const char *[]){"NA", "None", "-", ".", "n.a.", NULL}, CELL_NA);
}

static void expect_as_strtod(const char *text)
{
    const adanet_value cell = {text, NAN};
    const struct conventions conventions = {.decimal = '.'};
    struct plain_run run;
    struct number number;
    double want = strtod(text, NULL);
    plain_read((struct cells){&cell, 1, false}, 0, 1, &conventions, &run);
    if (!number_read(span_of(text), '.', &number) || number.value != want ||
        (run.count > 0 && (run.values[0] != want || run.forms[number.form] != 1)))
        fail_msg("'%s' is not read as %.17g", text, want);
}

static void test_numbers_round_as_strtod_does(void **state)
{
    (void)state;
    static const char *const hard[] = {"9007199254740993",
                                       "9007199254740995",
                                       "9007199254740993.0",
                                       "4503599627370497.5",
                                       "4503599627370496.501",
                                       "9999999999999999999",
                                       "18446744073709551616",
                                       "0.00000000001234567890123456789",
                                       "1e23",
                                       "4.9e-324",
                                       "1.7976931348623157e308",
                                       "-0",
                                       "0.000"};
    for (size_t i = 0; i < COUNT_OF(hard); i++)
        expect_as_strtod(hard[i]);
    for (uint64_t i = 0; i < 100000; i++) {
        char text[80];
        double value = random_normal(1, i) * pow(10, (double)random_below(2, i, 40) - 20);
        snprintf(text, sizeof text, i % 2 ? "%.*g" : "%.*f", (int)random_below(3, i, 21), value);
        expect_as_strtod(text);
    }
}

static void test_runs_of_whole_numbers(void **state)
{
    (void)state;
    static const char texts[][24] = {"0", "007", "255", "99999999", "123456789", "-1", "2.5", "7x"};
    static const double want[] = {0, 7, 255, 99999999, 123456789, -1, 2.5};
    adanet_value cells[COUNT_OF(texts)];
    for (size_t end = 1; end <= COUNT_OF(texts); end++) {
        struct plain_run run;
        cells[end - 1] = (adanet_value){texts[end - 1], NAN};
        plain_read((struct cells){cells, 1, true}, 0, end, &(struct conventions){.decimal = '.'},
                   &run);
        assert_int_equal(run.count, MIN(end, COUNT_OF(want)));
        assert_int_equal(run.forms[FORM_PADDED], end > 1);
        assert_int_equal(run.forms[FORM_PLAIN], MIN(end, 6) - (end > 1));
        assert_memory_equal(run.values, want, run.count * sizeof *want);
    }
}

static void test_dates_in_every_spelling(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        enum date_order order;
        const char *want;
    } cases[] = {
        {"2018-03-04", ORDER_DMY, "2018-03-04"},
        {"2018/3/4 5:06", ORDER_DMY, "2018-03-04 05:06:00"},
        {"2018-03-04T23:30:00.5-01:00", ORDER_MDY, "2018-03-04 23:30:00"},
        {"2016-02-29T01:02:03Z", ORDER_MDY, "2016-02-29 01:02:03"},
        {"03/04/18", ORDER_MDY, "2018-03-04"},
        {"03/04/18", ORDER_DMY, "2018-04-03"},
        {"03/04/18", ORDER_YMD, "2003-04-18"},
        {"13/04/99", ORDER_MDY, "1999-04-13"},
        {"4.3.1900", ORDER_DMY, "1900-03-04"},
        {"4.10.18", ORDER_DMY, "2018-10-04"},
        {"4.3.18", ORDER_DMY, "2018-03-04"},
        {"04MAR2018:15:04:05", ORDER_MDY, "2018-03-04 15:04:05"},
        {"3/4/2018 12:15 AM", ORDER_MDY, "2018-03-04 00:15:00"},
        {"4-Mar-18", ORDER_MDY, "2018-03-04"},
        {"Mar-18", ORDER_MDY, "2018-03-01"},
        {"04MAR2018", ORDER_MDY, "2018-03-04"},
        {"Sunday, March 4th, 2018", ORDER_DMY, "2018-03-04"},
        {"Sun Mar  4 15:04:05 UTC 2018", ORDER_DMY, "2018-03-04 15:04:05"},
        {"Sept. 2018", ORDER_MDY, "2018-09-01"},
        {"2018-03", ORDER_MDY, "2018-03-01"},
        {"6:05 pm", ORDER_MDY, "1970-01-01 18:05:00"},
        {"18.00.00", ORDER_DMY, "1970-01-01 18:00:00"},
        {"10.03.04", ORDER_CLOCK, "1970-01-01 10:03:04"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[DATE_TEXT_SIZE];
        struct reading reading = read_as(cases[i].text, '.', cases[i].order);
        if (reading.kind != CELL_DATE)
            fail_msg("'%s' is no date", cases[i].text);
        assert_string_equal(date_text(reading.value, false, text), cases[i].want);
    }
}

static void test_date_parts_follow_the_calendar(void **state)
{
    (void)state;
    for (time_t seconds = -12000000000; seconds < 12000000000; seconds += 1234567) {
        struct tm want;
        char text[32];
        gmtime_r(&seconds, &want);
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &want);
        assert_true(read_as(text, '.', ORDER_MDY).value == (double)seconds);
        assert_int_equal(date_part_of((double)seconds, PART_MONTH), want.tm_mon + 1);
        assert_int_equal(date_part_of((double)seconds, PART_DAY), want.tm_mday);
        assert_int_equal(date_part_of((double)seconds, PART_WEEKDAY), (want.tm_wday + 6) % 7);
        assert_int_equal(date_part_of((double)seconds, PART_HOUR), want.tm_hour);
    }
}

static void test_dates_ignore_the_time_zone(void **state)
{
    (void)state;
    /* The last counts leap seconds, where the system has it. */
    static const char *const zones[] = {"JST-9", "right/UTC"};
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        setenv("TZ", zones[i], 1);
        tzset();
        assert_true(read_as("2018-03-01", '.', ORDER_MDY).value == 1519862400);
        assert_int_equal(date_part_of(1519862400, PART_DAY), 1);
        assert_int_equal(date_part_of(1519862399, PART_DAY), 28);
    }
    unsetenv("TZ");
    tzset();
}

static void test_short_texts_read_alike_both_ways(void **state)
{
    (void)state;
    size_t taken = 0;
    for (uint64_t seed = 0; seed < 200000; seed++) {
        static const char characters[] = "000123456789..,-e";
        char text[12 + CELL_PADDING] = "";
        memset(text, '7', sizeof text - 1);
        size_t size = random_below(seed, 99, 12);
        for (size_t i = 0; i < size; i++)
            text[i] = characters[random_below(seed, i, sizeof characters - 1)];
        text[size] = '\0';
        const struct conventions conventions = {.decimal = seed % 2 ? '.' : ','};
        const adanet_value cell = {text, NAN};
        struct plain_run run;
        plain_read((struct cells){&cell, 1, true}, 0, 1, &conventions, &run);
        if (run.count == 0)
            continue;
        struct reading reading = cell_read(&cell, &conventions);
        assert_memory_equal(run.values, &reading.value, sizeof reading.value);
        assert_int_equal(run.forms[reading.form], 1);
        taken++;
    }
    assert_true(taken > 20000);
}

/* Keys that differ at every height, and tie at others, with their position carried below. */
static void test_keys_sort_stably(void **state)
{
    (void)state;
    enum { MOST = 3000 };
    static uint64_t keys[2 * MOST];
    for (uint64_t seed = 0; seed < 200; seed++) {
        size_t count = random_below(seed, MOST, seed % 2 ? MOST : 60);
        uint64_t mask = random_bits(seed, MOST + 1) & random_bits(seed, MOST + 2), sum = 0;
        for (size_t i = 0; i < count; i++) {
            keys[i] = ((random_bits(seed, i) & mask) >> random_below(~seed, i, 48)) << 16 | i;
            sum += keys[i];
        }
        const uint64_t *sorted = sort_keys(keys, count, seed % 3 ? 2 : 0);
        for (size_t i = 0; i < count; i++) {
            assert_true(i == 0 || sorted[i - 1] < sorted[i]);
            sum -= sorted[i];
        }
        assert_int_equal(sum, 0);
    }
}

int run_cell_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_in_every_spelling),
        cmocka_unit_test(test_words_and_missing_values),
        cmocka_unit_test(test_numbers_round_as_strtod_does),
        cmocka_unit_test(test_short_texts_read_alike_both_ways),
        cmocka_unit_test(test_keys_sort_stably),
        cmocka_unit_test(test_runs_of_whole_numbers),
        cmocka_unit_test(test_dates_in_every_spelling),
        cmocka_unit_test(test_date_parts_follow_the_calendar),
        cmocka_unit_test(test_dates_ignore_the_time_zone),
    };
    return cmocka_run_group_tests_name("cells", tests, NULL, NULL);
}
