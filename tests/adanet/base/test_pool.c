#include <glob.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "adanet/base/system/pool.h"

#include "tests/support/check.h"

enum { OUTER_JOBS = 7, INNER_JOBS = 50 };

struct nest {
    struct pool *pool;
    atomic_int calls[INNER_JOBS];
    atomic_bool bad_thread;
};

static void inner_job(void *context, size_t index, int thread)
{
    struct nest *nest = context;
    atomic_fetch_add(&nest->calls[index], 1);
    if (thread < 0 || thread >= pool_threads(nest->pool))
        atomic_store(&nest->bad_thread, true);
}

static void outer_job(void *context, size_t index, int thread)
{
    struct nest *nest = context;
    if (index == 0 && thread != 0)
        atomic_store(&nest->bad_thread, true);
    pool_run(nest->pool, INNER_JOBS, inner_job, nest);
}

static void test_the_pool_runs_each_nested_job_once(void **state)
{
    (void)state;
    enum { REPEATS = 20 };
    for (int threads = 1; threads <= 4; threads++) {
        struct nest nest = {0};
        assert_ok(pool_new(threads, &nest.pool, &test_error));
        for (int i = 0; i < REPEATS; i++)
            pool_run(nest.pool, OUTER_JOBS, outer_job, &nest);
        pool_free(nest.pool);
        for (int i = 0; i < INNER_JOBS; i++)
            assert_int_equal(nest.calls[i], REPEATS * OUTER_JOBS);
        assert_false(nest.bad_thread);
    }
}

static void test_default_threads_honour_affinity(void **state)
{
    (void)state;
    cpu_set_t before, one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(pool_default_threads(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
}

static int count_running_threads(void)
{
    glob_t found;
    assert_int_equal(glob("/proc/self/task/*/stat", 0, NULL, &found), 0);
    int running = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *file = fopen(found.gl_pathv[i], "r");
        if (!file) /* the thread has ended since */
            continue;
        char status;
        running += fscanf(file, "%*[^)]) %c", &status) == 1 && status == 'R';
        (void)fclose(file);
    }
    globfree(&found);
    return running;
}

static void test_idle_threads_sleep(void **state)
{
    (void)state;
    struct nest nest = {0};
    assert_ok(pool_new(3, &nest.pool, &test_error));
    pool_run(nest.pool, INNER_JOBS, inner_job, &nest);
    bool asleep = false;
    for (int tries = 0; tries < 10000 && !asleep; tries++) {
        usleep(1000);
        asleep = count_running_threads() <= 1;
    }
    pool_free(nest.pool);
    assert_true(asleep);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_pool_runs_each_nested_job_once),
        cmocka_unit_test(test_default_threads_honour_affinity),
        cmocka_unit_test(test_idle_threads_sleep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
