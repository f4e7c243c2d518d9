/* Values mean what a person reads in them. */
#include <string.h>

#include "tests/adanet/data/fixture.h"

#define TARGET "'target': 'y'"

static const char *range_end(const char *column, const char *end)
{
    return json_text(described(column), end, "");
}

/* The one row of `text` through the last load's encoder, after its trip through a model's JSON. */
static double read_anew(const char *text, const char *feature, bool as_format_1)
{
    cJSON *json = encoder_to_json(loaded->encoder);
    if (as_format_1)
        cJSON_DeleteItemFromObject(json, "as_written");
    struct encoder *encoder = NULL;
    struct scan *scan = NULL;
    struct scan_batch batch;
    assert_ok(encoder_from_json(json, &encoder, &test_error));
    assert_ok(scan_open(&(struct scan_request){.table = table_of(text), .encoder = encoder}, &scan,
                        &test_error));
    assert_ok(scan_next(scan, &batch, &test_error));
    double value = number_at(&batch.rows, 0, feature);
    scan_close(scan);
    encoder_free(encoder);
    cJSON_Delete(json);
    return value;
}

static void test_codes_are_categories(void **state)
{
    (void)state;
    const char *text =
        rows_of("zip,card,hour,half,y", 60, "{3}213{4},{5}23456789012345678{2},0{9},0{7}.5,{?}");
    assert_ok(load(text, TARGET));
    assert_string_equal(level_at(&loaded->rows, 0, "zip"), "02130");
    assert_string_equal(level_at(&loaded->rows, 6, "card"), "1234567890123456780");
    assert_string_equal(type_of("hour"), "numeric");
    assert_string_equal(type_of("half"), "numeric");
    assert_contains(heard(), "column 'zip': codes with leading zeros; `data.numeric`");
    assert_ok(load(text, TARGET ", 'numeric': 'zip'"));
    assert_near(number_at(&loaded->rows, 0, "zip"), 2130, 1e-6);
    assert_ok(load(rows_of("x,y", 60, "{?},0{9}"), TARGET ", 'task': 'regression'"));
}

static void test_identifiers_are_no_inputs(void **state)
{
    (void)state;
    const char *text = rows_of("customer_id,Invoice No,userid,paid,store_id,ID,y", 60,
                               "1{59}7,5{}9,9{3}{4}{5}000,1{}3,{9},9{}00000000000000000,{?}");
    assert_ok(load(text, TARGET));
    assert_string_equal(type_of("customer_id"), "ignored");
    assert_string_equal(type_of("Invoice No"), "ignored");
    assert_string_equal(type_of("userid"), "ignored");
    assert_int_equal(loaded->encoder->input_count, 2);
}

static void test_a_doubtful_name_needs_values_like_identifiers(void **state)
{
    (void)state;
    assert_ok(load(rows_of("order_number,Order #,movieid,prepaid,lines_of_code,y", 60,
                           "1{}3,1{}7,1{}33,9{3}{4}{5}0,1{}3,{?}\n"
                           "1{}5,1{}2,1{}63,8{3}{4}{5}0,1{}5,{?}"),
                   TARGET));
    assert_string_equal(type_of("order_number"), "ignored");
    assert_string_equal(type_of("Order #"), "ignored");
    assert_string_equal(type_of("movieid"), "ignored");
    assert_string_equal(type_of("prepaid"), "numeric");
    assert_string_equal(type_of("lines_of_code"), "numeric");

    struct buffer text = {0};
    buffer_add_text(&text, "votes_no,x,y\n");
    for (int row = 0; row < 40; row++)
        buffer_printf(&text, "%.0f,%d,%d\n", pow(1.2, 10 + row * 7 % 40), row % 3, row % 2);
    assert_ok(load(text.data, TARGET));
    assert_string_equal(type_of("votes_no"), "numeric");
    buffer_free(&text);
}

static void test_other_ways_to_write_a_unit(void **state)
{
    (void)state;
    assert_ok(load(rows_of("price,fuel,screen,car,quarter,y", 60,
                           "Rs. 1{50},{9}.5 l/100km,1{9}\",RS{5},20{7}0Q{4},{?}"),
                   TARGET));
    assert_near(number_at(&loaded->rows, 12, "price"), 112, 1e-5);
    assert_near(number_at(&loaded->rows, 7, "fuel"), 7.5, 1e-6);
    assert_near(number_at(&loaded->rows, 5, "screen"), 15, 1e-6);
    assert_string_equal(type_of("car"), "categorical");
    assert_string_equal(type_of("quarter"), "categorical");
    assert_null(strstr(heard(), "units"));
}

static void test_other_ways_to_write_a_date(void **state)
{
    (void)state;
    static const char *const rows[] = {"at\n20210314T1830\n",
                                       "at\n20210314T183000+0900\n",
                                       "at\n20210314 18:30\n",
                                       "at\n2021\u5e743\u670814\u65e5 18:30\n",
                                       "at\n2021-03-14 18:30:00 EST\n",
                                       "at\nMarch 14 2021 6:30 PM CEST\n",
                                       "at\nSun Mar 14 18:30:00 PST 2021\n",
                                       "at\n2021-03-14T18:30+01:00[Europe/Paris]\n"};
    assert_ok(load(rows_of("at,y", 40, "2021-03-1{7} 1{9}:00,{?}"), TARGET));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_near(read_anew(rows[i], "at.day", false), 14, 1e-5);
        assert_near(read_anew(rows[i], "at.hour", false), 18.5, 1e-5);
    }
    assert_true(isnan(read_anew("at\n20210314T1830\n2021-03-14\n", "at.day", true)));
    assert_ok(load(rows_of("days_since_date,y", 40, "4426{9},{?}"), TARGET));
    assert_string_equal(type_of("days_since_date"), "numeric");
}

static void test_a_sentinel_throughout_the_table_is_missing(void **state)
{
    (void)state;
    const char *const layouts[] = {"{7}.5,{9},{5},1{11}.5\n-200,-200,{5},2{11}.5\n{7},{9},{5},-200",
                                   "{7}.5,{9},{5},1{11}.5\n{7},{9},{5},2{11}.5\n{7},{9},{5},-200",
                                   "{7}.5,{9},-{9}00,1{11}.5\n-200,-200,1,2.5\n{7},{9},-901,-200"};
    assert_ok(load(rows_of("a,b,c,y", 90, layouts[0]), TARGET));
    assert_non_null(strstr(heard(), "-200 stands far from the other values of target 'y'"));
    assert_int_equal(loaded->rows.count, 180);
    assert_true(isnan(read_anew("a,b,c\n-200,1,1\n", "a", false)));
    for (size_t i = 1; i < COUNT_OF(layouts); i++)
        assert_refused(load(rows_of("a,b,c,y", 90, layouts[i]), TARGET), ADANET_ERR_DATA,
                       "`data.missing=-200`");
}

static void test_a_column_has_one_unit(void **state)
{
    (void)state;
    assert_ok(load(rows_of("engine,age,area,price,kind,y", 60,
                           "1{7}50 CC,{3} Years,{30}.5m2,${50}.5,{2}a,{?}"),
                   TARGET));
    assert_near(number_at(&loaded->rows, 6, "engine"), 1650, 1e-6);
    assert_near(number_at(&loaded->rows, 29, "area"), 29.5, 1e-6);
    assert_string_equal(type_of("kind"), "categorical");
    const char *row = "engine,age,area,price,kind\n998cc,1 year,7 ft2,5 USD,1a\n";
    assert_near(read_anew(row, "engine", false), 998, 1e-6);
    assert_near(read_anew(row, "age", false), 1, 1e-6);
    assert_near(read_anew(row, "price", false), 5, 1e-6);
    assert_true(isnan(read_anew(row, "area", false)));
    assert_true(isnan(read_anew("engine,age,area,price,kind\n1,1,1,\u00a55,1a\n", "price", false)));
}

static void test_units_are_never_mixed(void **state)
{
    (void)state;
    static const char *const patterns[] = {"${},{?},1\n\u00a5{}00,{?},2",
                                           "{} kg,{?},1\n{}00 g,{?},2", "{} mW,{?},1\n{} MW,{?},2"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        assert_ok(load(rows_of("p,x,y", 40, patterns[i]), TARGET));
        assert_string_equal(type_of("p"), "ignored");
        assert_contains(heard(), "warning: column 'p' has numbers in several units");
    }
}

static void test_digits_of_any_script(void **state)
{
    (void)state;
    assert_ok(load("x,y\n\uff19\uff19\uff0e\uff15,1\n\u0664\u0662,2\n\u0967\u0966,3\n", TARGET));
    assert_near(number_at(&loaded->rows, 0, "x"), 99.5, 1e-6);
    assert_near(number_at(&loaded->rows, 1, "x"), 42, 1e-6);
    assert_near(number_at(&loaded->rows, 2, "x"), 10, 1e-6);
    assert_near(read_anew("x\n\uff15\n", "x", false), 5, 1e-5);
    assert_true(isnan(read_anew("x\n\uff15\n1\n", "x", true)));
    assert_true(isnan(read_anew("x\n10\u00b2\n1\n", "x", false)));
}

static void test_dates_written_as_numbers(void **state)
{
    (void)state;
    const char *text =
        rows_of("a,b,OrderDate,month,pay,sales_to_date,y", 40,
                "202{3}031{7},2021031{9}180500,4426{9},20210{9},4426{9},4426{9},{?}");
    assert_ok(load(text, TARGET));
    assert_string_equal(range_end("a", "max"), "2022-03-16");
    assert_string_equal(range_end("b", "min"), "2021-03-10 18:05:00");
    assert_string_equal(range_end("OrderDate", "min"), "2021-03-05");
    assert_string_equal(type_of("month"), "numeric"); /* no year has a month 0 */
    assert_string_equal(type_of("pay"), "numeric");
    assert_string_equal(type_of("sales_to_date"), "numeric");
    assert_ok(load(text, TARGET ", 'numeric': 'a'"));
    assert_string_equal(type_of("a"), "numeric");

    assert_ok(load(rows_of("at,y", 40, "2021-03-1{7},{?}"), TARGET));
    assert_near(read_anew("at\n20210314\n", "at.day", false), 14, 1e-5);
    assert_near(read_anew("at\n44269\n", "at.day", false), 14, 1e-5);
}

static void test_short_years_make_one_span(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"13/04/6{9},{?}\n13/04/0{3},{?}", "1960-04-13", "2002-04-13"},
        {"13/04/4{9},{?}\n13/04/6{3},{?}", "1940-04-13", "1962-04-13"},
        {"13/04/1{9},{?}\n13/04/3{3},{?}", "2010-04-13", "2032-04-13"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(load(rows_of("at,y", 40, cases[i][0]), TARGET));
        assert_string_equal(range_end("at", "min"), cases[i][1]);
        assert_string_equal(range_end("at", "max"), cases[i][2]);
    }
    assert_ok(load(rows_of("at,y", 40, "13/04/195{9},{?}"), TARGET));
    assert_near(read_anew("at\n13/04/55\n", "at", false), -464572800, 1e-6);
}

static void test_the_hour_is_as_written(void **state)
{
    (void)state;
    const char *text = "at,y\n2021-03-04T09:00+09:00,1\n2021-03-04T08:00-05:00,2\n2021-03-06,3\n";
    assert_ok(load(text, TARGET ", 'time': 'at'"));
    assert_near(number_at(&loaded->rows, 0, "at.hour"), 9, 1e-5);
    assert_near(loaded->times[1] - loaded->times[0], 13 * 3600, 0);
    assert_near(read_anew(text, "at.hour", false), 9, 1e-5);
    assert_near(read_anew(text, "at.hour", true), 0, 1e-5);
    assert_ok(load("at,y\n01:00,1\n24:00,2\n", TARGET));
    assert_string_equal(range_end("at", "max"), "24:00:00");
}

static void test_each_file_keeps_its_conventions(void **state)
{
    (void)state;
    const char *english =
        scratch_file("en.csv", "x,at,y\n1.37,03/14/2021,1.5\n2.125,03/04/2021,2.5\n");
    const char *german =
        scratch_file("de.csv", "x;at;y\n9,962;14/03/2021;3,5\n1,037;03/04/2021;4,5\n");
    for (size_t swap = 0; swap < 2; swap++) {
        assert_ok(load_files(swap ? german : english, swap ? english : german, TARGET));
        assert_near(number_at(&loaded->rows, 1 + 2 * swap, "x"), 2.125, 1e-6);
        assert_near(number_at(&loaded->rows, 2 - 2 * swap, "x"), 9.962, 1e-6);
        assert_near(number_at(&loaded->rows, 1 + 2 * swap, "at.month"), 3, 1e-6);
        assert_near(number_at(&loaded->rows, 3 - 2 * swap, "at.month"), 4, 1e-6);
        assert_null(strstr(heard(), "does not settle"));
    }
    /* A file that shows nothing follows the others. */
    assert_ok(load_files(scratch_file("a.csv", "at,y\n03/04/2021,1.5\n"),
                         scratch_file("b.csv", "at,y\n14/05/2021,2.5\n"), TARGET));
    assert_near(number_at(&loaded->rows, 0, "at.month"), 4, 1e-6);
    assert_null(strstr(heard(), "does not settle"));
}

int run_value_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_codes_are_categories),
        cmocka_unit_test(test_identifiers_are_no_inputs),
        cmocka_unit_test(test_a_doubtful_name_needs_values_like_identifiers),
        cmocka_unit_test(test_other_ways_to_write_a_unit),
        cmocka_unit_test(test_other_ways_to_write_a_date),
        cmocka_unit_test(test_a_sentinel_throughout_the_table_is_missing),
        cmocka_unit_test(test_a_column_has_one_unit),
        cmocka_unit_test(test_units_are_never_mixed),
        cmocka_unit_test(test_digits_of_any_script),
        cmocka_unit_test(test_dates_written_as_numbers),
        cmocka_unit_test(test_short_years_make_one_span),
        cmocka_unit_test(test_the_hour_is_as_written),
        cmocka_unit_test(test_each_file_keeps_its_conventions),
    };
    return cmocka_run_group_tests_name("values", tests, NULL, NULL);
}
