/* The run's database under kills, readers, full disks and damage. */
#include <dirent.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adanet/base/random.h"
#include "results/store/run_files.h"
#include "tests/results/fixture.h"

#include "adanet/base/storage/output.h"
#include "results/store/queries.h"
#include "results/store/records.h"
#include "tests/support/check.h"

enum { SUBNETWORKS = 3, NOBODY = 65534 };

/* ---- A file system that cannot map shared memory, and so has no write-ahead log ---- */

static char write_ahead, rollback;
static sqlite3_vfs *real_files, unmappable_files;
static sqlite3_io_methods unmappable_methods;

static int fail_to_map(sqlite3_file *file, int page, int size, int extend, void volatile **out)
{
    (void)file, (void)page, (void)size, (void)extend, (void)out;
    return SQLITE_IOERR_SHMMAP;
}

static int open_unmappable(sqlite3_vfs *files, const char *name, sqlite3_file *file, int flags,
                           int *out_flags)
{
    int code = real_files->xOpen(files, name, file, flags, out_flags);
    if (code == SQLITE_OK && (flags & SQLITE_OPEN_MAIN_DB)) {
        unmappable_methods = *file->pMethods;
        unmappable_methods.xShmMap = fail_to_map;
        file->pMethods = &unmappable_methods;
    }
    return code;
}

/* Time passes at once there, so that a long wait takes none. */
static int skip_sleep(sqlite3_vfs *files, int microseconds)
{
    (void)files;
    return microseconds;
}

static int choose_files(void **journal)
{
    if (!real_files) {
        real_files = sqlite3_vfs_find(NULL);
        unmappable_files = *real_files;
        unmappable_files.zName = "unmappable";
        unmappable_files.xOpen = open_unmappable;
        unmappable_files.xSleep = skip_sleep;
    }
    return sqlite3_vfs_register(*journal == &rollback ? &unmappable_files : real_files, true);
}

/* ---- Runs ---- */

static const char *new_run(void)
{
    static int count;
    return scratch_path("run%d", count++);
}

static const char *in(const char *run, const char *name)
{
    return quoted("%s/%s", run, name);
}

static struct store *open_store(const char *run, bool overwrite)
{
    struct store *store = NULL;
    assert_ok(store_open(run, overwrite, &store, &test_error));
    return store;
}

static void assert_run(const char *run, const char *state, int iterations)
{
    adanet_results *results = NULL;
    char *json = NULL;
    assert_ok(adanet_results_open(run, &results, &test_error));
    assert_ok(adanet_results_describe(results, &json, &test_error));
    assert_contains(json, quoted("'state':'%s','format_version':", state));
    assert_contains(json, quoted(",'iterations':%d,'subnetworks'", iterations));
    free(json);
    adanet_results_close(results);
}

static int count_files(const char *directory)
{
    int count = 0;
    DIR *listing = opendir(directory);
    assert_non_null(listing);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    if (listing)
        closedir(listing);
    return count;
}

static off_t size_of(const char *path)
{
    struct stat file;
    assert_int_equal(stat(path, &file), 0);
    return file.st_size;
}

static sqlite3 *client(const char *run, const char *sql)
{
    sqlite3 *db = NULL;
    assert_int_equal(sqlite3_open(in(run, STORE_FILE_NAME), &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    return db;
}

static int count_iterations(sqlite3 *db)
{
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(db, "SELECT count(*) FROM iterations", -1, &query, NULL);
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    int count = sqlite3_column_int(query, 0);
    sqlite3_finalize(query);
    return count;
}

static int wait_for(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

/* Root may write anywhere, so a child that has given that up does the reading. */
static void assert_opens_read_only(const char *run)
{
    assert_int_equal(chmod(run, 0555), 0);
    pid_t child = fork();
    if (child == 0) {
        adanet_results *results = NULL;
        bool shared = chmod(in(run, ".."), 0755) == 0 && (getuid() != 0 || setuid(NOBODY) == 0);
        _exit(!shared || adanet_results_open(run, &results, NULL) != ADANET_OK);
    }
    assert_int_equal(wait_for(child), 0);
    assert_int_equal(chmod(run, 0755), 0);
}

static struct buffer noise(size_t size)
{
    struct buffer bytes = {0};
    for (uint64_t i = 0; bytes.size < size; i++) {
        uint64_t bits = random_bits(size, i);
        buffer_add(&bytes, &bits, MIN(sizeof bits, size - bytes.size));
    }
    return bytes;
}

static adanet_status put_network(struct store *store, const char *name, const struct buffer *bytes)
{
    TRY(store_begin(store, &test_error));
    return store_end(store, store_put_blob(store, name, bytes, &test_error), &test_error);
}

static void a_run_resumes_and_ends_as_one_movable_file(void **journal)
{
    const char *run = new_run();
    struct store *store = open_store(run, false);
    assert_ok(fixture_write_iteration(store, 0, SUBNETWORKS));
    assert_ok(fixture_write_iteration(store, 1, SUBNETWORKS));
    assert_int_equal(path_exists(in(run, "results.db-wal")), *journal == &write_ahead);
    assert_run(run, "live", 2);
    assert_refused(fixture_write_iteration(store, 1, SUBNETWORKS), ADANET_ERR_DATA, "UNIQUE");
    store_close(store);
    assert_run(run, "interrupted", 2);

    store = open_store(run, false);
    cJSON *stored = NULL;
    cJSON *expected = parsed("[{'at': 0}, {'at': 1}]");
    assert_ok(query_stored(store_database(store), &stored, &test_error));
    assert_true(cJSON_Compare(json_get(stored, "states"), expected, true));
    cJSON_Delete(stored);
    cJSON_Delete(expected);
    assert_ok(fixture_finish(store));
    store_close(store);

    const char *moved = scratch_path("file:%s?mode=%d", "moved", *journal == &rollback);
    assert_int_equal(rename(run, moved), 0);
    assert_run(moved, "finished", 2);
    assert_int_equal(count_files(moved), 1);
    assert_opens_read_only(moved);
}

static void facts_are_replaced_removed_and_rolled_back(void **journal)
{
    (void)journal;
    struct store *store = open_store(new_run(), false);
    cJSON *during = NULL, *after = NULL;
    assert_ok(fixture_start(store));
    assert_ok(store_begin(store, &test_error));
    assert_ok(store_put_fact(store, "config", &(cJSON){.type = cJSON_NULL}, &test_error));
    assert_ok(query_stored(store_database(store), &during, &test_error));
    assert_null(json_get(during, "config"));
    assert_int_equal(store_end(store, ADANET_CANCELLED, &test_error), ADANET_CANCELLED);
    assert_ok(query_stored(store_database(store), &after, &test_error));
    assert_near(json_number(json_get(after, "config"), "seed", 0), 7, 0);
    cJSON_Delete(during);
    cJSON_Delete(after);
    store_close(store);
}

static void a_second_writer_is_refused(void **journal)
{
    (void)journal;
    const char *run = new_run();
    struct store *first = open_store(run, false);
    struct store *second = NULL;
    assert_refused(store_open(run, true, &second, &test_error), ADANET_ERR_BUSY, "another search");
    assert_true(run_is_locked(run));
    store_close(first);
    assert_int_equal(count_files(run), 0);
}

/* Dies in a transaction too large for SQLite's cache, so that part of it is on disk. */
static void kill_a_search(const char *run)
{
    pid_t child = fork();
    if (child == 0) {
        struct store *store = open_store(run, false);
        struct buffer bytes = noise(3 << 20);
        if (fixture_start(store) || fixture_write_iteration(store, 0, SUBNETWORKS) ||
            store_begin(store, NULL) || store_put_blob(store, "lost", &bytes, NULL))
            _exit(1);
        (void)raise(SIGKILL);
    }
    assert_true(WIFSIGNALED(wait_for(child)));
    assert_true(path_exists(in(run, "results.db-wal")) ||
                path_exists(in(run, "results.db-journal")));
}

static void a_killed_run_opens_and_resumes(void **journal)
{
    (void)journal;
    const char *run = new_run();
    kill_a_search(run);
    unlink(in(run, "results.db-shm"));
    assert_opens_read_only(run);
    assert_run(run, "interrupted", 1);

    struct store *store = open_store(run, false);
    struct buffer bytes = {0};
    assert_refused(blob_read(store_database(store), "lost", &bytes, &test_error), ADANET_ERR_DATA,
                   "missing");
    assert_ok(fixture_write_iteration(store, 1, SUBNETWORKS));
    store_close(store);
    assert_run(run, "interrupted", 2);
    assert_int_equal(count_files(run), 1);
}

static void overwriting_keeps_the_old_run_until_it_is_replaced(void **journal)
{
    const char *run = new_run();
    kill_a_search(run);
    struct store *store = open_store(run, true);
    assert_ok(fixture_finish(store));
    store_close(store);
    assert_run(run, "interrupted", 1);

    sqlite3 *idle = client(run, "CREATE VIEW mine AS SELECT 1");
    assert_int_equal(count_iterations(idle), 1);
    store = open_store(run, true);
    assert_ok(fixture_write_iteration(store, 0, SUBNETWORKS));
    assert_ok(fixture_write_iteration(store, 1, SUBNETWORKS));
    if (*journal == &write_ahead)
        assert_run(run, "live", 1);
    assert_ok(store_replace(store, ADANET_OK, &test_error));
    assert_int_equal(count_iterations(idle), 2);
    sqlite3_close(idle);
    store_close(store);
    assert_run(run, "interrupted", 2);
    sqlite3_close(client(run, "SELECT * FROM mine"));
}

static const char hold[] = "BEGIN; SELECT * FROM leaderboard";

static void search_beside_a_reader(bool reader_first)
{
    const char *run = new_run();
    assert_ok(fixture_run(run, 1, SUBNETWORKS));
    sqlite3 *reader = reader_first ? client(run, hold) : NULL;
    for (int t = 1; t < 3; t++) {
        struct store *store = open_store(run, false);
        assert_ok(fixture_finish(store));
        if (!reader)
            reader = client(run, hold);
        assert_ok(fixture_write_iteration(store, t, SUBNETWORKS));
        assert_run(run, "live", t + 1);
        store_close(store);
    }
    assert_run(run, "finished", 3);
    assert_opens_read_only(run);

    sqlite3_db_release_memory(reader);
    assert_int_equal(count_iterations(reader), 1);
    assert_int_equal(sqlite3_exec(reader, "COMMIT", NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(count_iterations(reader), 3);
    sqlite3_close(reader);
    assert_run(run, "finished", 3);

    struct store *store = open_store(run, false);
    assert_ok(fixture_finish(store));
    store_close(store);
    assert_int_equal(count_files(run), 1);
}

static void a_reader_from_before_the_search_does_no_harm(void **journal)
{
    (void)journal;
    search_beside_a_reader(true);
}

static void a_reader_that_outlasts_the_search_does_no_harm(void **journal)
{
    (void)journal;
    search_beside_a_reader(false);
}

static void without_a_log_a_stuck_reader_stops_the_search_unharmed(void **journal)
{
    (void)journal;
    const char *run = new_run();
    assert_ok(fixture_run(run, 1, SUBNETWORKS));
    for (int t = 1; t < 3; t++) {
        struct store *store = open_store(run, false);
        if (t == 2)
            assert_ok(fixture_finish(store));
        sqlite3 *reader = client(run, hold);
        assert_refused(fixture_write_iteration(store, t, SUBNETWORKS), ADANET_ERR_BUSY, "locked");
        store_close(store);
        sqlite3_close(reader);
        assert_run(run, "finished", t);

        store = open_store(run, false);
        assert_ok(fixture_write_iteration(store, t, SUBNETWORKS));
        store_close(store);
        assert_int_equal(count_files(run), 1);
    }
}

/* A reader keeps the later commits from being folded into the file. */
static void a_damaged_or_missing_log_is_refused(void **journal)
{
    (void)journal;
    for (int damage = 0; damage < 3; damage++) {
        const char *run = new_run(), *log = in(run, "results.db-wal");
        pid_t child = fork();
        if (child == 0) {
            struct store *store = open_store(run, false);
            assert_ok(fixture_write_iteration(store, 0, SUBNETWORKS));
            client(run, hold);
            assert_ok(fixture_write_iteration(store, 1, SUBNETWORKS));
            (void)raise(SIGKILL);
        }
        assert_true(WIFSIGNALED(wait_for(child)));
        assert_run(run, "interrupted", 2);

        struct buffer bytes = {0};
        assert_ok(file_read(log, &bytes, &test_error));
        if (damage == 0)
            bytes.data[5000] ^= 1;
        else
            bytes.size--;
        assert_ok(file_write(log, &bytes, &test_error));
        buffer_free(&bytes);
        if (damage == 2)
            assert_int_equal(unlink(log), 0);
        for (int tries = 0; tries < 2; tries++) {
            adanet_results *results = NULL;
            struct store *store = NULL;
            assert_refused(store_open(run, false, &store, &test_error), ADANET_ERR_DATA, "its log");
            assert_refused(adanet_results_open(run, &results, &test_error), ADANET_ERR_DATA,
                           "its log");
        }
    }
}

static void a_killed_search_that_no_reader_held_up_needs_no_log(void **journal)
{
    (void)journal;
    const char *run = new_run();
    kill_a_search(run);
    assert_int_equal(unlink(in(run, "results.db-wal")), 0);
    assert_run(run, "interrupted", 1);
}

static void a_failed_write_leaves_the_last_commit(void **journal)
{
    (void)journal;
    const char *run = new_run();
    struct store *store = open_store(run, false);
    struct buffer bytes = noise(1 << 20);
    assert_ok(fixture_write_iteration(store, 0, SUBNETWORKS));

    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    (void)signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 19, limit.rlim_max});
    adanet_status status = put_network(store, "large", &bytes);
    store_close(store);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_refused(status, ADANET_ERR_IO,
                   quoted("cannot write %s/results.db: File too large", run));
    assert_run(run, "interrupted", 1);

    store = open_store(run, false);
    assert_ok(put_network(store, "large", &bytes));
    store_close(store);
    buffer_free(&bytes);
}

static void networks_come_back_whole_and_free_their_room(void **journal)
{
    (void)journal;
    const char *run = new_run();
    struct store *store = open_store(run, false);
    static const size_t sizes[] = {0, 1, 2 << 20, (2 << 20) + 5};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct buffer bytes = noise(sizes[i]);
        struct buffer read = {0};
        assert_ok(put_network(store, "net", &bytes));
        assert_ok(blob_read(store_database(store), "net", &read, &test_error));
        assert_int_equal(read.size, bytes.size);
        assert_memory_equal(read.data, bytes.data, bytes.size);
        buffer_free(&bytes);
        buffer_free(&read);
    }
    store_close(store);
    assert_true(size_of(in(run, STORE_FILE_NAME)) < 3 << 20);

    sqlite3_close(client(run, "UPDATE network_parts SET bytes = zeroblob(5) WHERE part = 2"));
    store = open_store(run, false);
    struct buffer read = {0};
    assert_refused(blob_read(store_database(store), "net", &read, &test_error), ADANET_ERR_DATA,
                   "altered");
    buffer_free(&read);
    assert_ok(store_begin(store, &test_error));
    assert_ok(store_end(store, store_drop_blob(store, "net", &test_error), &test_error));
    store_close(store);
    assert_true(size_of(in(run, STORE_FILE_NAME)) < 1 << 18);
}

/* Readers and writers refuse it alike and leave it alone, but it can be overwritten. */
static void assert_unusable(const char *run, const char *words)
{
    struct buffer before = {0};
    struct buffer after = {0};
    adanet_results *results = NULL;
    struct store *store = NULL;
    assert_ok(file_read(in(run, STORE_FILE_NAME), &before, &test_error));
    assert_refused(adanet_results_open(run, &results, &test_error), ADANET_ERR_DATA, words);
    assert_refused(store_open(run, false, &store, &test_error), ADANET_ERR_DATA, words);
    assert_ok(file_read(in(run, STORE_FILE_NAME), &after, &test_error));
    assert_int_equal(before.size, after.size);
    assert_memory_equal(before.data, after.data, before.size);
    buffer_free(&before);
    buffer_free(&after);

    assert_ok(store_open(run, true, &store, &test_error));
    assert_ok(fixture_write_iteration(store, 0, SUBNETWORKS));
    assert_ok(fixture_finish(store));
    assert_ok(store_replace(store, ADANET_OK, &test_error));
    store_close(store);
    assert_run(run, "finished", 1);
}

static void other_files_are_refused(void **unused)
{
    (void)unused;
    static const struct {
        const char *edit, *words;
    } edits[] = {
        {"PRAGMA user_version = 3", "format version 3, newer"},
        {"PRAGMA application_id = 1", "another program's"},
        {"UPDATE ensemble_records SET loss = 0 WHERE id = 1", "ensemble_records were altered"},
        {"DELETE FROM iteration_records", "iteration_records were altered"},
        {"DELETE FROM facts", "facts were altered"},
        {"UPDATE scoring SET sign = -sign", "scoring were altered"},
        {"DROP VIEW leaderboard", "views were altered"},
        {"DROP TABLE points", "no such table"},
    };
    const char *run = new_run();
    const char *path = in(run, STORE_FILE_NAME);
    assert_ok(fixture_run(run, 1, SUBNETWORKS));
    sqlite3_close(client(run, "CREATE VIEW mine AS SELECT 1; VACUUM"));
    assert_run(run, "finished", 1);

    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        sqlite3_close(client(run, edits[i].edit));
        assert_unusable(run, edits[i].words);
    }
    const off_t cuts[] = {50, size_of(path) / 2, size_of(path) - 1};
    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        assert_int_equal(truncate(path, cuts[i]), 0);
        assert_unusable(run, "is damaged");
    }
    assert_int_equal(rename(scratch_file("table.csv", "a,b\n1,2\n"), path), 0);
    assert_unusable(run, "no SQLite file");
}

static char *leaderboard_of(const char *run)
{
    adanet_results *results = NULL;
    char *json = NULL;
    assert_ok(adanet_results_open(run, &results, &test_error));
    assert_ok(adanet_results_leaderboard(results, NULL, &json, &test_error));
    adanet_results_close(results);
    return json;
}

/* The file was written by the first release. Never make it anew. */
static void a_run_of_format_1_opens_and_goes_on(void **journal)
{
    (void)journal;
    const char *run = new_run();
    assert_ok(directory_make(run, &test_error));
    assert_ok(file_copy(SOURCE_DIR "/tests/results/store/format_1.db", in(run, STORE_FILE_NAME),
                        &test_error));
    assert_run(run, "finished", 2);
    char *before = leaderboard_of(run);
    assert_contains(before, "twins");

    struct store *store = open_store(run, false);
    assert_ok(store_begin(store, &test_error));
    assert_ok(store_end(store, ADANET_OK, &test_error));
    char *after = leaderboard_of(run);
    assert_string_equal(before, after);
    free(before);
    free(after);
    assert_ok(fixture_write_iteration(store, 2, SUBNETWORKS));
    store_close(store);
    assert_run(run, "finished", 3);
    sqlite3_close(client(run, "PRAGMA trusted_schema = OFF; SELECT * FROM leaderboard;"
                              "SELECT * FROM subnetworks; SELECT * FROM architectures;"
                              "SELECT * FROM iterations; SELECT * FROM summaries"));
}

// clang-format off
#define WITH_LOG(test) {#test " (write-ahead)", test, choose_files, NULL, &write_ahead}
#define WITHOUT_LOG(test) {#test " (rollback)", test, choose_files, NULL, &rollback}
#define UNDER_BOTH_JOURNALS(test) WITH_LOG(test), WITHOUT_LOG(test)
// clang-format on

int main(void)
{
    umask(022);
    const struct CMUnitTest tests[] = {
        UNDER_BOTH_JOURNALS(a_run_resumes_and_ends_as_one_movable_file),
        UNDER_BOTH_JOURNALS(facts_are_replaced_removed_and_rolled_back),
        UNDER_BOTH_JOURNALS(a_second_writer_is_refused),
        UNDER_BOTH_JOURNALS(a_killed_run_opens_and_resumes),
        UNDER_BOTH_JOURNALS(overwriting_keeps_the_old_run_until_it_is_replaced),
        WITH_LOG(a_reader_from_before_the_search_does_no_harm),
        WITH_LOG(a_reader_that_outlasts_the_search_does_no_harm),
        WITHOUT_LOG(without_a_log_a_stuck_reader_stops_the_search_unharmed),
        WITH_LOG(a_damaged_or_missing_log_is_refused),
        WITH_LOG(a_killed_search_that_no_reader_held_up_needs_no_log),
        UNDER_BOTH_JOURNALS(a_failed_write_leaves_the_last_commit),
        WITH_LOG(networks_come_back_whole_and_free_their_room),
        WITH_LOG(other_files_are_refused),
        WITH_LOG(a_run_of_format_1_opens_and_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
