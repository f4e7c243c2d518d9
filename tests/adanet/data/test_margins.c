/* Rows that are not data: preambles, second headers, units, totals and footers. */
#include <stdio.h>
#include <string.h>

#include "adanet/base/random.h"
#include "tests/adanet/data/fixture.h"

#define TARGET "'target': 'y'"
#define HEADER "region,x,y"

/* `rows` rows, in which x averages 4.5 and y 2, between the given lines. */
static const char *table(const char *top, int rows, const char *bottom)
{
    static char text[1 << 19];
    snprintf(text, sizeof text, "%s%s", rows_of(top, rows, "r{3},{10},{5}"), bottom);
    return text;
}

static uint64_t fingerprint_of(const char *text, const char *options)
{
    if (load(text, options) != ADANET_OK)
        fail_msg("%s\n%.80s...%s", test_error.message, text, text + MAX(strlen(text), 80) - 80);
    return loaded->fingerprint;
}

/* How many rows `predict` would take from the text. */
static size_t count_new_rows(const char *text)
{
    const struct scan_request request = {
        .table = table_of(text), .encoder = loaded->encoder, .observer = &listener};
    struct scan *scan = NULL;
    struct scan_batch batch;
    size_t rows = 0;
    assert_ok(scan_open(&request, &scan, &test_error));
    do {
        assert_ok(scan_next(scan, &batch, &test_error));
        rows += batch.rows.count;
    } while (batch.rows.count > 0);
    scan_close(scan);
    return rows;
}

static void test_what_is_no_row_is_left_out_with_a_note(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {HEADER "\n,kg,m/s", "", "1 row from line 2 is left out"},
        {HEADER "\nWhere?,How many?,How good?\nQID1,QID2,QID3", "", "2 rows from line 2"},
        {HEADER "\nAll,270,120", "", "`data.header_rows=1` keeps every row"},
        {HEADER, "Total,270,120\n", "1 row from line 62 is left out"},
        {HEADER, ",270,120", "`data.footer_rows=0` keeps every row"},
        {HEADER, "Yhteens\u00e4,270,120\n", "from line 62"},
        {HEADER, ",,\nGrand Total,,120\nAverage,4.5,2\n,,\nMade by us,,\n", "3 rows from line 63"},
        {HEADER, "\nSource: survey\n", "from line 63"},
        {HEADER, "Source: survey\n", "from line 62"},
        {HEADER, "\n(60 rows affected)\n\nAll rights reserved\n", "2 rows from line 63"},
        {"Station,Hilltop,\nHeight,812,m\nSince,May,1990\n\n" HEADER, "", "starts at line 5"},
    };
    uint64_t want = fingerprint_of(table(HEADER, 60, ""), TARGET);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = table(cases[i][0], 60, cases[i][1]);
        if (fingerprint_of(text, TARGET) != want)
            fail_msg("case %zu: %s", i, heard());
        assert_contains(heard(), cases[i][2]);
        assert_int_equal(count_new_rows(text), 60);
    }
}

/* The last rows come at every distance from the end of one of the reader's windows. */
static void test_totals_end_a_long_table(void **state)
{
    (void)state;
    for (int rows = 22900; rows < 24000; rows += 130) {
        char bottom[80];
        snprintf(bottom, sizeof bottom, "Total,%d,%d\n\nSource: us\n", rows / 2 * 9, rows * 2);
        assert_ok(load(table(HEADER, rows, bottom), TARGET));
        assert_int_equal(loaded->rows.count, rows);
    }
}

static void test_a_doubtful_row_is_refused_and_a_flag_settles_it(void **state)
{
    (void)state;
    static const char *const cases[][5] = {
        {(HEADER "\n,kg,kg"), "", "line 2: this may be a second header", "'header_rows': 2",
         "'header_rows': 1"},
        {HEADER, "Total,3,1\n", "line 62: this may be totals", "'footer_rows': 1",
         "'footer_rows': 0"},
        {HEADER, ",,120\nMean,,2\n",
         "`data.footer_rows=2` leaves it out, and `data.footer_rows=0` keeps it",
         "'footer_rows': 2", "'footer_rows': 0"},
    };
    uint64_t want = fingerprint_of(table(HEADER, 60, ""), TARGET);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = table(cases[i][0], 60, cases[i][1]);
        char options[80];
        assert_refused(load(text, TARGET), ADANET_ERR_DATA, cases[i][2]);
        snprintf(options, sizeof options, TARGET ", %s", cases[i][3]);
        assert_true(fingerprint_of(text, options) == want);
        snprintf(options, sizeof options, TARGET ", %s", cases[i][4]);
        assert_ok(load(text, options));
        assert_true(json_number(loaded->description, "rows", 0) > 60);
    }
    assert_refused(load(table(HEADER, 60, ",,\nNotes,,\nMade on,2024-01-02\n"), TARGET),
                   ADANET_ERR_DATA, "`data.footer_rows=2` leaves it out");
    assert_refused(load(table(HEADER, 60, "End of report,,\n"), TARGET), ADANET_ERR_DATA,
                   "`data.footer_rows=1` leaves it out");
    assert_refused(load(table(HEADER, 5, ""), TARGET ", 'footer_rows': 6"), ADANET_ERR_DATA,
                   "`data.footer_rows=6` is too many");
    assert_refused(load("Hilltop\n41.2 99.1 812\n1 2 3 4\n5 6 7 8\n2 4 6 8\n3 5 7 9\n1 3 5 7\n"
                        "2 3 5 7\n",
                        "'target': 3"),
                   ADANET_ERR_DATA, "`data.skip_lines`");
}

static void test_subtotals_are_refused_wherever_they_stand(void **state)
{
    (void)state;
    static const char *const endings[] = {"", "u,7,1\n", "u,7,1\nv,1,2\n\nSource: us\n"};
    for (size_t i = 0; i < 2 * COUNT_OF(endings); i++) {
        struct buffer text = {0};
        int rows = 0;
        buffer_add_text(&text, HEADER "\n");
        for (int group = 1; group <= (i % 2 ? 3 : 400); group++, rows += 3)
            buffer_printf(&text, "u,%d,1\nv,3,%d\nw%d total,%d,%d\n", 9 * group, group, group,
                          9 * group + 3, group + 1);
        buffer_add_text(&text, endings[i / 2]);
        assert_refused(load(text.data, TARGET), ADANET_ERR_DATA,
                       i / 2 ? "this is a subtotal" : "total");
        assert_refused(load(text.data, TARGET ", 'footer_rows': 1"), ADANET_ERR_DATA,
                       "line 4: this is a subtotal");
        if (i / 2 < 2) {
            assert_ok(load(text.data, TARGET ", 'footer_rows': 0"));
            assert_int_equal(loaded->rows.count, rows + i / 2);
        }
        buffer_free(&text);
    }
    assert_refused(load(table(HEADER, 60, "Total,270,120\nr1,2,3\n"), TARGET), ADANET_ERR_DATA,
                   "line 62: this is a subtotal");
}

static void test_subtotals_are_found_far_from_the_ends(void **state)
{
    (void)state;
    static const char *const middles[] = {"North Total,150000,20000", "SUBTOTAL,150000,20000",
                                          "Total Recall,9,1"};
    for (size_t i = 0; i < COUNT_OF(middles); i++) {
        struct buffer text = {0};
        buffer_add_text(&text, HEADER "\n");
        for (int row = 0; row < 60000; row++) {
            if (row == 30000)
                buffer_printf(&text, "%s\n", middles[i]);
            buffer_printf(&text, "r%d,%d,%d\n", row % 7, row % 11, row % 3 > 0);
        }
        if (i < 2)
            assert_refused(load(text.data, TARGET), ADANET_ERR_DATA, "30002: this is a subtotal");
        else
            assert_ok(load(text.data, TARGET));
        buffer_free(&text);
    }
}

static void test_joined_files_may_repeat_their_units(void **state)
{
    (void)state;
    uint64_t want = fingerprint_of(table(HEADER, 60, "r1,2,3\nr2,4,1\n"), TARGET);
    assert_true(
        fingerprint_of(table(HEADER "\n,kg,m/s", 60, HEADER "\r\n,kg,m/s\r\nr1,2,3\r\nr2,4,1\r\n"),
                       TARGET) == want);
    assert_true(
        fingerprint_of(table(HEADER "\n,kg,m/s", 60, HEADER "\nr1,2,3\nr2,4,1\n"), TARGET) == want);
}

static void test_odd_rows_stay(void **state)
{
    (void)state;
    static const char *const rows[] = {
        "r1,unknown,1", "new,unknown,1",    "r1,270,120",      "new,3,4",     "r1,,",
        "new,,",        "Total Recall,3,1", "r1,pending,n.d.", "new,<5,<0.1",
    };
    assert_ok(load(table(HEADER, 60, ""), TARGET));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char top[80];
        snprintf(top, sizeof top, HEADER "\n%s", rows[i]);
        assert_int_equal(count_new_rows(table(top, 60, "")), 61);
        assert_int_equal(count_new_rows(table(HEADER, 60, rows[i])), 61);
    }
    assert_int_equal(count_new_rows(rows_of(HEADER, 20, "Shell,2,1\nEsso,3,1\nTotal,4,1")), 60);
    assert_int_equal(count_new_rows(HEADER "\nGood,1,1\nPoor,1,1\nAverage,2,2\n"), 3);

    struct buffer doubling = {0};
    buffer_add_text(&doubling, "x,y\n");
    for (int i = 0; i < 20; i++)
        buffer_printf(&doubling, "%d,%d\n", 1 << i, 3 << i);
    assert_ok(load(doubling.data, TARGET));
    assert_int_equal(loaded->rows.count, 20);
    buffer_free(&doubling);
}

/* Long tails, gaps, stray words, names and rare levels, in tables of any length. */
static void test_random_rows_are_never_left_out(void **state)
{
    (void)state;
    enum { TRIALS = 500 };
    int refused = 0;
    assert_ok(load(table(HEADER, 60, ""), TARGET));
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        size_t rows = 1 + random_below(seed, 0, seed % 2 ? 15 : 250);
        uint32_t levels = 1U << random_below(seed, 1, 12);
        struct buffer text = {0};
        buffer_add_text(&text, "region,x,z\n");
        for (uint64_t row = 0, key = random_bits(seed, 2); row < rows; row++) {
            buffer_printf(&text, "r%u", random_below(key, 5 * row, levels));
            for (uint64_t i = 1; i < 5; i += 2) {
                uint32_t luck = random_below(key, 5 * row + i, 30);
                if (luck < 3)
                    buffer_add_text(&text, luck ? "," : ",unknown");
                else
                    buffer_printf(&text, ",%.2f", exp(2 * random_normal(~key, 5 * row + i)));
            }
            buffer_add_text(&text, "\n");
        }
        cJSON *description = NULL;
        if (dataset_inspect(&(struct dataset_request){.table = table_of(text.data)}, &description,
                            &test_error) == ADANET_OK)
            assert_int_equal(count_new_rows(text.data), rows);
        else
            refused++;
        cJSON_Delete(description);
        buffer_free(&text);
    }
    assert_in_range(refused, 0, TRIALS / 50);
}

static void test_a_blank_line_is_a_row_of_one_column(void **state)
{
    (void)state;
    assert_ok(load(rows_of("x,y", 30, "{?},{2}"), TARGET));
    assert_int_equal(count_new_rows("x\n1\n\n9\n"), 3);
    assert_int_equal(count_new_rows("x\r\n\r\n1\r\n9\r\n\r\n\x1a"), 4);
    assert_int_equal(count_new_rows("\n1\n\n9"), 4);
    assert_int_equal(count_new_rows("x,z\n1,1\n\n9,1\n\n"), 2);
}

int run_margin_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_is_no_row_is_left_out_with_a_note),
        cmocka_unit_test(test_totals_end_a_long_table),
        cmocka_unit_test(test_a_doubtful_row_is_refused_and_a_flag_settles_it),
        cmocka_unit_test(test_subtotals_are_refused_wherever_they_stand),
        cmocka_unit_test(test_subtotals_are_found_far_from_the_ends),
        cmocka_unit_test(test_joined_files_may_repeat_their_units),
        cmocka_unit_test(test_odd_rows_stay),
        cmocka_unit_test(test_random_rows_are_never_left_out),
        cmocka_unit_test(test_a_blank_line_is_a_row_of_one_column),
    };
    return cmocka_run_group_tests_name("margins", tests, NULL, NULL);
}
