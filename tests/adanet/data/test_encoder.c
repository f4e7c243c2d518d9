#include <stdlib.h>
#include <string.h>

#include "tests/adanet/data/fixture.h"

#define TARGET "'target': 'y'"

static void test_numbers_are_centred_as_doubles(void **state)
{
    (void)state;
    const char *five = "1000000000000.25,1\n1000000000000.5,2.5\n1000000000000.75,4\ninf,2.5\n,2.5";
    assert_ok(load(rows_of("x,y", 5, five), TARGET));
    const struct number_feature *x = loaded->encoder->numbers;
    assert_true(x->center == 1000000000000.5 && x->scale == 0.5 && x->has_missing);
    assert_memory_equal(loaded->rows.numbers, ((float[]){-0.5f, 0, 0.5f, 0.5f}), 4 * sizeof(float));
    assert_true(isnan(loaded->rows.numbers[4]));
    assert_int_equal(x->knot_count, 3);
    assert_near(loaded->encoder->targets->center, 2.5, 1e-12);
    assert_near(loaded->encoder->targets->scale, sqrt(0.9), 1e-12);
}

static void test_knots_span_a_sampled_column(void **state)
{
    (void)state;
    assert_ok(load(rows_of("x,y", 40000, "{}.5,{2}"), TARGET));
    const struct number_feature *x = loaded->encoder->numbers;
    assert_int_equal(x->knot_count, MAX_KNOTS);
    assert_near(x->knots[0], loaded->rows.numbers[0], 0.002);
    assert_near(x->knots[MAX_KNOTS - 1], loaded->rows.numbers[39999], 0.002);
    assert_near(x->center, 20000, 0.02);
    assert_near(x->scale, 20000, 0.02);
    assert_near(x->knots[MAX_KNOTS / 4], -0.5, 0.02);
}

static void test_mostly_zeros_keep_their_detail(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_printf(&text, "%s%s", rows_of("x,y", 20000, "0,{2}"), rows_of("", 1500, "1{}.5,{2}"));
    assert_ok(load(text.data, TARGET));
    assert_in_range(loaded->encoder->numbers->knot_count, 250, MAX_KNOTS);
    buffer_free(&text);
}

static uint32_t code_of(const char *text, double number)
{
    uint32_t code = UINT32_MAX;
    struct rows rows = {.codes = &code, .numbers = (float[1]){0}};
    assert_ok(encode_values(loaded->encoder, &(adanet_value){text, number}, 1, false, &rows,
                            &test_error));
    assert_true(code < (uint32_t)loaded->encoder->categories->level_count);
    return code;
}

static void test_unknown_levels_go_to_a_trained_code(void **state)
{
    (void)state;
    assert_ok(load("c,y\na,0\na,1\nb,0\nb,1\nb,1\nonce,0\ntwice,1\nnever,\n", TARGET));
    assert_int_equal(loaded->encoder->categories->level_count, 3);
    assert_int_equal(code_of("new", NAN), code_of("once", NAN));
    assert_int_equal(code_of("never", NAN), code_of("twice", NAN));
    assert_int_not_equal(code_of(" a ", NAN), code_of("new", NAN));

    assert_ok(load("c,y\na,0\na,1\na,1\n,0\n?,1\nNone,0\nNone,1\n", TARGET));
    assert_int_equal(loaded->encoder->categories->level_count, 3);
    assert_int_equal(code_of("new", NAN), loaded->rows.codes[3]);
    assert_int_not_equal(code_of("None", NAN), code_of(NULL, NAN));

    assert_ok(load("c,y\na,0\na,1\nb,0\nb,1\nb,1\n", TARGET));
    assert_int_equal(code_of("new", NAN), code_of("b", NAN));
}

static void test_spellings_of_one_level(void **state)
{
    (void)state;
    assert_ok(load("c,y\n1,0\n1.0,1\n2,0\n2,1\n2,1\n", TARGET ", 'categorical': 'c'"));
    assert_int_equal(loaded->encoder->categories->level_count, 2);
    assert_int_equal(code_of("1.00", NAN), loaded->rows.codes[1]);
    assert_int_equal(code_of(NULL, 1), loaded->rows.codes[0]);

    assert_ok(load("c,y\nTRUE,0\nyes,1\nfalse,0\nN,1\n0,1\n", TARGET));
    assert_int_equal(loaded->encoder->categories->level_count, 2);
    assert_int_equal(code_of("True", NAN), loaded->rows.codes[1]);

    assert_ok(load(rows_of("c,y", 2, "9007199254740992,0\n9007199254740993,1"),
                   TARGET ", 'categorical': 'c'"));
    assert_int_not_equal(loaded->rows.codes[0], loaded->rows.codes[1]);
}

static void test_look_alikes_are_one_level(void **state)
{
    (void)state;
    assert_ok(load("c,y\nNew York,Cheap\nnew\u00a0 york,cheap\nK\u00f6ln,cheap.\nKo\u0308ln,cheap\n"
                   "a,dear\na,dear\nA,dear\nA,dear\n",
                   TARGET));
    assert_int_equal(loaded->encoder->categories->level_count, 4);
    assert_int_equal(code_of("K\u00d6LN", NAN), loaded->rows.codes[3]);
    assert_int_equal(loaded->encoder->targets->label_count, 2);
    assert_string_equal(loaded->encoder->targets->labels[0], "cheap");
    assert_contains(heard(), "column 'y': 'Cheap' is read as 'cheap'; `data.categorical` keeps");

    const char *text = rows_of("genes,y", 2, "AaBb,low\nAABB,LOW\naabb,high\nAaBB,high\nccdd,low");
    assert_ok(load(text, TARGET ", 'categorical': 'genes'"));
    assert_int_equal(loaded->encoder->categories->level_count, 5);
    assert_int_equal(code_of("aabb", NAN), loaded->rows.codes[2]);
    assert_int_equal(lexicon_find(&loaded->encoder->columns->lexicon, &(adanet_value){"AAbb", NAN},
                                  &(struct conventions){.decimal = '.'}),
                     CODE_UNSEEN);
    assert_int_equal(loaded->encoder->targets->label_count, 3);
    assert_null(strstr(heard(), "column 'genes'"));
}

/* How many levels two spellings make, as an input, a target and a group alike. */
static int count_levels(const char *usual, int usual_rows, const char *other, int other_rows)
{
    struct buffer text = {0};
    buffer_add_text(&text, "c,g,y\n");
    for (int i = -20; i < usual_rows + other_rows; i++) {
        const char *cell = i < 0 ? "word" : i < usual_rows ? usual : other;
        buffer_printf(&text, "%s,%s,%s\n", cell, cell, cell);
    }
    assert_ok(load(text.data, TARGET ", 'group': 'g'"));
    int count = loaded->encoder->targets->label_count - 1;
    assert_int_equal(1 + (loaded->groups[20] != loaded->groups[loaded->rows.count - 1]), count);
    assert_ok(load(text.data, TARGET ", 'ignore': 'g'"));
    assert_int_equal(1 + (code_of(usual, NAN) != code_of(other, NAN)), count);
    buffer_free(&text);
    return count;
}

static void test_different_things_stay_different(void **state)
{
    (void)state;
    assert_int_equal(count_levels("mPa", 3, "MPa", 3), 2);
    assert_int_equal(count_levels("mPa", 100, "MPa", 6), 2);
    assert_int_equal(count_levels("mPa", 100, "MPa", 5), 1);
    assert_int_equal(count_levels("1.1", 9, "1.10", 9), 2);
    assert_int_equal(count_levels("1000", 9, "1E3", 9), 2);
    assert_int_equal(count_levels("1", 9, "1.0", 9), 1);
    assert_int_equal(count_levels("K\u00f6ln Ost", 9, "Ko\u0308ln\u00a0Ost", 9), 1);
    assert_int_equal(count_levels("117", 100, "0117", 2), 2);
    assert_int_not_equal(code_of("117.0", NAN), code_of("0117", NAN));

    assert_ok(
        load(rows_of("c,y", 9, "T,1\nt,01"), TARGET ", 'categorical': 'y', 'positive': '01'"));
    assert_int_not_equal(code_of("T", NAN), code_of("t", NAN));
    assert_string_equal(loaded->encoder->targets->labels[1], "01");
}

static void test_format_1_drops_zeros_and_spells_dates(void **state)
{
    (void)state;
    assert_ok(load(rows_of("c,d,y", 9, "word,2020-01-1{9},0\nword,,0\n07,9999-12-31,1"),
                   TARGET ", 'missing': '9999-12-31'"));
    cJSON *json = encoder_to_json(loaded->encoder);
    for (int is_old = 0; is_old < 2; is_old++) {
        struct encoder *encoder = NULL;
        assert_ok(encoder_from_json(json, &encoder, &test_error));
        struct rows rows = {.numbers = (float[PART_COUNT]){0}, .codes = (uint32_t[1]){0}};
        const adanet_value row[] = {{"7", NAN}, {"12/31/9999", NAN}};
        assert_ok(encode_values(encoder, row, 1, false, &rows, &test_error));
        assert_int_equal(rows.codes[0] == loaded->rows.codes[2], is_old);
        assert_int_equal(!isnan(rows.numbers[0]), is_old);
        encoder_free(encoder);
        cJSON_DeleteItemFromObject(json, "as_written");
    }
    cJSON_Delete(json);
}

static void test_seconds_are_missing_only_as_a_date(void **state)
{
    (void)state;
    assert_ok(
        load(rows_of("d,y", 9, "2020-01-1{9},k{2}"), TARGET ", 'missing': ['0', '1970-01-02']"));
    struct rows rows = {.numbers = (float[2 * PART_COUNT]){0}};
    const adanet_value days[] = {{NULL, 0}, {NULL, SECONDS_PER_DAY}};
    assert_ok(encode_values(loaded->encoder, days, 2, true, &rows, &test_error));
    assert_false(isnan(rows.numbers[0]));
    assert_true(isnan(rows.numbers[rows.number_count]));
}

static adanet_status encode_strictly(const char *text)
{
    struct rows rows = {.codes = (uint32_t[1]){0}};
    return encode_values(loaded->encoder, &(adanet_value){text, NAN}, 1, true, &rows, &test_error);
}

static void test_strict_takes_only_what_exports_know(void **state)
{
    (void)state;
    assert_ok(load(rows_of("c,y", 9, "New York,0\nOslo    ,1"), TARGET));
    assert_ok(encode_strictly(" NEW YORK    "));
    assert_ok(encode_strictly("#n/a"));
    static const char *const odd[] = {"nEw YoRk", "  Oslo", "Oslo     ", "Oslo\t", "#n/A"};
    for (size_t i = 0; i < COUNT_OF(odd); i++)
        assert_refused(encode_strictly(odd[i]), ADANET_ERR_DATA, "an export might not know it");
    assert_int_equal(code_of("  oSLO\t", NAN), loaded->rows.codes[1]);
}

static void test_whole_numbers_get_a_second_view(void **state)
{
    (void)state;
    assert_ok(load(rows_of("few,code,amount,y", 200, "{16},10{17},{17}.5,{2}"), TARGET));
    assert_int_equal(loaded->encoder->category_count, 1);
    assert_true(loaded->encoder->categories->from_numbers);
    assert_string_equal(level_at(&loaded->rows, 20, "code"), "103");
}

static const char *mixed_table(int rows)
{
    return rows_of("a,b,c,d,e,y", rows, "{?},w{7},20{23},201{9}-1{3}-1{8} 1{5}:00,{?},k{3}");
}

static char *encoder_text(const struct encoder *encoder)
{
    char *text = NULL;
    assert_ok(json_finish(encoder_to_json(encoder), &text, &test_error));
    return text;
}

static void test_threads_change_nothing(void **state)
{
    (void)state;
    struct dataset_request request = {.table = table_of(mixed_table(20000))};
    assert_ok(load_request(request, TARGET));
    uint64_t fingerprint = loaded->fingerprint;
    char *alone = encoder_text(loaded->encoder);
    assert_ok(pool_new(3, &request.pool, &test_error));
    assert_ok(load_request(request, TARGET));
    char *together = encoder_text(loaded->encoder);
    assert_true(loaded->fingerprint == fingerprint);
    assert_string_equal(together, alone);
    pool_free(request.pool);
    free(together);
    free(alone);
}

/* Puts each of several wrong values in the place of `item`, and does the same below it. */
static int count_refusals(cJSON *root, cJSON *item)
{
    int refusals = 0;
    for (cJSON *child = item->child; child; child = child->next)
        refusals += count_refusals(root, child);
    const cJSON wrongs[] = {{.type = cJSON_NULL},
                            {.type = cJSON_Array},
                            {.type = cJSON_String, .valuestring = "7fc00000"},
                            {.type = cJSON_Number, .valuedouble = -1},
                            {.type = cJSON_Number, .valuedouble = 1e10}};
    const cJSON saved = *item;
    for (size_t i = 0; i < COUNT_OF(wrongs); i++) {
        *item = wrongs[i];
        item->next = saved.next;
        item->string = saved.string;
        struct encoder *encoder = NULL;
        adanet_status status = encoder_from_json(root, &encoder, &test_error);
        assert_true(status == ADANET_OK || status == ADANET_ERR_DATA);
        /* Only names, spellings, flags, centers and scales can take some of these. */
        if (status == ADANET_OK && saved.string &&
            span_is_one_of(span_of(saved.string),
                           (const char *[]){"knots", "codes", "unknown_code", "missing_code",
                                            "level_count", "columns", "targets", NULL}))
            fail_msg("a wrong \"%s\" is accepted", saved.string);
        refusals += status != ADANET_OK;
        encoder_free(encoder);
    }
    *item = saved;
    return refusals;
}

static void test_json_round_trip_and_damage(void **state)
{
    (void)state;
    assert_ok(load(mixed_table(60), TARGET ", 'missing': ['-1', 'gone']"));
    char *want = encoder_text(loaded->encoder);
    cJSON *json = cJSON_Parse(want);
    struct encoder *copy = NULL;
    assert_ok(encoder_from_json(json, &copy, &test_error));
    char *got = encoder_text(copy);
    assert_string_equal(got, want);
    assert_true(count_refusals(json, json) > 500);
    encoder_free(copy);
    cJSON_Delete(json);
    free(got);
    free(want);
}

int run_encoder_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_are_centred_as_doubles),
        cmocka_unit_test(test_knots_span_a_sampled_column),
        cmocka_unit_test(test_mostly_zeros_keep_their_detail),
        cmocka_unit_test(test_unknown_levels_go_to_a_trained_code),
        cmocka_unit_test(test_spellings_of_one_level),
        cmocka_unit_test(test_look_alikes_are_one_level),
        cmocka_unit_test(test_different_things_stay_different),
        cmocka_unit_test(test_format_1_drops_zeros_and_spells_dates),
        cmocka_unit_test(test_seconds_are_missing_only_as_a_date),
        cmocka_unit_test(test_strict_takes_only_what_exports_know),
        cmocka_unit_test(test_whole_numbers_get_a_second_view),
        cmocka_unit_test(test_threads_change_nothing),
        cmocka_unit_test(test_json_round_trip_and_damage),
    };
    return cmocka_run_group_tests_name("encoder", tests, NULL, NULL);
}
