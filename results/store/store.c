/* The writer's side of results.db.
 *
 * A search writes through a write-ahead log, with which no reader can block a commit, and folds the
 * log into the file after each commit, so that the file alone is nearly always the whole run. At
 * rest the file is in rollback mode, which needs no other file and so opens in a read-only folder.
 */
#include "results/store/store.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "results/store/format.h"

struct store {
    struct database db;
    struct run_lock lock;
    char run[PATH_MAX], path[PATH_MAX];
    bool is_new;       /* the file is empty */
    bool is_replacing; /* it holds an earlier run, which the first commit removes */
    bool is_sound;     /* it has passed every check, or been emptied */
    bool is_writing;   /* it has been given its journal */
};

/* For a reader that the search can do without waiting for, and for one that it cannot. */
enum { BRIEF_WAIT_MS = 250, LONG_WAIT_MS = 30000 };

static bool is_empty(const char *path)
{
    struct stat file;
    return stat(path, &file) != 0 || file.st_size == 0;
}

static void fold_log_on_close(struct store *store, bool folds)
{
    sqlite3_db_config(store->db.handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !folds, NULL);
}

/* Until something is written, closing leaves the file and its log as they were found. */
static adanet_status open_file(struct store *store, adanet_error *err)
{
    database_close(&store->db);
    TRY(database_open(&store->db, store->path, store->path,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, LONG_WAIT_MS, err));
    fold_log_on_close(store, false);
    if (sqlite3_db_readonly(store->db.handle, "main"))
        return database_fail(&store->db, SQLITE_READONLY, err);
    return ADANET_OK;
}

static adanet_status roll_back(struct store *store, adanet_error *err)
{
    if (!store->db.handle || sqlite3_get_autocommit(store->db.handle))
        return ADANET_OK;
    return database_script(&store->db, "ROLLBACK", err);
}

static adanet_status verify(struct store *store, adanet_error *err)
{
    int64_t commits = run_commit_count(store->run), pages = 0;
    TRY(database_script(&store->db, "BEGIN", err));
    TRY(database_integer(&store->db, PLAIN_SQL("PRAGMA page_count"), &pages, err));
    store->is_new = pages == 0 && commits == 0;
    return store->is_new ? ADANET_OK : format_verify(&store->db, store->run, commits, err);
}

adanet_status store_open(const char *run, bool overwrite, struct store **out, adanet_error *err)
{
    *out = NULL;
    TRY(directory_make(run, err));
    OWNED(store_close) struct store *store = NEW(struct store, 1);
    if (!store)
        return fail_memory(err);
    TRY(run_lock_take(&store->lock, run, err));
    TRY(path_copy(store->run, run, err));
    TRY(path_join(store->path, run, STORE_FILE_NAME, err));
    if (!path_exists(store->path))
        run_lock_count(&store->lock, 0);
    TRY(open_file(store, err));
    adanet_status status = verify(store, err);
    store->is_sound = status == ADANET_OK;
    store->is_replacing = overwrite;
    if (!overwrite || status != ADANET_ERR_DATA)
        TRY(status);
    TRY(roll_back(store, err));
    *out = TAKE(store);
    return ADANET_OK;
}

/* ---- The journal ---- */

/* Changing the journal mode takes the whole file, which one reader's open transaction prevents. But
 * SQLite uses any log that it finds, whatever the mode. That reader goes on seeing the file alone,
 * so such a log is not folded in until the file is free: see fold_log(). */
static adanet_status start_log_beside_reader(struct store *store, adanet_error *err)
{
    const char *log = database_log_path(&store->db);
    struct stat file;
    int descriptor = stat(store->path, &file) == 0
                         ? open(log, O_WRONLY | O_CREAT | O_CLOEXEC, file.st_mode & 0666)
                         : -1;
    bool made = descriptor >= 0 && posix_fallocate(descriptor, 0, 1) == 0; /* empty is absent */
    adanet_status status = made ? ADANET_OK : fail_errno(err, "write", log);
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

/* A log's index is shared memory, which some file systems cannot map. Only in exclusive mode does
 * SQLite do without it, for long enough to go back to a rollback journal. */
static adanet_status do_without_log(struct store *store, adanet_error *err)
{
    TRY(open_file(store, err));
    return database_script(&store->db,
                           "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE;"
                           "PRAGMA locking_mode = NORMAL; PRAGMA schema_version",
                           err);
}

static adanet_status start_log(struct store *store, adanet_error *err)
{
    sqlite3_busy_timeout(store->db.handle, BRIEF_WAIT_MS);
    adanet_status status = database_script(&store->db, "PRAGMA journal_mode = WAL", err);
    sqlite3_busy_timeout(store->db.handle, LONG_WAIT_MS);
    bool beside_reader = status == ADANET_ERR_BUSY;
    if (beside_reader)
        status = start_log_beside_reader(store, err);
    if (status == ADANET_OK)
        status = database_script(&store->db, "PRAGMA schema_version", err);
    if (status != ADANET_OK && sqlite3_extended_errcode(store->db.handle) == SQLITE_IOERR_SHMMAP) {
        if (beside_reader)
            unlink(database_log_path(&store->db));
        status = do_without_log(store, err);
    }
    TRY(status);
    store->is_writing = true;
    sqlite3_wal_autocheckpoint(store->db.handle, 0);
    return database_script(&store->db, "PRAGMA synchronous = EXTRA", err);
}

/* It waits for no reader. Whatever it leaves undone is safe in the log. */
static void fold_log(struct store *store)
{
    if (!database_is_in_log_mode(&store->db))
        return;
    sqlite3_busy_timeout(store->db.handle, 0);
    (void)sqlite3_wal_checkpoint_v2(store->db.handle, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL,
                                    NULL);
    sqlite3_busy_timeout(store->db.handle, LONG_WAIT_MS);
}

/* While a client still has the file open, the log stays, as part of the run. */
static void end_log(struct store *store)
{
    enum { PAUSE_MS = 10 };
    fold_log_on_close(store, true);
    sqlite3_busy_timeout(store->db.handle, 0);
    for (int waited = 0; waited < BRIEF_WAIT_MS; waited += PAUSE_MS) {
        if (database_script(&store->db, "PRAGMA journal_mode = DELETE", NULL) != ADANET_ERR_BUSY)
            return;
        sqlite3_sleep(PAUSE_MS); /* SQLite does not wait for this lock itself */
    }
}

void store_close(struct store *store)
{
    if (!store)
        return;
    (void)roll_back(store, NULL);
    bool holds = store->db.handle && run_lock_holds(&store->lock);
    if (holds && store->is_writing)
        end_log(store);
    bool needs_count = !holds || !store->is_sound || !is_empty(database_log_path(&store->db));
    database_close(&store->db);
    char file[PATH_MAX];
    if (holds && store->is_new && is_empty(store->path) &&
        path_follow(file, store->path, NULL) == ADANET_OK)
        unlink(file);
    run_lock_release(&store->lock, needs_count);
    free(store);
}

/* ---- Transactions ---- */

adanet_status store_check_held(const struct store *store, adanet_error *err)
{
    if (run_lock_holds(&store->lock))
        return ADANET_OK;
    return fail(err, ADANET_ERR_IO,
                "%s was moved or deleted while the search ran, or its " LOCK_FILE_NAME " was",
                store->run);
}

/* SQLite's own way to empty a file that it may be unable to read. */
static adanet_status reset(struct store *store, adanet_error *err)
{
    run_lock_count(&store->lock, 0);
    sqlite3_db_config(store->db.handle, SQLITE_DBCONFIG_RESET_DATABASE, 1, NULL);
    adanet_status status = database_script(&store->db, "PRAGMA auto_vacuum = FULL; VACUUM", err);
    sqlite3_db_config(store->db.handle, SQLITE_DBCONFIG_RESET_DATABASE, 0, NULL);
    TRY(status);
    store->is_sound = true;
    return format_mark(&store->db, 0, err);
}

/* With auto_vacuum, the file shrinks when a network is dropped. */
static const char first_begin[] = "PRAGMA synchronous = EXTRA; BEGIN; PRAGMA auto_vacuum = FULL";

static adanet_status begin(struct store *store, adanet_error *err)
{
    TRY(store_check_held(store, err));
    if (store->is_replacing && !sqlite3_get_autocommit(store->db.handle))
        return ADANET_OK;
    if (!store->is_sound)
        TRY(reset(store, err));
    /* Choosing a journal would write a header, and a kill then leave a file that is nobody's. */
    if (!store->is_new && !store->is_writing)
        TRY(start_log(store, err));
    TRY(database_script(&store->db, store->is_new ? first_begin : "BEGIN EXCLUSIVE", err));
    TRY(format_upgrade(&store->db, err));
    return store->is_replacing ? format_clear(&store->db, err) : ADANET_OK;
}

adanet_status store_begin(struct store *store, adanet_error *err)
{
    adanet_status status = begin(store, err);
    if (status != ADANET_OK)
        (void)roll_back(store, NULL);
    return status;
}

static adanet_status commit(struct store *store, adanet_error *err)
{
    int64_t commits;
    TRY(format_seal(&store->db, &commits, err));
    TRY(store_check_held(store, err));
    TRY(database_script(&store->db, "COMMIT", err));
    run_lock_count(&store->lock, commits);
    store->is_new = store->is_replacing = false;
    if (!store->is_writing)
        return start_log(store, err);
    fold_log(store);
    return ADANET_OK;
}

adanet_status store_end(struct store *store, adanet_status status, adanet_error *err)
{
    return status == ADANET_OK && store->is_replacing ? ADANET_OK
                                                      : store_replace(store, status, err);
}

adanet_status store_replace(struct store *store, adanet_status status, adanet_error *err)
{
    if (status == ADANET_OK)
        status = commit(store, err);
    if (status != ADANET_OK)
        (void)roll_back(store, NULL);
    return status;
}

bool store_is_replacing(const struct store *store)
{
    return store->is_replacing;
}

struct database *store_database(struct store *store)
{
    return &store->db;
}

bool store_is_new(const struct store *store)
{
    return store->is_new;
}
