/* Fails the Nth allocation, for every N. Starting over for each would take minutes, so a job runs
 * once and forks at each allocation: the child sees it fail, and the parent goes on.
 *
 * The smallest search and a prediction fail at every allocation. Other jobs, and all under a
 * sanitizer, whose forks are slow, fail once at each call stack that no job has failed at yet. */
#include <execinfo.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"
#include "adanet/base/random.h"
#include "tests/faults/aftermath.h"
#include "tests/faults/snapshot.h"
#include "tests/support/allocations.h"

#include "tests/support/check.h"

#define RUN "run"

enum { MAX_FRAMES = 96, MAX_STACKS = 1 << 15 };

struct job {
    adanet_status (*run)(const struct job *job); /* releases all that it allocates */
    void (*check)(const struct job *job, adanet_status status);
    bool exhaustive;
    const char *folder, *data, *test, *keys, *config, *replay, *model, *output;
    struct outcome unbroken;
};

static struct {
    struct snapshot *snapshot;
    bool exhaustive, is_child;
    int own_frames; /* the test's part of each stack */
    long tries, bad_endings;
} current;

static uint64_t *last_files; /* shared with the children */

/* Only this program's frames count, and not those within SQLite or cJSON. */
static bool is_new_stack(void *const *frames, int count)
{
    extern const char __executable_start[], etext[];
    static uint64_t seen[MAX_STACKS];
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        uintptr_t address = (uintptr_t)frames[i];
        if (address >= (uintptr_t)__executable_start && address < (uintptr_t)etext)
            hash = random_bits(hash, address);
    }
    size_t slot = hash % MAX_STACKS;
    while (seen[slot] && seen[slot] != hash)
        slot = (slot + 1) % MAX_STACKS;
    bool is_new = !seen[slot];
    seen[slot] = hash;
    return is_new;
}

static bool fork_and_fail(long nth)
{
    void *frames[MAX_FRAMES];
    int frame_count = backtrace(frames, MAX_FRAMES) - current.own_frames;
    if (!is_new_stack(frames, frame_count) && !current.exhaustive)
        return false;

    current.tries++;
    snapshot_take(current.snapshot);
    pid_t child = fork_test();
    if (child == 0) {
        current.is_child = true;
        allocations.fails = NULL;
        return true;
    }
    if (wait_for(child) != 0) {
        print_error("\n...after allocation %ld failed, at\n", nth);
        backtrace_symbols_fd(frames, frame_count, STDERR_FILENO);
        current.bad_endings++;
    }
    snapshot_restore(current.snapshot);
    return false;
}

static int open_descriptors(void)
{
    int count = 0;
    for (int i = 0; i < SNAPSHOT_DESCRIPTORS; i++)
        count += fcntl(i, F_GETFD) >= 0;
    return count;
}

static void sweep(const struct job *job)
{
    const char *shelter = scratch_path("shelter");
    assert_ok(directory_make(job->folder, &test_error));
    assert_ok(directory_make(shelter, &test_error));
    void *frames[MAX_FRAMES];
    current.own_frames = backtrace(frames, MAX_FRAMES);
    current.snapshot = snapshot_open(job->folder, shelter);
    current.exhaustive = job->exhaustive && !SANITIZED;
    current.tries = current.bad_endings = allocations.count = 0;
    long live = allocations.live;
    int descriptors = open_descriptors();

    allocations.fails = fork_and_fail;
    adanet_status status = job->run(job);
    allocations.fails = NULL;

    long count = allocations.count;
    assert_int_equal(allocations.live - live, 0);
    assert_int_equal(open_descriptors(), descriptors);
    if (current.is_child && status != ADANET_OK)
        assert_contains(test_error.message, "memory");
    else
        assert_ok(status);
    job->check(job, status);
    if (current.is_child)
        _exit(0);

    snapshot_close(current.snapshot);
    print_message("%ld of %ld allocations failed in turn\n", current.tries, count);
    assert_true(current.tries > 0);
    assert_int_equal(current.bad_endings, 0);
}

/* ---- Searching ---- */

static adanet_status run_search(const struct job *job)
{
    adanet_table *table, *test = NULL;
    TRY(adanet_table_from_files(&job->data, 1, &table, &test_error));
    adanet_status status =
        job->test ? adanet_table_from_files(&job->test, 1, &test, &test_error) : ADANET_OK;
    adanet_search_options options = {
        .size = sizeof options,
        .run = job->folder,
        .config = job->config,
        .data = table,
        .test = test,
        .replay = job->replay,
    };
    char *summary = NULL;
    if (status == ADANET_OK)
        status = adanet_search(&options, &summary, &test_error);
    assert_int_equal(summary != NULL, status == ADANET_OK);
    adanet_free(summary);
    adanet_table_free(test);
    adanet_table_free(table);
    return status;
}

static bool lost_a_network_to_memory(void)
{
    return query_number(RUN, "SELECT count(*) FROM subnetworks WHERE status = 'failed' AND "
                             "reason LIKE '%%memory%%'") > 0;
}

/* A network that memory ran out on fails, and the search goes on if it has others. */
static void check_search(const struct job *job, adanet_status status)
{
    if (status == ADANET_OK) {
        assert_true(model_hash(RUN) == job->unbroken.model ||
                    (assert_whole(RUN) > 0 && lost_a_network_to_memory()));
        return;
    }
    assert_true(status == ADANET_ERR_NOMEM || status == ADANET_ERR_SEARCH);
    uint64_t files = hash_files(RUN);
    if (files == *last_files)
        return;
    *last_files = files;
    assert_int_equal(count_files(RUN, "*.partial-*"), 0);
    assert_whole(RUN);
    struct attempt again = {RUN, job->data, .replay = job->replay ? "original" : NULL};
    assert_resumes(again, job->keys, job->unbroken);
}

static struct job search_job(const char *data, const char *replay, const char *keys)
{
    remove_run(RUN);
    assert_ok(try_search((struct attempt){"unbroken", data, .replay = replay}, "%s", keys));
    return (struct job){
        .run = run_search,
        .check = check_search,
        .folder = scratch_path(RUN),
        .data = data,
        .keys = keys,
        .config = quoted("{'data': {'target': 'y'}, %s}", keys),
        .replay = replay ? scratch_path("%s", replay) : NULL,
        .unbroken = outcome_of("unbroken"),
    };
}

static void test_the_smallest_search(void **state)
{
    (void)state;
    struct job job = search_job(tiny_table(), NULL, TINY_SEARCH ", 'max_iterations': 1");
    job.exhaustive = true;
    sweep(&job);
}

static void test_the_auto_generator(void **state)
{
    (void)state;
    struct job job = search_job(toy_file(TOY_REGRESSION, 60, 1), NULL,
                                "'max_iteration_steps': 2, 'folds': 2, 'threads': 1,"
                                " 'max_iterations': 2, 'max_model_bytes': 1e5");
    job.test = toy_file(TOY_REGRESSION, 60, 2);
    sweep(&job);
}

static void test_a_forest(void **state)
{
    (void)state;
    struct job job = search_job(
        toy_file(TOY_CLASSES, 60, 1), NULL,
        "'generator': {'name': 'pool', 'candidates': [{'forest': {'trees': 30, 'depth': 2, "
        "'learning_rate': 1, 'max_indicated': 0}, 'inputs': [{'type': 'derived', 'keep': 4}]}]}, "
        "'folds': 2, 'threads': 1, "
        "'max_iterations': 1, 'checkpoint_steps': 5");
    sweep(&job);
}

#define LINKED_IN_LOCKSTEP                                                     \
    TINY_STEPS                                                                 \
    ", 'preset': 'classic', 'generator': {'name': 'linked', 'layer_size': 2}," \
    " 'fit': 'residual', 'force_grow': true, 'max_iterations': 2, 'checkpoint_steps': 2"

static int stop_in_the_second_iteration(void *context)
{
    (void)context;
    return count_files(RUN, "results.db") &&
           query_number(RUN, "SELECT count(*) FROM iterations") == 1;
}

static void test_resuming_in_lockstep(void **state)
{
    (void)state;
    struct job job = search_job(toy_file(TOY_CLASSES, 60, 1), NULL, LINKED_IN_LOCKSTEP);
    job.test = toy_file(TOY_CLASSES, 60, 2);
    adanet_observer observer = {sizeof observer, .should_stop = stop_in_the_second_iteration};
    assert_refused(
        try_search((struct attempt){RUN, job.data, .observer = &observer}, LINKED_IN_LOCKSTEP),
        ADANET_CANCELLED, "saved");
    sweep(&job);
}

static long doomed, first_progress;

static bool is_doomed(long nth)
{
    return nth == doomed;
}

static void note_progress(void *context, const char *json)
{
    (void)context, (void)json;
    first_progress = allocations.count;
}

static int stop_after_progress(void *context)
{
    (void)context;
    return first_progress > 0;
}

/* The networks start just before the first progress is told, so the failure is sought there. */
static void test_a_network_that_failed_stays_out_of_a_resumed_lockstep(void **state)
{
    (void)state;
    adanet_observer observer = {sizeof observer, .on_progress = note_progress,
                                .should_stop = stop_after_progress};
    const char *data = tiny_table();
    bool found = false;
    for (doomed = LONG_MAX; !found; doomed -= 7) {
        remove_run(RUN);
        first_progress = allocations.count = 0;
        allocations.fails = is_doomed;
        adanet_status status =
            try_search((struct attempt){RUN, data, .observer = &observer}, LINKED_IN_LOCKSTEP);
        allocations.fails = NULL;
        if (doomed == LONG_MAX)
            doomed = first_progress;
        /* Any other ending means that the networks' allocations have been passed. */
        assert_true(status == ADANET_CANCELLED || status == ADANET_OK);
        assert_ok(try_search((struct attempt){RUN, data, .resumes = true}, LINKED_IN_LOCKSTEP));
        found = query_number(RUN, "SELECT count(*) FROM subnetworks WHERE status = 'failed' AND "
                                  "reason LIKE '%%before the search was resumed'") > 0;
    }
}

static void test_replaying(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){"original", .data = tiny_table()},
                         TINY_SEARCH ", 'max_iterations': 1"));
    struct job job = search_job(tiny_table(), "original", "'threads': 1");
    job.test = toy_file(TOY_BINARY, 60, 2);
    sweep(&job);
}

/* ---- Predicting and evaluating ---- */

static uint64_t expected_files, expected_scores, scores;

static adanet_status use_model(const struct job *job, const adanet_model *model,
                               const adanet_table *table)
{
    char *text;
    TRY(adanet_model_evaluate(model, table, "{\"threads\": 1}", NULL, &text, &test_error));
    scores = random_key(0, text);
    adanet_free(text);
    return adanet_model_predict_file(model, table, "{\"threads\": 1, \"keep\": \"colour\"}",
                                     job->output, NULL, &test_error);
}

static adanet_status run_prediction(const struct job *job)
{
    adanet_model *model = NULL;
    adanet_table *table = NULL;
    adanet_status status = adanet_model_load(job->model, &model, &test_error);
    if (status == ADANET_OK)
        status = adanet_table_from_files(&job->data, 1, &table, &test_error);
    if (status == ADANET_OK)
        status = use_model(job, model, table);
    adanet_table_free(table);
    adanet_model_free(model);
    return status;
}

static void check_prediction(const struct job *job, adanet_status status)
{
    (void)job;
    if (status == ADANET_OK) {
        assert_int_equal(hash_files(RUN), expected_files);
        assert_int_equal(scores, expected_scores);
    } else {
        assert_int_equal(status, ADANET_ERR_NOMEM);
        assert_int_equal(count_files(RUN, "*"), 0);
    }
}

static void test_predicting_and_evaluating(void **state)
{
    (void)state;
    struct job job = search_job(toy_file(TOY_CLASSES, 60, 1), NULL, LINKED_IN_LOCKSTEP);
    job.run = run_prediction;
    job.check = check_prediction;
    job.exhaustive = true;
    job.model = model_file("unbroken");
    job.output = scratch_path(RUN "/predictions.csv");

    assert_ok(directory_make(job.folder, &test_error));
    assert_ok(run_prediction(&job));
    expected_files = hash_files(RUN);
    expected_scores = scores;
    remove_run(RUN);
    sweep(&job);
}

/* A child would find its parent's locks in its way. */
static int grant_lock(int descriptor, int command, ...)
{
    (void)descriptor;
    va_list args;
    va_start(args, command);
    if (command == F_GETLK)
        va_arg(args, struct flock *)->l_type = F_UNLCK;
    va_end(args);
    return 0;
}

int main(int count, char **words)
{
    cmocka_set_test_filter(count > 1 ? words[1] : NULL);
    last_files =
        mmap(NULL, sizeof *last_files, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    if (last_files == MAP_FAILED ||
        files->xSetSystemCall(files, "fcntl", (sqlite3_syscall_ptr)grant_lock) != SQLITE_OK)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_smallest_search),
        cmocka_unit_test(test_the_auto_generator),
        cmocka_unit_test(test_a_forest),
        cmocka_unit_test(test_resuming_in_lockstep),
        cmocka_unit_test(test_a_network_that_failed_stays_out_of_a_resumed_lockstep),
        cmocka_unit_test(test_replaying),
        cmocka_unit_test(test_predicting_and_evaluating),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
