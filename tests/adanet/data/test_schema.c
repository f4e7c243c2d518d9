/* Types, roles and tasks. */
#include <stdlib.h>
#include <string.h>

#include "tests/adanet/data/fixture.h"

#define TARGET "'target': 'y'"

static adanet_status load_both(const char *top, const char *bottom, const char *options)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s%s", top, bottom);
    adanet_status status = load(text.data, options);
    buffer_free(&text);
    return status;
}

static void test_tasks_and_positive_classes(void **state)
{
    (void)state;
    static const struct {
        const char *labels, *options, *task, *positive;
    } cases[] = {
        {"0\n2,1\n3,1.0", "", "binary", "1"},
        {"No\n2,Yes\n3,yes", "", "binary", "Yes"},
        {"TRUE\n2,false\n3,True", "", "binary", "TRUE"},
        {"TRUE\n2,NA\n3,FALSE", "", "binary", "TRUE"},
        {"cat\n2,dog\n3,dog", "", "binary", "cat"},
        {"cat\n2,dog\n3,dog", ", 'positive': 'dog'", "binary", "dog"},
        {"0\n2,1\n3,0", ", 'positive': '0.0'", "binary", "0"},
        {"0.5\n2,1.5\n3,1.5", "", "binary", "0.5"},
        {"None\n2,Some\n3,Some", "", "binary", "Some"},
        {"1\n2,2\n3,5", "", "multiclass", NULL},
        {"a\n2,NA\n3,c", "", "multiclass", NULL},
        {"1\n2,2\n3,5.5", "", "regression", NULL},
        {"0\n2,1", ", 'task': 'regression'", "regression", NULL},
        {"0\n2,1", ", 'task': 'multiclass'", "multiclass", NULL},
        {"0\n2,1", ", 'task': 'multilabel'", "multilabel", "1"},
        {"1\n2,2\n3,5.5", ", 'categorical': 'y'", "multiclass", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(load_both("x,y\n1,", cases[i].labels, quoted(TARGET "%s", cases[i].options)));
        assert_string_equal(json_text(loaded->description, "task", ""), cases[i].task);
        assert_contains(heard(),
                        cases[i].positive ? "binary classification; the positive" : cases[i].task);
        if (cases[i].positive)
            assert_string_equal(loaded->encoder->targets->labels[1], cases[i].positive);
    }
    assert_ok(load(rows_of("x,y", 30, "{?},{10}"), TARGET));
    assert_int_equal(loaded->encoder->targets->label_count, 10);
    assert_ok(load(rows_of("x,y", 30, "{?},{11}"), TARGET));
    assert_int_equal(loaded->encoder->targets->kind, TASK_REGRESSION);
    assert_ok(load_request(
        (struct dataset_request){.table = table_of("x,y\n1,0\n2,1\n"), .prefer_regression = true},
        TARGET));
    assert_int_equal(loaded->encoder->targets->kind, TASK_REGRESSION);
}

static void test_unsuitable_requests_are_refused(void **state)
{
    (void)state;
    static const struct {
        const char *options;
        adanet_status status;
        const char *words;
    } cases[] = {
        {"", ADANET_ERR_USAGE, "`data.target`"},
        {"'target': 'prise'", ADANET_ERR_USAGE,
         "t.csv has no column 'prise'; did you mean 'price'?"},
        {"'target': 'zzzzzzzz'", ADANET_ERR_USAGE, "it has 'price', 'kind'"},
        {"'target': 'same'", ADANET_ERR_DATA, "only one class, 'a'"},
        {"'target': 'none'", ADANET_ERR_DATA, "no row has a value for target 'none'"},
        {"'target': 'kind', 'task': 'regression'", ADANET_ERR_DATA, "regression needs numbers"},
        {"'target': 'price', 'task': 'binary'", ADANET_ERR_DATA, "target 'price' has 3"},
        {"'target': 'kind', 'positive': 'w'", ADANET_ERR_USAGE, "has no class 'w'"},
        {"'target': 'kind', 'ignore': 'kind'", ADANET_ERR_USAGE,
         "`data.target` and again to `data.ignore`"},
        {"'target': 'kind', 'ignore': 'price'", ADANET_ERR_DATA, "no column to learn from"},
        {"'target': 'price', 'weight': 'same'", ADANET_ERR_DATA,
         "t.csv, line 2, column 'same': a weight"},
        {"'target': 'price', 'time': 'none'", ADANET_ERR_DATA,
         "line 2, column 'none': `data.time` needs"},
        {"'targets': 'price'", ADANET_ERR_USAGE, "target"},
        {"'delimiter': 'ab'", ADANET_ERR_USAGE, "data.delimiter"},
        {"'decimal': ';'", ADANET_ERR_USAGE, "data.decimal"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(load("price,kind,same,none\n1,u,a,\n2,v,a,\n3,u,a,\n", cases[i].options),
                       cases[i].status, cases[i].words);
    assert_refused(load(rows_of("x,y", 10001, "{?},c{}"), TARGET), ADANET_ERR_DATA,
                   "over 10000 classes");
}

static void test_several_targets_and_other_roles(void **state)
{
    (void)state;
    assert_ok(load(
        "w,g,t,x,y,z\n2,b,2018-01-02,1,u,1.5\n9,q,2018-01-02,2,,\n4,a,1970-01-02,3,v,2.5\n1,b,"
        "2018-01-01,4,u,5\n1,,2018-01-01,5,u,5\n",
        "'target': ['z', 'y'], 'weight': 'w', 'group': 'g', 'time': 't', 'scale_targets': false"));
    assert_contains(heard(), "1 of 5 rows have no target");
    assert_string_equal(json_text(loaded->description, "task", ""), "mixed");
    assert_int_equal(json_number(loaded->description, "rows", 0), 5);
    assert_int_equal(loaded->encoder->input_count, 2);
    assert_memory_equal(loaded->rows.targets, ((float[]){1.5F, 0, 2.5F, 1, 5, 0, 5, 0}),
                        8 * sizeof(float));
    assert_memory_equal(loaded->rows.weights, ((float[]){1, 2, 0.5F, 0.5F}), 4 * sizeof(float));
    assert_memory_equal(loaded->groups, ((uint32_t[]){0, 1, 0, 2}), 4 * sizeof(uint32_t));
    assert_near(loaded->times[1], SECONDS_PER_DAY, 0);
}

static void test_useless_columns_are_ignored(void **state)
{
    (void)state;
    const char *text = rows_of("n,,user_id,name,same,none,year,sorted,x,y", 40,
                               "{},{},1{7}{},n{},a,,1{}0,{}.5,{?},{2}");
    assert_ok(load(text, TARGET));
    assert_int_equal(loaded->encoder->input_count, 3);
    assert_string_equal(type_of("year"), "numeric");
    assert_string_equal(type_of("sorted"), "numeric");
    assert_contains(heard(), "column 'n' is ignored: a row counter");
    assert_contains(heard(), "column 'name' is ignored: text that is different");
    assert_contains(heard(), "column 'same' is ignored: constant");
    assert_ok(load(text, TARGET ", 'numeric': 'n', 'categorical': 'name'"));
    assert_int_equal(loaded->encoder->input_count, 5);

    assert_ok(load(rows_of(",store_id,y", 40, "{10},{10},{?}"), TARGET));
    assert_string_equal(type_of("unnamed_0"), "ignored");
    assert_string_equal(type_of("store_id"), "numeric");
    assert_ok(load(rows_of("x,y", 40, "{},{?}"), TARGET));
    assert_ok(load("a,b,y\n1,0,1\n2,1,0\n3,0,0\n4,1,1\n", TARGET ", 'scale_numbers': false"));
    assert_memory_equal(loaded->rows.numbers, ((float[]){1, 0, 2, 1, 3, 0, 4, 1}),
                        8 * sizeof(float));
}

static void test_stray_words_are_reported(void **state)
{
    (void)state;
    const char *top = rows_of("x,y", 50, "{?},{2}");
    assert_ok(load_both(top, "oops,1\nNone,0\n", TARGET));
    assert_string_equal(type_of("x"), "numeric");
    assert_int_equal(json_number(described("x"), "missing", 0), 2);
    assert_contains(heard(), "warning: column 'x' has 1 cell that is no number");
    assert_contains(heard(), "'oops' on line 52");
    assert_ok(load_both(top, "oops,1\n", TARGET ", 'missing': 'oops'"));
    assert_null(strstr(heard(), "warning"));

    assert_ok(load_both(rows_of("x,y", 150, "{?},{2}"), rows_of("", 20, "<{5},{2}"), TARGET));
    assert_string_equal(type_of("x"), "numeric");
    assert_ok(load_both(rows_of("x,y", 50, "{3},{2}"), rows_of("", 12, "3+,{2}"), TARGET));
    assert_string_equal(type_of("x"), "categorical");
    assert_contains(heard(),
                    "mostly numbers, but is read as categories because of '3+' on line 53");
}

static void test_remarks_leave_dates_and_numbers_their_type(void **state)
{
    (void)state;
    const char *dates = rows_of("x,y", 30, "201{7}-03-1{9},{2}");
    assert_ok(load_both(dates, rows_of("", 20, "pending,{2}"), TARGET));
    assert_string_equal(type_of("x"), "datetime");
    assert_contains(heard(), "20 cells that are no date and read as missing: 'pending' on line 33");
    assert_ok(load_both(dates, "0000-00-00,1\n", TARGET));
    assert_int_equal(json_number(described("x"), "missing", 0), 1);
    assert_null(strstr(heard(), "no date"));
    assert_ok(load_both(rows_of("x,z,y", 50, "{?},{3},{2}"), rows_of("", 20, "~{},1,{2}"), TARGET));
    assert_contains(heard(), "such as '~0'; `data.numeric` keeps the numbers");
}

static void test_the_whole_table_decides(void **state)
{
    (void)state;
    const char *top = rows_of("code\tsum\tday\ty", 10000, "{5}\t1,234\t03/04/2018\t{2}");
    assert_ok(load_both(top, rows_of("", 3000, "k{9}\t2,5\t13/04/2018\t{2}"), TARGET));
    assert_string_equal(level_at(&loaded->rows, 3, "code"), "3");
    assert_near(number_at(&loaded->rows, 0, "sum"), 1.234, 1e-6);
    assert_near(number_at(&loaded->rows, 0, "day.day"), 3, 1e-6);
    assert_null(strstr(heard(), "does not settle"));
}

static void test_long_codes_keep_every_digit(void **state)
{
    (void)state;
    assert_ok(load(rows_of("card,stamp,y", 30, "123456789012345678{3},16{9}0000000000000000,{2}"),
                   TARGET));
    assert_string_equal(level_at(&loaded->rows, 1, "card"), "1234567890123456781");
    assert_string_equal(level_at(&loaded->rows, 2, "card"), "1234567890123456782");
    assert_string_equal(type_of("stamp"), "numeric");
}

static void test_doubtful_conventions_name_their_flag(void **state)
{
    (void)state;
    const char *text = "sum\tday\ty\n1,234\t03/04/2018\t0\n2,500\t05/06/2018\t1\n";
    assert_ok(load(text, TARGET));
    assert_near(number_at(&loaded->rows, 0, "sum"), 1234, 1e-6);
    assert_contains(heard(), "`data.decimal=comma`");
    assert_contains(heard(), "`data.date_order=dmy`");
    assert_ok(load(text, TARGET ", 'decimal': 'comma', 'date_order': 'dmy'"));
    assert_near(number_at(&loaded->rows, 0, "sum"), 1.234, 1e-6);
    assert_near(number_at(&loaded->rows, 0, "day.month"), 4, 1e-6);
    assert_null(strstr(heard(), "warning"));
    assert_ok(load("a,b,y\n1.234,\"1,5\",0\n2.500,\"2,3\",1\n", TARGET));
    assert_contains(heard(), "column 'a' does not settle the decimal mark");
    assert_ok(load("a;b;y\n1.234;0,5;0\n2.500;1;1\n", TARGET));
    assert_near(number_at(&loaded->rows, 0, "a"), 1234, 1e-6);
}

static void test_years_that_may_come_first(void **state)
{
    (void)state;
    const char *year_first = rows_of("x,y", 30, "1{2}/03/2{7},{?}");
    assert_ok(load(year_first, TARGET));
    assert_contains(heard(), "if '10/03/20' starts with the year, give `data.date_order=ymd`");
    assert_ok(load(year_first, TARGET ", 'date_order': 'ymd'"));
    assert_string_equal(json_text(described("x"), "max", ""), "2011-03-26");
    assert_null(strstr(heard(), "data.date_order"));
    assert_ok(load(rows_of("x,y", 30, "2{7}/03/1{2},{?}"), TARGET));
    assert_null(strstr(heard(), "data.date_order"));
    assert_ok(load(rows_of("x,y", 30, "15/03/201{7},{?}"), TARGET));
    assert_null(strstr(heard(), "data.date_order"));
}

static void test_percentages_among_fractions(void **state)
{
    (void)state;
    assert_ok(load("x,y\n24%,0\n0.31,1\n", TARGET));
    assert_contains(heard(), "column 'x' has numbers both with and without a percent sign");
    assert_ok(load("x,z,y\n24%,$5,0\n0,6,1\n", TARGET));
    assert_null(strstr(heard(), "percent"));
}

static void test_sentinels(void **state)
{
    (void)state;
    const char *top = rows_of("x,y", 30, "{?},{2}");
    assert_ok(load_both(top, "-200,0\n-200.0,1\n", TARGET));
    assert_contains(heard(), "`data.missing=-200`");
    assert_ok(load_both(top, "-200,0\n-200.0,1\n", TARGET ", 'missing': '-200'"));
    assert_int_equal(json_number(described("x"), "missing", 0), 2);
    assert_true(isnan(number_at(&loaded->rows, 31, "x")));
    assert_ok(load_both(top, "99999,0\n99999,1\n", TARGET));
    assert_contains(heard(), "`data.missing=99999`");
    assert_ok(load_both(top, "-999.25,0\n-999.25,1\n", TARGET));
    assert_contains(heard(), "`data.missing=-999.25`");
    assert_ok(load_both(top, "-1,0\n-1,1\n", TARGET));
    assert_contains(heard(), "`data.missing=-1`");
    assert_ok(load_both(rows_of("x,y", 30, "{5},{2}"), "-1,0\n-1,1\n", TARGET));
    assert_null(strstr(heard(), "data.missing"));
    assert_ok(load_both(top, "5000,0\n41000,1\n99999,0\n99999,1\n", TARGET));
    assert_null(strstr(heard(), "data.missing"));
}

static void test_leaks(void **state)
{
    (void)state;
    assert_ok(load(rows_of("x,status,y", 200, "{?},s{2},{2}"), TARGET));
    assert_contains(heard(), "column 'status' all but gives away the target 'y'");
    assert_null(strstr(heard(), "column 'x'"));
    assert_ok(load(rows_of("x,gross,y", 200, "{?},{199}.5,{199}"), TARGET));
    assert_contains(heard(), "column 'gross' all but gives away");
    assert_ok(load(rows_of("a,b,y", 210, "{3},{5},{7}"), TARGET));
    assert_null(strstr(heard(), "gives away"));
}

static int always(void *context)
{
    (void)context;
    return 1;
}

static void test_loading_can_be_stopped(void **state)
{
    (void)state;
    const adanet_observer observer = {.size = sizeof observer, .should_stop = always};
    assert_refused(load_request((struct dataset_request){.table = table_of("x,y\n1,0\n2,1\n"),
                                                         .observer = &observer},
                                TARGET),
                   ADANET_CANCELLED, "stopped");
}

static void test_inspect_needs_no_target(void **state)
{
    (void)state;
    char *json = NULL;
    assert_ok(adanet_table_inspect(
        table_of("a;b;c\n1,5;\u00e9;2018-01-02\n;\u00e9;2018-03-04 10:00\n4;v;\n"), NULL, NULL,
        &json, &test_error));
    assert_contains(json, quoted("'rows':3,'rows_without_target':0,'task':null"));
    assert_contains(json, quoted("'encoding':'utf-8','delimiter':';'"));
    assert_contains(json,
                    quoted("'missing':1,'reason':'numbers with decimal commas','min':1.5,'max':4"));
    assert_contains(
        json, quoted("'top':[{'level':'\u00e9','count':2},{'level':'v','count':1}],'levels':2"));
    assert_contains(json, quoted("'min':'2018-01-02','max':'2018-03-04 10:00:00'"));
    free(json);
}

int run_schema_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_tasks_and_positive_classes),
        cmocka_unit_test(test_unsuitable_requests_are_refused),
        cmocka_unit_test(test_several_targets_and_other_roles),
        cmocka_unit_test(test_useless_columns_are_ignored),
        cmocka_unit_test(test_stray_words_are_reported),
        cmocka_unit_test(test_remarks_leave_dates_and_numbers_their_type),
        cmocka_unit_test(test_years_that_may_come_first),
        cmocka_unit_test(test_percentages_among_fractions),
        cmocka_unit_test(test_the_whole_table_decides),
        cmocka_unit_test(test_long_codes_keep_every_digit),
        cmocka_unit_test(test_doubtful_conventions_name_their_flag),
        cmocka_unit_test(test_sentinels),
        cmocka_unit_test(test_leaks),
        cmocka_unit_test(test_loading_can_be_stopped),
        cmocka_unit_test(test_inspect_needs_no_target),
    };
    return cmocka_run_group_tests_name("schema", tests, NULL, NULL);
}
