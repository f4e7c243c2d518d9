/* What may happen to a search's folder: readers, rivals, damage, moves, and a lack of room. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"
#include "adanet/base/random.h"
#include "adanet/base/storage/sealed_file.h"
#include "tests/faults/aftermath.h"

#include "adanet/base/storage/output.h"
#include "tests/support/check.h"

#define RUN "run"
#define KEYS SMALL_POOL ", 'folds': 2, 'threads': 1, 'max_iterations': 3, 'checkpoint_steps': 25"

enum { SKIPPED = 77, NOBODY = 65534 };

static struct outcome unbroken;

static int search_unbroken(void **state)
{
    (void)state;
    assert_ok(try_search((struct attempt){.run = "unbroken"}, KEYS));
    unbroken = outcome_of("unbroken");
    return 0;
}

static int start_afresh(void **state)
{
    (void)state;
    remove_run(RUN);
    return 0;
}

/* Searches, and calls `poll` between any two rounds of training. */
static adanet_status search_polling(int (*poll)(void *context), void *context)
{
    adanet_observer observer = {sizeof observer, context, .should_stop = poll};
    return try_search((struct attempt){RUN, .observer = &observer, .resumes = true}, KEYS);
}

static bool has_checkpoint(void)
{
    return count_files(RUN, "checkpoint.bin") > 0;
}

static int stop_at_checkpoint(void *context)
{
    (void)context;
    return has_checkpoint();
}

/* ---- Readers and rivals ---- */

static int count_iterations(sqlite3 *reader)
{
    sqlite3_stmt *count;
    assert_int_equal(
        sqlite3_prepare_v2(reader, "SELECT count(*) FROM iterations", -1, &count, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_step(count), SQLITE_ROW);
    int iterations = sqlite3_column_int(count, 0);
    sqlite3_finalize(count);
    return iterations;
}

static int begin_reading(void *context)
{
    sqlite3 **reader = context;
    if (*reader || count_files(RUN, "results.db") == 0)
        return 0;
    assert_int_equal(sqlite3_open(scratch_path(RUN "/results.db"), reader), SQLITE_OK);
    assert_int_equal(sqlite3_exec(*reader, "BEGIN", NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(count_iterations(*reader), 0);
    return 0;
}

/* One that comes first finds a rollback journal, as on a network; one that comes later, a log. */
static void test_a_reader_holds_a_transaction_through_the_search(void **state)
{
    for (int comes_first = 0; comes_first <= 1; comes_first++) {
        start_afresh(state);
        sqlite3 *reader = NULL;
        if (comes_first) {
            assert_refused(search_polling(stop_at_checkpoint, NULL), ADANET_CANCELLED, "saved");
            begin_reading(&reader);
        }
        assert_ok(search_polling(begin_reading, &reader));
        assert_int_equal(count_iterations(reader), 0);
        assert_int_equal(outcome_of(RUN).rows, unbroken.rows);
        assert_int_equal(sqlite3_close(reader), SQLITE_OK);
        assert_int_equal(outcome_of(RUN).model, unbroken.model);
        assert_resumes((struct attempt){.run = RUN}, KEYS, unbroken);
    }
}

static int freeze_at_checkpoint(void *pipe_end)
{
    if (has_checkpoint() && write(*(int *)pipe_end, "", 1) == 1)
        pause();
    return 0;
}

static void test_a_live_search_keeps_others_out_and_a_dead_one_does_not(void **state)
{
    (void)state;
    int ends[2];
    char byte;
    assert_int_equal(pipe(ends), 0);
    pid_t rival = fork_test();
    if (rival == 0)
        _exit(search_polling(freeze_at_checkpoint, &ends[1]));
    close(ends[1]);
    assert_int_equal(read(ends[0], &byte, 1), 1);
    close(ends[0]);

    adanet_status overwriting = try_search((struct attempt){.run = RUN}, KEYS);
    adanet_status resuming = search_polling(NULL, NULL);
    kill(rival, SIGKILL);
    assert_int_equal(wait_for(rival), 128 + SIGKILL);
    assert_refused(overwriting, ADANET_ERR_BUSY, "another search is running");
    assert_int_equal(resuming, ADANET_ERR_BUSY);
    assert_true(has_checkpoint() && count_files(RUN, "search.lock") == 1);
    assert_resumes((struct attempt){.run = RUN}, KEYS, unbroken);
}

/* ---- Checkpoints ---- */

static int watch_files(void *early_models)
{
    assert_in_range(count_files(RUN, "checkpoint*"), 0, 1);
    if (path_exists(model_file(RUN)) && query_number(RUN, "SELECT count(*) FROM iterations") == 0) {
        assert_true(model_score(RUN, toy_file(TOY_BINARY, 300, 1), "log_loss") < 1);
        ++*(int *)early_models;
    }
    return 0;
}

static void test_the_first_candidate_gives_a_model_and_checkpoints_do_not_pile_up(void **state)
{
    (void)state;
    int early_models = 0;
    assert_ok(search_polling(watch_files, &early_models));
    /* The second candidate's 120 steps take five rounds. */
    assert_true(early_models >= 4);
    assert_int_equal(count_files(RUN, "*"), 2);
}

static void count_restarts(void *restarts, adanet_level level, const char *text)
{
    *(int *)restarts += level == ADANET_WARNING && strstr(text, "starts again");
}

static void test_a_damaged_checkpoint_is_ignored(void **state)
{
    const char *path = scratch_path(RUN "/checkpoint.bin");
    /* Each word of the header, the middle, and then cuts at the same places. */
    const size_t places[] = {0, 8, 16, 24, 32, 47, 2000};
    for (size_t i = 0; i < 2 * COUNT_OF(places); i++) {
        start_afresh(state);
        assert_refused(search_polling(stop_at_checkpoint, NULL), ADANET_CANCELLED, "saved");
        struct buffer bytes = {0};
        assert_ok(file_read(path, &bytes, &test_error));
        assert_true(places[i / 2] < bytes.size);
        if (i % 2)
            bytes.size = places[i / 2];
        else
            bytes.data[places[i / 2]] ^= 0x10;
        assert_ok(file_write(path, &bytes, &test_error));
        buffer_free(&bytes);

        int restarts = 0;
        adanet_observer observer = {sizeof observer, &restarts, .on_message = count_restarts};
        assert_resumes((struct attempt){RUN, .observer = &observer}, KEYS, unbroken);
        assert_int_equal(restarts, 1);
    }
}

static void test_a_sealed_file_of_any_length_comes_back_or_is_known_as_damaged(void **state)
{
    (void)state;
    enum { BLOCK = SEALED_BLOCK_BYTES, FIRST = 3 };
    static char given[3 * BLOCK], found[3 * BLOCK + 1];
    for (size_t i = 0; i < sizeof given; i++)
        given[i] = (char)random_bits(1, i);
    const char *path = scratch_path("sealed");
    const size_t sizes[] = {FIRST, BLOCK - 1, BLOCK, BLOCK + 1, sizeof given};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct sealed_writer writer;
        assert_ok(sealed_writer_open(&writer, path, &test_error));
        ARCHIVE(&writer.archive, given, FIRST);
        ARCHIVE(&writer.archive, given + FIRST, sizes[i] - FIRST);
        assert_ok(sealed_writer_close(&writer, ADANET_OK));

        struct sealed_reader reader;
        for (size_t asked = sizes[i] + 1; asked >= sizes[i] - 1; asked--) {
            assert_ok(sealed_reader_open(&reader, path, &test_error));
            assert_true(reader.is_intact);
            ARCHIVE(&reader.archive, found, asked);
            assert_int_equal(sealed_reader_close(&reader), asked == sizes[i]);
            if (asked <= sizes[i])
                assert_memory_equal(found, given, asked);
        }

        int descriptor = open(path, O_WRONLY);
        char other = (char)~given[sizes[i] / 2];
        assert_int_equal(pwrite(descriptor, &other, 1, (off_t)sizes[i] / 2), 1);
        close(descriptor);
        assert_ok(sealed_reader_open(&reader, path, &test_error));
        assert_false(reader.is_intact);
        sealed_reader_close(&reader);
    }
}

static void test_a_lost_or_damaged_model_is_written_again(void **state)
{
    (void)state;
    assert_ok(search_polling(NULL, NULL));
    assert_int_equal(truncate(model_file(RUN), 100), 0);
    assert_resumes((struct attempt){.run = RUN}, KEYS, unbroken);
    assert_int_equal(unlink(model_file(RUN)), 0);
    assert_resumes((struct attempt){.run = RUN}, KEYS, unbroken);
}

/* As the first release left a killed run: every iteration in the log, and no count in the lock. */
static void test_a_model_shows_that_a_log_was_lost(void **state)
{
    (void)state;
    const char *database = scratch_path(RUN "/results.db"), *early = scratch_path("early.db");
    assert_refused(search_polling(stop_at_checkpoint, NULL), ADANET_CANCELLED, "saved");
    assert_ok(file_copy(database, early, &test_error));
    assert_ok(search_polling(NULL, NULL));
    assert_int_equal(rename(early, database), 0);
    sqlite3 *client;
    assert_int_equal(sqlite3_open(database, &client), SQLITE_OK);
    assert_int_equal(sqlite3_exec(client, "PRAGMA journal_mode = WAL", NULL, NULL, NULL),
                     SQLITE_OK);
    sqlite3_close(client);

    adanet_results *results;
    assert_refused(adanet_results_open(database, &results, &test_error), ADANET_ERR_DATA,
                   "its log");
    assert_refused(search_polling(NULL, NULL), ADANET_ERR_DATA, "its log");
    assert_int_equal(model_hash(RUN), unbroken.model);
}

/* ---- Other places ---- */

/* Runs a test that changes its process for good. */
static void in_child(void (*test)(void))
{
    pid_t child = fork_test();
    if (child == 0) {
        test();
        _exit(0);
    }
    int status = wait_for(child);
    if (status == SKIPPED)
        skip();
    assert_int_equal(status, 0);
}

static void read_without_rights(void)
{
    if (geteuid() == 0 && setuid(NOBODY) != 0)
        _exit(SKIPPED);
    assert_int_equal(assert_whole("moved"), 3);
    assert_int_equal(outcome_of("moved").rows, unbroken.rows);
    assert_refused(try_search((struct attempt){"moved", .resumes = true}, KEYS), ADANET_ERR_IO,
                   "Permission denied");
}

static void test_a_moved_run_opens_read_only_and_goes_on(void **state)
{
    (void)state;
    const char *moved = scratch_path("moved");
    mode_t mask = umask(022);
    assert_refused(search_polling(stop_at_checkpoint, NULL), ADANET_CANCELLED, "saved");
    assert_int_equal(rename(scratch_path(RUN), moved), 0);
    assert_resumes((struct attempt){.run = "moved"}, KEYS, unbroken);
    umask(mask);

    assert_int_equal(chmod(scratch_path("."), 0755), 0);
    assert_int_equal(chmod(toy_file(TOY_BINARY, 300, 1), 0444), 0);
    assert_int_equal(chmod(moved, 0555), 0);
    in_child(read_without_rights);
    assert_int_equal(chmod(moved, 0755), 0);
}

/* Gives the search more room at each try, until it has enough. */
static void search_in_growing_room(void (*set_room)(long bytes), const char *words)
{
    int refusals = 0;
    for (long room = 4096;; room += room / 2, refusals++) {
        set_room(room);
        if (search_polling(NULL, NULL) == ADANET_OK)
            break;
        assert_contains(test_error.message, words);
        set_room(1 << 24);
        assert_whole(RUN);
    }
    set_room(1 << 24);
    assert_true(refusals > 5);
    assert_resumes((struct attempt){.run = RUN}, KEYS, unbroken);
}

static void limit_file_size(long bytes)
{
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)bytes, 1 << 24}), 0);
}

static void search_under_a_size_limit(void)
{
    signal(SIGXFSZ, SIG_IGN);
    search_in_growing_room(limit_file_size, "File too large");
}

static void test_a_file_size_limit(void **state)
{
    (void)state;
    in_child(search_under_a_size_limit);
}

enum { DISK_BYTES = 2 << 20 };

/* A file of ballast takes up all of the disk but `bytes`, or as much as the run leaves. */
static void leave_room(long bytes)
{
    static const char page[4096];
    const char *path = scratch_path(RUN "/.ballast");
    int ballast = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_true(ballast >= 0);
    for (long size = bytes; size < DISK_BYTES && write(ballast, page, sizeof page) > 0;)
        size += sizeof page;
    close(ballast);
}

/* The disk is this process's own, and ends with it. Making one takes the right to mount. */
static void search_on_a_small_disk(void)
{
    assert_ok(directory_make(scratch_path(RUN), &test_error));
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("small", scratch_path(RUN), "tmpfs", 0, quoted("size=%d", DISK_BYTES)) != 0)
        _exit(SKIPPED);
    search_in_growing_room(leave_room, "No space left on device");
}

static void test_a_full_disk(void **state)
{
    (void)state;
    in_child(search_on_a_small_disk);
}

#define AFRESH(test) cmocka_unit_test_setup(test, start_afresh)

int main(void)
{
    const struct CMUnitTest tests[] = {
        AFRESH(test_a_reader_holds_a_transaction_through_the_search),
        AFRESH(test_a_live_search_keeps_others_out_and_a_dead_one_does_not),
        AFRESH(test_the_first_candidate_gives_a_model_and_checkpoints_do_not_pile_up),
        AFRESH(test_a_damaged_checkpoint_is_ignored),
        AFRESH(test_a_sealed_file_of_any_length_comes_back_or_is_known_as_damaged),
        AFRESH(test_a_lost_or_damaged_model_is_written_again),
        AFRESH(test_a_model_shows_that_a_log_was_lost),
        AFRESH(test_a_moved_run_opens_read_only_and_goes_on),
        AFRESH(test_a_file_size_limit),
        AFRESH(test_a_full_disk),
    };
    return cmocka_run_group_tests(tests, search_unbroken, NULL);
}
