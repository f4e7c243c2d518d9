/* Stopping a search in any phase, and what keeps the phases short. */
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "adanet/base/random.h"
#include "adanet/base/system/pool.h"
#include "tests/search/harness.h"

#include "adanet/plugin.h"
#include "tests/support/check.h"

/* It asks only once, so the search must remember. */
static int stop_at_zero(void *polls_left)
{
    return (*(int *)polls_left)-- == 0;
}

/* Cancels at the first poll, then at the second, and so on until the search ends unharmed. */
static void expect_same_bytes_after_any_poll(const char *keys)
{
    const char *data = toy_file(TOY_CLASSES, 90, 1);
    assert_ok(try_search((struct attempt){.run = "whole", .data = data}, "%s", keys));
    for (int poll = 0;; poll++) {
        int left = poll;
        adanet_observer observer = {sizeof observer, &left, .should_stop = stop_at_zero};
        struct attempt attempt = {
            .run = quoted("cut%d_%zu", poll, strlen(keys)), .data = data, .observer = &observer};
        adanet_status status = try_search(attempt, "%s", keys);
        assert_int_equal(status, left < 0 ? ADANET_CANCELLED : ADANET_OK);
        if (status == ADANET_OK) {
            assert_true(poll > 10);
            return;
        }
        attempt.resumes = true; /* the observer has had its say */
        assert_ok(try_search(attempt, "%s", keys));
        assert_true(model_hash(attempt.run) == model_hash("whole"));
    }
}

static void test_solved_weights_resume_from_any_poll(void **state)
{
    (void)state;
    expect_same_bytes_after_any_poll(SMALL_POOL ", 'folds': 2, 'threads': 1, 'max_iterations': 2");
}

static void test_lockstep_resumes_from_any_poll(void **state)
{
    (void)state;
    expect_same_bytes_after_any_poll(
        SMALL_POOL ", 'folds': 1, 'threads': 1, 'max_iterations': 2, 'ensemblers': [{'label': "
                   "'solved'}, {'label': 'trained', 'mixture_weights': 'trained'}]");
}

struct endless {
    int measured, allowed;
};

static void measure_for_ever(const adanet_host *host)
{
    struct endless *endless = host->context;
    adanet_spec *spec = host->propose(host, NULL, "linear");
    while (host->measure(spec))
        endless->measured++;
}

static int has_measured_enough(void *context)
{
    const struct endless *endless = context;
    return endless->measured >= endless->allowed;
}

static void test_a_generator_that_measures_is_cut_short(void **state)
{
    (void)state;
    struct endless endless = {.allowed = 5};
    adanet_generator generator = ADANET_GENERATOR("endless", measure_for_ever);
    generator.context = &endless;
    adanet_observer observer = {sizeof observer, &endless, .should_stop = has_measured_enough};
    struct attempt attempt = {.run = "endless", .generator = &generator, .observer = &observer};
    assert_refused(try_search(attempt, "'threads': 1"), ADANET_CANCELLED, "interrupted");
    assert_int_equal(endless.measured, 5);
}

enum { WIDE_COLUMNS = 200 };

static void read_every_column(const adanet_host *host)
{
    assert_int_equal(host->count(host->view, "table.numbers"), WIDE_COLUMNS);
    for (int i = -WIDE_COLUMNS - 1; i <= WIDE_COLUMNS; i++) {
        bool exists = i >= -WIDE_COLUMNS && i < WIDE_COLUMNS;
        const char *name = exists ? quoted("x%d", (i + WIDE_COLUMNS) % WIDE_COLUMNS) : "";
        assert_string_equal(host->text(host->item(host->view, "table.numbers", i), "name", ""),
                            name);
        assert_string_equal(host->text(host->view, quoted("table.numbers.%d.name", i), ""), name);
    }
    host->set_number(host->propose(host, NULL, "linear"), "steps", 1);
}

static void test_a_generator_reads_a_long_list_from_either_end(void **state)
{
    (void)state;
    struct buffer table = {0};
    for (int c = 0; c < WIDE_COLUMNS; c++)
        buffer_printf(&table, "x%d,", c);
    buffer_add_text(&table, "y\n");
    for (uint64_t i = 0; i < 30; i++)
        for (uint64_t c = 0; c <= WIDE_COLUMNS; c++)
            buffer_printf(&table, "%.3f%c", random_normal(c, i), c < WIDE_COLUMNS ? ',' : '\n');
    const adanet_generator generator = ADANET_GENERATOR("reader", read_every_column);
    struct attempt attempt = {"wide", scratch_file("wide.csv", table.data),
                              .generator = &generator};
    buffer_free(&table);
    assert_ok(try_search(attempt, "'max_iterations': 1"));
}

static void wait_for_cancelling(void *context, size_t index, int thread)
{
    (void)thread;
    static atomic_bool other_has_begun;
    if (index == 1)
        other_has_begun = true;
    while (index == 0 ? !other_has_begun : !halt_is_due(context))
        sched_yield();
}

static void test_a_worker_hears_the_observer_while_the_caller_waits(void **state)
{
    (void)state;
    int left = 1;
    adanet_observer observer = {sizeof observer, &left, .should_stop = stop_at_zero};
    struct halt halt = halt_for(&observer);
    struct pool *pool;
    assert_ok(pool_new(2, &pool, &test_error));
    pool_run_heeding(pool, &halt, 2, wait_for_cancelling, &halt);
    pool_free(pool);
    assert_int_equal(left, -1);
    assert_refused(halt_check(&halt, &test_error), ADANET_CANCELLED, "interrupted");
}

static void test_many_classes_are_judged_on_a_sample_without_a_bias(void **state)
{
    (void)state;
    enum { CLASSES = 2000, ROWS = 3 * CLASSES };
    struct buffer table = {0};
    buffer_add_text(&table, "a,y\n");
    for (uint64_t i = 0; i < ROWS; i++)
        buffer_printf(&table, "%.3f,k%d\n", random_normal(1, i), (int)(i % CLASSES));
    struct attempt attempt = {.run = "many", .data = scratch_file("many.csv", table.data)};
    buffer_free(&table);
    assert_ok(try_search(attempt, "'generator': {'name': 'pool', 'candidates': [{}]}, 'folds': 3,"
                                  " 'max_iteration_steps': 1, 'max_iterations': 1"));
    assert_string_equal(json_text(last_summary(), "scored_on", ""), "sampled out-of-fold rows");
    const char *fact = "SELECT json_extract(value, '$.%s') FROM facts WHERE key = '%s'";
    assert_in_range(query_number("many", fact, "rows", "diagnostics"), 4190, (1 << 23) / CLASSES);
    assert_near(query_number("many", fact, "ensemblers[0].use_bias", "config"), 0, 0);
}

static void test_a_long_search_logs_norms_only_for_new_winners(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "long"},
                         SMALL_POOL ", 'folds': 2, 'max_iterations': 8"));
    double members = query_number("long", "SELECT sum(members) FROM iterations WHERE NOT defended");
    assert_true(members > 0);
    assert_near(query_number("long", "SELECT count(*) FROM summaries WHERE tag LIKE '%%_norms/%%'"),
                members, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_solved_weights_resume_from_any_poll),
        cmocka_unit_test(test_lockstep_resumes_from_any_poll),
        cmocka_unit_test(test_a_generator_that_measures_is_cut_short),
        cmocka_unit_test(test_a_generator_reads_a_long_list_from_either_end),
        cmocka_unit_test(test_a_worker_hears_the_observer_while_the_caller_waits),
        cmocka_unit_test(test_many_classes_are_judged_on_a_sample_without_a_bias),
        cmocka_unit_test(test_a_long_search_logs_norms_only_for_new_winners),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
