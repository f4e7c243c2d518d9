/* Searches whose writes fail, and searches that are killed. What a kill leaves behind depends only
 * on which write it comes before, so moments are counted in writes: no clock decides them. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"
#include "adanet/base/random.h"
#include "tests/faults/aftermath.h"
#include "tests/faults/disk.h"

#include "tests/support/check.h"

#define RUN "run"
#define ONE_ITERATION TINY_SEARCH ", 'max_iterations': 1"
#define TWO_ITERATIONS TINY_SEARCH ", 'max_iterations': 2"

struct witness {
    int iterations; /* told as finished */
    int mid_training_resumes;
};

static void watch_messages(void *witness, adanet_level level, const char *text)
{
    if (level == ADANET_WARNING && strstr(text, "checkpoint"))
        fail_msg("%s", text);
    ((struct witness *)witness)->mid_training_resumes += strstr(text, "in mid-training") != NULL;
}

static void watch_progress(void *witness, const char *json)
{
    ((struct witness *)witness)->iterations += strstr(json, "\"event\":\"iteration\"") != NULL;
}

static adanet_observer observer_of(struct witness *witness)
{
    return (adanet_observer){sizeof(adanet_observer), witness, watch_messages, watch_progress,
                             NULL};
}

static long count_writes(struct attempt attempt, const char *keys)
{
    disk_arm(DISK_FAILS_ONCE, NEVER);
    assert_ok(try_search(attempt, "%s", keys));
    return disk_disarm();
}

/* False if the search ended before its `nth` write. */
static bool kill_search(struct attempt attempt, const char *keys, long nth)
{
    pid_t child = fork_test();
    if (child == 0) {
        disk_arm(DISK_KILLS, nth);
        assert_ok(try_search(attempt, "%s", keys));
        _exit(0);
    }
    int status = wait_for(child);
    assert_true(status == 0 || status == 128 + SIGKILL);
    assert_whole(attempt.run);
    return status != 0;
}

/* Enough checkpoints that their writes outnumber the database's, whatever the generator does. */
static const char *with_checkpoints(struct attempt unbroken, const char *keys)
{
    assert_ok(try_search(unbroken, "%s", keys));
    double steps = query_number(
        unbroken.run, "%s",
        strstr(keys, "classic")
            ? "SELECT max(global_step) FROM iterations"
            : "SELECT sum(json_extract(value, '$.steps')) FROM subnetworks, json_each(folds)");
    return quoted("%s, 'checkpoint_steps': %d", keys, (int)(steps / 70) | 1);
}

/* A run is killed up to four times on its way, so most resumes are killed in their turn. */
static void test_kills_at_random_moments(void **keys_given)
{
    enum { KILLS = 40, KILLS_PER_RUN = 4 };
    struct witness *witness =
        mmap(NULL, sizeof *witness, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(witness, MAP_FAILED);
    adanet_observer observer = observer_of(witness);
    struct attempt attempt = {RUN, toy_file(TOY_CLASSES, 200, 1), .observer = &observer};
    const char *keys = with_checkpoints(attempt, *keys_given);
    struct outcome unbroken = outcome_of(RUN);
    assert_true(summary_number("iterations") >= 2);
    uint32_t writes = (uint32_t)count_writes(attempt, keys);

    attempt.resumes = true;
    uint64_t seed = random_key(8, *keys_given);
    int kills = 0;
    for (int draw = 0; kills < KILLS;) {
        remove_run(RUN);
        for (int i = 0; i < KILLS_PER_RUN; i++, kills++) {
            if (!kill_search(attempt, keys, random_below(seed, draw++, writes / 2))) {
                assert_int_equal(model_hash(RUN), unbroken.model);
                break;
            }
        }
        assert_resumes(attempt, keys, unbroken);
    }
    print_message("%d of %d resumed in mid-training\n", witness->mid_training_resumes, kills);
    assert_true(witness->mid_training_resumes >= 3);
    munmap(witness, sizeof *witness);
}

static void test_a_kill_at_every_write(void **state)
{
    (void)state;
    struct witness witness = {0};
    adanet_observer observer = observer_of(&witness);
    struct attempt attempt = {RUN, tiny_table(), .observer = &observer};
    remove_run(RUN); /* overwriting an earlier test's run would take other writes */
    long writes = count_writes(attempt, ONE_ITERATION);
    struct outcome unbroken = outcome_of(RUN);
    for (long nth = 0; nth < writes; nth++) {
        remove_run(RUN);
        assert_true(kill_search(attempt, ONE_ITERATION, nth));
        assert_resumes(attempt, ONE_ITERATION, unbroken);
    }
    print_message("%ld writes\n", writes);
}

static void assert_tells_the_fault(adanet_status status, enum disk_fault fault, const char *place)
{
    assert_int_equal(status, ADANET_ERR_IO);
    if (!strstr(test_error.message, "must have room"))
        assert_contains(test_error.message, strerror(fault == DISK_FILLS ? ENOSPC : EIO));
    assert_contains(test_error.message, place);
    assert_null(strchr(test_error.message, '\n'));
}

static void test_every_write_of_a_search_fails(void **fault_given)
{
    enum disk_fault fault = *(enum disk_fault *)*fault_given;
    struct witness witness = {0};
    adanet_observer observer = observer_of(&witness);
    struct attempt attempt = {RUN, tiny_table(), .observer = &observer};
    remove_run(RUN);
    long writes = count_writes(attempt, TWO_ITERATIONS), refusals = 0;
    struct outcome unbroken = outcome_of(RUN);
    uint64_t last_files = 0;
    for (long nth = 0; nth < writes; nth++) {
        remove_run(RUN);
        witness.iterations = 0;
        disk_arm(fault, nth);
        adanet_status status = try_search(attempt, TWO_ITERATIONS);
        assert_true(disk_disarm() > nth);

        /* What follows a commit, such as folding its log in, may fail unnoticed. */
        if (status == ADANET_OK)
            assert_int_equal(model_hash(RUN), unbroken.model);
        else
            assert_tells_the_fault(status, fault, scratch_path(RUN));
        refusals += status != ADANET_OK;
        if (last_files == hash_files(RUN))
            continue;
        last_files = hash_files(RUN);
        assert_int_equal(count_files(RUN, "*.partial-*"), 0);
        assert_true(assert_whole(RUN) >= witness.iterations);
        assert_true(witness.iterations == 0 || path_exists(model_file(RUN)));
        assert_resumes(attempt, TWO_ITERATIONS, unbroken);
    }
    print_message("%ld writes, %ld of which ended the search\n", writes, refusals);
    assert_true(refusals > writes / 2);
}

/* The earlier run stays whole, or the new one has taken its place; they are never mixed. */
static void test_every_write_of_an_overwrite_fails(void **state)
{
    (void)state;
    static const char keys[] = ONE_ITERATION ", 'seed': 5";
    struct attempt attempt = {RUN, .data = tiny_table()};
    assert_ok(try_search(attempt, "%s, 'thinning': 0", keys));
    uint64_t later_unthinned = model_hash(RUN);
    assert_ok(try_search(attempt, keys));
    struct outcome later = outcome_of(RUN), earlier = {0};
    int kept = 0;
    for (long nth = 0;; nth++) {
        if (outcome_of(RUN).rows != earlier.rows) {
            assert_ok(try_search(attempt, TWO_ITERATIONS));
            earlier = outcome_of(RUN);
        }
        disk_arm(DISK_FAILS_ONCE, nth);
        (void)try_search(attempt, keys);
        if (disk_disarm() <= nth)
            break;
        assert_whole(RUN);
        bool has_model = path_exists(model_file(RUN));
        if (has_model && model_hash(RUN) == earlier.model) {
            assert_int_equal(outcome_of(RUN).rows, earlier.rows);
            kept++;
        } else {
            assert_int_equal(assert_whole(RUN), 1);
            assert_true(!has_model || model_hash(RUN) == later.model ||
                        model_hash(RUN) == later_unthinned);
            assert_resumes(attempt, keys, later);
        }
    }
    assert_true(kept > 10);
}

static void test_every_write_of_a_prediction_fails(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){RUN, .data = tiny_table()}, TWO_ITERATIONS));
    const char *rows = toy_file(TOY_BINARY, 5000, 2),
               *output = scratch_path("output/predicted.csv");
    adanet_model *model;
    adanet_table *table;
    assert_ok(adanet_model_load(model_file(RUN), &model, &test_error));
    assert_ok(adanet_table_from_files(&rows, 1, &table, &test_error));
    assert_ok(directory_make(scratch_path("output"), &test_error));
    for (enum disk_fault fault = DISK_FAILS_ONCE; fault <= DISK_FILLS; fault++) {
        scratch_file("output/predicted.csv", "earlier predictions");
        uint64_t earlier = hash_files("output");
        for (long nth = 0;; nth++) {
            disk_arm(fault, nth);
            adanet_status status =
                adanet_model_predict_file(model, table, NULL, output, NULL, &test_error);
            if (disk_disarm() <= nth) {
                assert_ok(status);
                assert_true(nth >= 5); /* to make, write, sync, rename and sync the folder */
                break;
            }
            assert_tells_the_fault(status, fault, output);
            if (disk_failed_on_folder()) /* after the rename */
                scratch_file("output/predicted.csv", "earlier predictions");
            assert_int_equal(hash_files("output"), earlier);
        }
    }
    adanet_table_free(table);
    adanet_model_free(model);
}

int main(int count, char **words)
{
    cmocka_set_test_filter(count > 1 ? words[1] : NULL);
    static char classic[] = "'preset': 'classic', 'max_iteration_steps': 80, 'batch_size': 16,"
                            " 'max_iterations': 3, 'threads': 2";
    static char automatic[] =
        "'preset': 'default', 'max_flops': 1e9, 'max_iterations': 3, 'folds': 3,"
        " 'max_iteration_steps': 25, 'threads': 2";
    static enum disk_fault fails_once = DISK_FAILS_ONCE, fills = DISK_FILLS;
    const struct CMUnitTest tests[] = {
        {"kills under classic", test_kills_at_random_moments, .initial_state = classic},
        {"kills under default", test_kills_at_random_moments, .initial_state = automatic},
        cmocka_unit_test(test_a_kill_at_every_write),
        {"one write fails", test_every_write_of_a_search_fails, .initial_state = &fails_once},
        {"the disk fills", test_every_write_of_a_search_fails, .initial_state = &fills},
        cmocka_unit_test(test_every_write_of_an_overwrite_fails),
        cmocka_unit_test(test_every_write_of_a_prediction_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
