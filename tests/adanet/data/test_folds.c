#include <string.h>

#include "adanet/data/folds.h"
#include "tests/adanet/data/fixture.h"

enum { MOST_ROWS = 300 };
static struct folds folds;
static int holder[MOST_ROWS]; /* the fold that holds each row out, or -1 */

static int free_folds(void **state)
{
    (void)state;
    folds_free(&folds);
    return 0;
}

static void check_fold(int index)
{
    const struct fold *fold = &folds.items[index];
    assert_true(fold->training.count > 0);
    for (size_t i = 0; i < fold->held_out.count; i++) {
        uint32_t held = fold->held_out.items[i];
        assert_true(holder[held] < 0 && (i == 0 || held > fold->held_out.items[i - 1]));
        holder[held] = index;
        for (size_t j = 0; j < fold->training.count; j++) {
            uint32_t trained = fold->training.items[j];
            if (trained == held ||
                (loaded->groups && loaded->groups[trained] == loaded->groups[held]) ||
                (loaded->times && loaded->times[trained] >= loaded->times[held]))
                fail_msg("fold %d trains on row %u and holds out row %u", index, trained, held);
        }
    }
}

/* Splits the loaded table, and checks what holds for every split. */
static void split(int count, double holdout, uint64_t seed)
{
    folds_free(&folds);
    assert_ok(folds_make(loaded, count, holdout, seed, &listener, &folds, &test_error));
    memset(holder, -1, sizeof holder);
    for (int f = 0; f < folds.count; f++)
        check_fold(f);
}

static size_t count_held(int fold, float label)
{
    size_t count = 0;
    for (size_t row = 0; row < loaded->training_count; row++)
        count += holder[row] == fold && loaded->rows.targets[row] == label;
    return count;
}

static void test_classes_are_spread_evenly(void **state)
{
    (void)state;
    assert_ok(load(rows_of("x,y", 200, "{?},{4}"), "'target': 'y'"));
    split(5, 0, 1);
    assert_int_equal(folds.count, 5);
    for (int f = 0; f < 5; f++) {
        assert_int_equal(folds.items[f].training.count, 160);
        for (int label = 0; label < 4; label++)
            assert_int_equal(count_held(f, (float)label), 10);
    }
    split(1, 0.2, 1);
    assert_int_equal(folds.count, 1);
    for (int label = 0; label < 4; label++)
        assert_int_equal(count_held(0, (float)label), 10);
    split(1, 0, 1);
    assert_int_equal(folds.items->training.count, 200);
}

static void test_regression_is_spread_by_rank_and_seed(void **state)
{
    (void)state;
    int first[MOST_ROWS];
    assert_ok(load(rows_of("x,y", 200, "{?},{}.5"), "'target': 'y'"));
    split(5, 0, 1);
    for (int row = 0; row < 200; row += 5) {
        int seen = 0;
        for (int i = row; i < row + 5; i++)
            seen |= 1 << holder[i];
        assert_int_equal(seen, 31);
    }
    memcpy(first, holder, sizeof first);
    split(5, 0, 1);
    assert_memory_equal(first, holder, sizeof first);
    split(5, 0, 2);
    assert_memory_not_equal(first, holder, sizeof first);
}

/* The first target is blank in the later half. There, the second has 10 "rare" rows and 90 others.
 */
static void load_half_blank(bool first_has_labels, const char *options)
{
    struct buffer csv = {0};
    buffer_add_text(&csv, "x,g,a,b\n");
    for (int row = 0; row < 200; row++) {
        buffer_printf(&csv, "%d.25,g%d,", row * 37 % 200, row / 2);
        if (row < 100 && first_has_labels)
            buffer_add_text(&csv, row / 2 % 2 ? "yes" : "no");
        else if (row < 100)
            buffer_printf(&csv, "%d.5", row);
        buffer_add_text(&csv, row >= 190 ? ",rare\n" : ",usual\n");
    }
    assert_ok(load(csv.data, quoted("'target': ['a', 'b'], %s", options)));
    assert_int_equal(loaded->training_count, 200);
    buffer_free(&csv);
}

static int count_held_rows(int fold, int first, int end)
{
    int count = 0;
    for (int row = first; row < end; row++)
        count += holder[row] == fold;
    return count;
}

static void test_rows_with_a_blank_first_target_go_by_the_next(void **state)
{
    (void)state;
    for (int c = 0; c < 4; c++) {
        bool has_groups = c / 2;
        load_half_blank(c % 2, has_groups ? "'group': 'g'" : "'ignore': 'g'");
        for (uint64_t seed = 0; seed < 10; seed++) {
            split(5, 0, seed);
            for (int f = 0; f < 5; f++) {
                assert_near(count_held_rows(f, 100, 190), 18, has_groups ? 0.12 : 0);
                assert_int_equal(count_held_rows(f, 190, 200), 2);
            }
            split(1, 0.2, seed);
            assert_int_equal(count_held_rows(0, 190, 200), 2);
        }
    }
}

static void test_tiny_classes_and_tables(void **state)
{
    (void)state;
    assert_ok(load("x,y\n1,a\n2,b\n3,b\n4,c\n", "'target': 'y'"));
    split(5, 0, 1);
    assert_int_equal(folds.count, 4);
    assert_contains(heard(), "too few rows for 5 folds, so 4 are used");
    split(1, 0.01, 1);
    assert_int_equal(folds.items->held_out.count, 1);
    split(1, 0.99, 1);
    assert_int_equal(folds.items->training.count, 1);
}

static void test_groups_stay_whole(void **state)
{
    (void)state;
    assert_ok(load(rows_of("g,x,y", 300, "g{50},{?},{2}"), "'target': 'y', 'group': 'g'"));
    split(5, 0, 1);
    for (int f = 0; f < 5; f++) {
        assert_int_equal(count_held(f, 0), 30);
        assert_int_equal(count_held(f, 1), 30);
    }
    split(1, 0.2, 1);
    assert_in_range(folds.items->held_out.count, 48, 72);

    assert_ok(load(rows_of("g,x,y", 30, "{3},{?},{2}"), "'target': 'y', 'group': 'g'"));
    split(5, 0, 1);
    assert_int_equal(folds.count, 3);
    assert_contains(heard(), "too few groups");
    assert_ok(load(rows_of("g,x,y", 30, "g,{?},{2}"), "'target': 'y', 'group': 'g'"));
    folds_free(&folds);
    assert_refused(folds_make(loaded, 5, 0, 1, NULL, &folds, &test_error), ADANET_ERR_DATA,
                   "column 'g' gives every row the same group; give `data.group`");
    assert_ok(load(rows_of("t,x,y", 30, "2018-03-04,{?},{2}"), "'target': 'y', 'time': 't'"));
    assert_refused(folds_make(loaded, 5, 0, 1, NULL, &folds, &test_error), ADANET_ERR_DATA,
                   "column 't' gives every row the same time; give `data.time`");
}

static void test_groups_that_share_a_target_count_as_one_row(void **state)
{
    (void)state;
    assert_ok(load(rows_of("g,x,y", 300, "g{50},{?},{2}"), "'target': 'y', 'group': 'g'"));
    split(5, 0, 1);
    assert_near(folds.independent_rows, 50, 1e-6);
    assert_ok(load(rows_of("g,x,y", 300, "g{25},{?},{2}"), "'target': 'y', 'group': 'g'"));
    split(5, 0, 1);
    assert_near(folds.independent_rows, 300, 0);
}

static void test_one_large_group_does_not_silence_the_lone_rows(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_add_text(&text, "g,x,y\n");
    for (int row = 0; row < 300; row++)
        buffer_printf(&text, "g%d,%d.5,%d\n", MAX(row, 29), row, row < 30 || row % 10 == 0);
    assert_ok(load(text.data, "'target': 'y', 'group': 'g'"));
    buffer_free(&text);
    split(5, 0, 1);
    assert_near(folds.independent_rows, 300 * 0.9 * 0.9, 1e-6);
}

static void test_time_holds_out_only_the_future(void **state)
{
    (void)state;
    assert_ok(load(rows_of("t,x,y", 300, "{100},{?},{2}"), "'target': 'y', 'time': 't'"));
    split(5, 0, 1);
    assert_int_equal(folds.count, 6);
    assert_int_equal(folds.items[0].training.count, 150);
    assert_int_equal(folds.items[5].training.count, 300);
    assert_int_equal(folds.items[5].held_out.count, 0);
    assert_int_equal(holder[99], 4);
    assert_int_equal(folds.items[4].held_out.count, 60);
    split(1, 0.1, 1);
    assert_int_equal(folds.count, 2);
    assert_int_equal(folds.items[0].held_out.count, 30);

    assert_ok(load(rows_of("t,x,y", 30, "{2},{?},{3}"), "'target': 'y', 'time': 't'"));
    split(5, 0, 1);
    assert_int_equal(folds.count, 2);
    assert_ok(load(rows_of("t,g,x,y", 300, "{},{200},{?},{2}"),
                   "'target': 'y', 'time': 't', 'group': 'g'"));
    split(5, 0, 1);
    assert_int_equal(folds.count, 4);
}

int run_fold_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_classes_are_spread_evenly),
        cmocka_unit_test(test_regression_is_spread_by_rank_and_seed),
        cmocka_unit_test(test_rows_with_a_blank_first_target_go_by_the_next),
        cmocka_unit_test(test_tiny_classes_and_tables),
        cmocka_unit_test(test_groups_stay_whole),
        cmocka_unit_test(test_groups_that_share_a_target_count_as_one_row),
        cmocka_unit_test(test_one_large_group_does_not_silence_the_lone_rows),
        cmocka_unit_test(test_time_holds_out_only_the_future),
    };
    return cmocka_run_group_tests_name("folds", tests, NULL, free_folds);
}
