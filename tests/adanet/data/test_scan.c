#include <string.h>

#include "tests/adanet/data/fixture.h"

#define TRAINING                                                                           \
    "note;sum;kind;day;y\nn;1,5;u;13/04/2018;no\nn;2.000,5;v;01/05/2019;yes\nn;3;u;02/06/" \
    "2019;no\nn;4;v;02/06/2019;no\n"

static struct scan *scan;
static struct scan_batch batch;

static int close_scan(void **state)
{
    (void)state;
    scan_close(scan);
    scan = NULL;
    return 0;
}

/* Opens the text through the loaded encoder, and takes its first batch. */
static adanet_status start(const char *text, struct scan_request request)
{
    close_scan(NULL);
    request.table = table_of(text);
    request.encoder = loaded->encoder;
    request.observer = &listener;
    TRY(scan_open(&request, &scan, &test_error));
    return scan_next(scan, &batch, &test_error);
}

static adanet_status finish(void)
{
    while (batch.rows.count > 0)
        TRY(scan_next(scan, &batch, &test_error));
    return ADANET_OK;
}

static const struct scan_request PLAIN;

static void test_columns_are_found_however_they_come(void **state)
{
    (void)state;
    static const char *const files[] = {
        "extra,day,Kind_,sum\nx,2019-05-01,v,2000.5\n",
        "n;2000,5;v;01/05/2019;yes\n",
        "n|2000.5|v|1 May 2019\n",
        "2000.5\tv\t01/05/19\n",
        "y;2000,5;v;01/05/2019\n",
    };
    assert_ok(load(TRAINING, "'target': 'y'"));
    struct rows want = rows_from(&loaded->rows, 1);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_ok(start(files[i], PLAIN));
        assert_int_equal(batch.rows.count, 1);
        assert_memory_equal(batch.rows.numbers, want.numbers,
                            (size_t)want.number_count * sizeof(float));
        assert_int_equal(batch.rows.codes[0], want.codes[0]);
    }
    assert_ok(start("sum,kind,day\n", PLAIN));
    assert_int_equal(batch.rows.count, 0);
    assert_refused(start("sum,kinds,day\n1,u,\n", PLAIN), ADANET_ERR_DATA,
                   "new.csv has no column 'kind'; did you mean 'kinds'?");
    assert_refused(start("1,u\n", PLAIN), ADANET_ERR_DATA, "has 2 columns, matched by position");
    assert_refused(start("sum,kind,day\n1,u,\n", (struct scan_request){.with_targets = true}),
                   ADANET_ERR_DATA, "no column 'y'");
}

static void test_a_model_without_a_header(void **state)
{
    (void)state;
    assert_ok(load("0,u,1.5\n1,v,2.5\n0,u,4\n1,v,8\n", "'target': 0"));
    static const char *const files[] = {"1,v,2.5\n", "v,2.5\n", "kind,size\nv,2.5\n"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_ok(start(files[i], PLAIN));
        assert_near(number_at(&batch.rows, 0, "2"), 2.5, 1e-6);
    }
    assert_ok(load("0 1:1 3:5\n1 1:2 3:7\n", ""));
    assert_ok(start("0 1:4\n", PLAIN));
    assert_near(number_at(&batch.rows, 0, "3"), 0, 1e-6);
}

static void test_one_column_of_decimal_commas(void **state)
{
    (void)state;
    assert_ok(load("x;y\n1,5;0\n2,5;1\n", "'target': 'y'"));
    assert_ok(start("x\n1,9\n3,5\n", PLAIN));
    assert_int_equal(batch.rows.count, 2);
    assert_near(number_at(&batch.rows, 0, "x"), 1.9, 1e-6);
}

static void test_spellings_that_training_never_showed(void **state)
{
    (void)state;
    assert_ok(
        load("day,share,rate,y\n2018-03-04,0.2,5%,0\n2019-04-13,0.4,7%,1\n", "'target': 'y'"));
    cJSON *json = encoder_to_json(loaded->encoder);
    encoder_free(loaded->encoder);
    assert_ok(encoder_from_json(json, &loaded->encoder, &test_error));
    cJSON_Delete(json);

    assert_ok(start("day,share,rate\n03/04/2018,0.3,6%\n13/04/2018,0.3,6%\n", PLAIN));
    assert_ok(finish());
    assert_null(strstr(heard(), "warning"));
    assert_ok(start("day;share;rate\n04.03.2018;30%;0,06\n", PLAIN));
    assert_near(number_at(&batch.rows, 0, "day.month"), 3, 1e-6);
    assert_ok(finish());
    assert_contains(heard(), "the day is taken to, and `data.date_order=mdy`");
    assert_contains(heard(), "column 'share' has some percent signs, unlike in training");
    assert_contains(heard(), "column 'rate' has no percent signs, unlike in training");
}

static void test_the_model_settles_what_a_file_cannot(void **state)
{
    (void)state;
    assert_ok(load(TRAINING, "'target': 'y'"));
    assert_ok(start("sum\tkind\tday\n1,234\tu\t03/04/18\n", PLAIN));
    assert_near(number_at(&batch.rows, 0, "sum"), 1.234, 1e-4);
    assert_near(number_at(&batch.rows, 0, "day.month"), 4, 1e-6);
    assert_ok(start("sum\tkind\tday\n1,234\tu\t03/04/18\n0.5\tu\t03/24/18\n", PLAIN));
    assert_near(number_at(&batch.rows, 0, "sum"), 1234, 1e-6);
    assert_near(number_at(&batch.rows, 0, "day.month"), 3, 1e-6);

    struct buffer late = {0};
    buffer_printf(&late, "%s1\tu\t03/24/18\n", rows_of("sum\tkind\tday", 20000, "1\tu\t03/04/18"));
    assert_ok(start(late.data, PLAIN));
    assert_true(batch.rows.count < 20000);
    assert_refused(finish(), ADANET_ERR_DATA, "give `data.date_order=mdy`");
    cJSON *options = parsed("{'date_order': 'mdy'}");
    assert_ok(start(late.data, (struct scan_request){.options = options}));
    assert_ok(finish());
    assert_int_equal(scan_counts(scan).rows, 20001);
    cJSON_Delete(options);
    buffer_free(&late);
}

static void test_trouble_is_counted_or_refused(void **state)
{
    (void)state;
    const char *text = "sum,kind,day,y\n1,u,,YES\nlots,new,soon,no\n2,NA,,\n3,u,,maybe\n";
    assert_ok(load(TRAINING, "'target': 'y'"));
    assert_ok(start(text, (struct scan_request){.with_targets = true}));
    assert_int_equal(batch.rows.count, 3);
    assert_memory_equal(batch.rows.targets, ((float[]){1, 0, -1}), 3 * sizeof(float));
    assert_ok(finish());
    struct scan_counts counts = scan_counts(scan);
    assert_memory_equal(&counts, (&(struct scan_counts){3, 1, 1, 1, 2}), sizeof counts);
    assert_contains(heard(),
                    "unseen in training, such as 'new' in column 'kind' (new.csv, line 3)");
    assert_contains(heard(), "2 unreadable cells");
    assert_refused(start(text, (struct scan_request){.strict = true}), ADANET_ERR_DATA,
                   "new.csv, line 3: column 'sum': 'lots' is not a number");

    struct rows out = {.numbers = (float[8]){0}, .codes = (uint32_t[1]){0}};
    const adanet_value row[] = {{NULL, 1}, {"new", NAN}, {NULL, NAN}};
    assert_refused(encode_values(loaded->encoder, row, 1, true, &out, &test_error), ADANET_ERR_DATA,
                   "row 1: column 'kind': 'new' was not seen");
}

static const char *warnings_for(const char *text)
{
    assert_ok(load(rows_of("size,gaps,kind,y", 100, "{}.5,{?},k{3},{2}\n{}.5,,k{3},{2}"),
                   "'target': 'y'"));
    assert_ok(start(text, PLAIN));
    assert_ok(finish());
    return strstr(heard(), "warning") ? heard() : "";
}

static void test_far_and_newly_blank_values_are_told(void **state)
{
    (void)state;
    assert_string_equal(warnings_for("size,gaps,kind\n150,,k1\n-50,NA,k2\ninf,1,k0\n"), "");
    assert_contains(warnings_for("size,gaps,kind\n1,,k1\n-300,,k1\n1000,,k1\n"),
                    "'size' is far outside its training range in 2 of the rows, as with '-300'");
    assert_contains(warnings_for("size,gaps,kind\nNA,,k1\n"), "'size' is missing in 1 of the rows");
    assert_contains(warnings_for("size,gaps,kind\n1,,?\n"), "'kind' is missing in 1 of the rows");
    assert_null(strstr(warnings_for("size,gaps,kind\nlots,,new\n1,,k1\n"), "is missing in"));
}

static void test_wholly_unreadable_inputs_are_refused(void **state)
{
    (void)state;
    assert_contains(warnings_for(rows_of("size,gaps,kind", 20, "1,unknown,k1")), "20 unreadable");
    assert_refused(start(rows_of("size,gaps,kind", 20, "big,1,k1"), PLAIN), ADANET_ERR_DATA,
                   "column 'size' held numbers in training, but here only cells such as 'big'");
    assert_refused(start(rows_of("size,gaps,kind", 20, "1,w{},k1"), PLAIN), ADANET_ERR_DATA,
                   "column 'gaps'");
    assert_refused(start("size,gaps,kind\nbig,,new\n", PLAIN), ADANET_ERR_DATA, "`data.missing`");

    const char *text = rows_of("size;gaps;kind", 20, "1,5;1;k1");
    cJSON *options = parsed("{'decimal': 'point'}");
    assert_refused(start(text, (struct scan_request){.options = options}), ADANET_ERR_DATA,
                   "check `data.decimal`");
    cJSON_Delete(options);
    options = parsed("{'missing': 'big'}");
    assert_ok(start("size,gaps,kind\nbig,,new\n", (struct scan_request){.options = options}));
    cJSON_Delete(options);
    options = parsed("{'missing': '\xe9'}");
    assert_refused(start(text, (struct scan_request){.options = options}), ADANET_ERR_USAGE,
                   "data.missing must be text in UTF-8");
    cJSON_Delete(options);
}

static void test_a_name_never_matches_another_column(void **state)
{
    (void)state;
    static const struct {
        const char *trained, *given;
        bool matches;
    } cases[] = {
        {"Sepal Length,z", "sepal.length,z", true},
        {"unit_price,z", "UnitPrice,z", true},
        {"q1.1,z", "Q1_1,z", true},
        {"q11,z", "q1.1,z", false},
        {"q1.1,z", "q11,z", false},
        {"a1,z", "a.1,z", false},
        {"ab_c,z", "a_bc,z", false},
        {"a b,a_b", "A.B,z", false},
        {"T,t", "t,z", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(
            load(rows_of(quoted("%s,y", cases[i].trained), 9, "{?},{?},{2}"), "'target': 'y'"));
        assert_int_equal(start(quoted("%s\n0.5,0.5\n", cases[i].given), PLAIN),
                         cases[i].matches ? ADANET_OK : ADANET_ERR_DATA);
    }
}

static void test_kept_columns_and_empty_rows(void **state)
{
    (void)state;
    assert_ok(load(TRAINING, "'target': 'y'"));
    const struct scan_request request = {.keep = {(const char *[]){"id", "sum"}, 2}};
    assert_ok(start("id,sum,kind,day\n\" 007,\"\"x\",1.50,u,\n\n,,,\n", request));
    assert_int_equal(batch.rows.count, 2);
    assert_string_equal(batch.kept[0], " 007,\"x");
    assert_string_equal(batch.kept[1], "1.50");
    assert_true(isnan(number_at(&batch.rows, 1, "sum")));
    assert_ok(start("id,sum,kind,day,y\n1,1,u,,no\n,,,,\n", request));
    assert_int_equal(batch.rows.count, 1);
    assert_refused(start("sum,kind,day\n", request), ADANET_ERR_USAGE, "no column 'id'");
}

static void test_validation_rows_do_not_shape_the_encoder(void **state)
{
    (void)state;
    struct dataset_request request = {.table = table_of("x,w,y\n1,2,a\n3,2,b\n"),
                                      .valid = table_of("y;x\nb;100\nc;5\n")};
    assert_ok(load_request(request, "'target': 'y', 'weight': 'w'"));
    assert_int_equal(loaded->training_count, 2);
    assert_int_equal(loaded->rows.count, 4);
    assert_true(fabs(loaded->encoder->numbers->center - 2) <= 0.5);
    assert_near(number_at(&loaded->rows, 2, "x"), 100, 1e-6);
    assert_near(loaded->rows.weights[2], 1, 0);
    request.valid = table_of("x,y\n");
    assert_refused(load_request(request, "'target': 'y'"), ADANET_ERR_DATA, "new.csv has no row");
}

int run_scan_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_columns_are_found_however_they_come),
        cmocka_unit_test(test_a_model_without_a_header),
        cmocka_unit_test(test_one_column_of_decimal_commas),
        cmocka_unit_test(test_spellings_that_training_never_showed),
        cmocka_unit_test(test_the_model_settles_what_a_file_cannot),
        cmocka_unit_test(test_trouble_is_counted_or_refused),
        cmocka_unit_test(test_far_and_newly_blank_values_are_told),
        cmocka_unit_test(test_wholly_unreadable_inputs_are_refused),
        cmocka_unit_test(test_a_name_never_matches_another_column),
        cmocka_unit_test(test_kept_columns_and_empty_rows),
        cmocka_unit_test(test_validation_rows_do_not_shape_the_encoder),
    };
    return cmocka_run_group_tests_name("scan", tests, NULL, close_scan);
}
