/* A reported score is one that new rows would get. */
#include <math.h>

#include "adanet/base/memory.h"
#include "adanet/base/random.h"
#include "tests/search/harness.h"

#include "tests/support/check.h"

#define BRIEF_AUTO "'preset': 'fast', 'max_iterations': 1, 'max_flops': 3e8"

/* Learns noise by heart, at a rate that makes its held-out loss jump about. */
#define RESTLESS                                                                              \
    "'max_iterations': 1, 'steps': 160, 'batch_size': 16, 'optimizer': {'learning_rate': "    \
    "0.05, 'schedule': {'name': 'constant'}}, 'generator': {'name': 'pool', 'candidates': [{" \
    "'name': 'dnn', 'hidden_units': [8]}]}"

static double fold_number(const char *run, int fold, const char *key)
{
    return query_number(run, "SELECT folds ->> '$[%d].%s' FROM subnetworks", fold, key);
}

static void test_no_fold_picks_its_step_on_its_own_rows(void **state)
{
    (void)state;
    int lucky_folds = 0;
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct attempt attempt = {"steps", .data = toy_file(TOY_NOISE, 300, seed)};
        assert_ok(try_search(attempt, RESTLESS ", 'folds': 5"));
        for (int fold = 1; fold < 5; fold++) {
            assert_near(fold_number("steps", fold, "steps"), fold_number("steps", 0, "lowest_step"),
                        0);
            assert_near(fold_number("steps", fold, "best_step"),
                        fold_number("steps", fold, "steps"), 0);
        }
        lucky_folds +=
            fold_number("steps", 0, "best_step") == fold_number("steps", 0, "lowest_step");
    }
    assert_in_range(lucky_folds, 0, 2);
}

static void test_stopping_early_gives_one_model_on_any_threads(void **state)
{
    (void)state;
    const char *data = toy_file(TOY_NOISE, 300, 1);
    assert_ok(try_search((struct attempt){"one", .data = data}, RESTLESS ", 'threads': 1"));
    assert_ok(try_search((struct attempt){"many", .data = data}, RESTLESS ", 'threads': 6"));
    assert_int_equal(model_hash("many"), model_hash("one"));
}

struct table {
    int groups, group_size;
    bool has_classes;
    double signal; /* the target's shift of the first input */
};

static const char *table_file(const char *name, struct table table, uint64_t seed)
{
    struct buffer text = {0};
    buffer_add_text(&text, "a,b,c,id,y\n");
    for (int row = 0; row < table.groups * table.group_size; row++) {
        int group = row / table.group_size;
        uint64_t key = random_bits(random_key(seed, name), (uint64_t)group);
        double y = table.has_classes ? 2 * (group % 2) - 1 : random_normal(key, 3);
        for (uint64_t i = 0; i < 3; i++)
            buffer_printf(&text, "%.4f,",
                          random_normal(key, i) + (i == 0 ? table.signal * y : 0) +
                              0.05 * random_normal(key + i, 4 + (uint64_t)row));
        buffer_printf(&text, "g%d,%.4f\n", group, y);
    }
    const char *path = scratch_file(name, text.data);
    buffer_free(&text);
    return path;
}

/* Over some tables, as shares of a constant's error. */
struct errors {
    double mean_reported, worst_on_new_rows;
};

static struct errors errors_on(struct table table)
{
    enum { TABLES = 3 };
    const char *metric = table.has_classes ? "log_loss" : "rmse";
    double constant = table.has_classes ? M_LN2 : 1;
    struct errors errors = {0};
    for (uint64_t seed = 0; seed < TABLES; seed++) {
        assert_ok(try_search((struct attempt){"tiny", .data = table_file("tiny.csv", table, seed)},
                             BRIEF_AUTO ", 'data': {'group': 'id'}"));
        errors.mean_reported +=
            summary_score("scores", metric) / summary_score("constant", metric) / TABLES;
        struct table fresh = {300, 1, table.has_classes, table.signal};
        double error = model_score("tiny", table_file("new.csv", fresh, seed), metric) / constant;
        errors.worst_on_new_rows = fmax(errors.worst_on_new_rows, error);
    }
    return errors;
}

static void test_noise_gives_about_a_constant(void **state)
{
    (void)state;
    static const struct table tables[] = {
        {10, 1, true, 0}, {40, 1, true, 0}, {12, 1, false, 0}, {50, 6, true, 0}};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct errors errors = errors_on(tables[i]);
        /* Ten rows of noise are at times as easy to tell apart as ten with a signal. */
        assert_true(errors.mean_reported > (tables[i].groups > 10 ? 0.95 : 0.8));
        assert_true(errors.worst_on_new_rows < 1.3);
    }
}

static void test_separable_rows_are_learned_but_leave_a_doubt(void **state)
{
    (void)state;
    struct errors errors = errors_on((struct table){20, 1, true, 3});
    assert_true(errors.worst_on_new_rows < 0.4);
    assert_true(errors.mean_reported > 0.9 * -log(21.0 / 22) / M_LN2);
}

static void test_a_stalled_search_collects_no_lucky_gains(void **state)
{
    (void)state;
    const char *lucky = "FROM ensemble_records WHERE reason LIKE '%no more than luck'";
    double turned_down = 0;
    for (int seed = 0; seed < 6; seed++) {
        struct attempt attempt = {"long", .data = toy_file(TOY_REGRESSION, 100, (uint64_t)seed)};
        assert_ok(try_search(attempt, SMALL_POOL ", 'folds': 3, 'max_iterations': 20"));
        turned_down += query_number("long", "SELECT count(*) %s", lucky);
        assert_near(query_number("long", "SELECT count(*) %s AND iteration <= 4", lucky), 0, 0);
    }
    assert_true(turned_down > 0);
}

static void test_a_replay_keeps_the_passes_over_the_rows(void **state)
{
    (void)state;
    assert_ok(
        try_search((struct attempt){"found", .data = toy_file(TOY_BINARY, 300, 1)}, RESTLESS));
    for (int rows = 90; rows <= 900; rows *= 10) {
        struct attempt replay = {"again", toy_file(TOY_BINARY, rows, 2), .replay = "found"};
        assert_ok(try_search(replay, "%s", ""));
        assert_near(query_number("again", "SELECT spec ->> 'steps' FROM subnetworks"),
                    160.0 * rows / 300, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_no_fold_picks_its_step_on_its_own_rows),
        cmocka_unit_test(test_stopping_early_gives_one_model_on_any_threads),
        cmocka_unit_test(test_noise_gives_about_a_constant),
        cmocka_unit_test(test_separable_rows_are_learned_but_leave_a_doubt),
        cmocka_unit_test(test_a_stalled_search_collects_no_lucky_gains),
        cmocka_unit_test(test_a_replay_keeps_the_passes_over_the_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
