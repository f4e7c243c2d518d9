/* The writer's side of results.db, and how it stays out of its readers' reach.
 *
 * With a write-ahead log, readers cannot block a commit. But one open transaction does block a
 * commit under a rollback journal, and any change between the two modes. The writer then leaves
 * that file to its reader: it moves to a private draft, and from there on commits by renaming a
 * copy of the draft over results.db. Those copies never have a journal, so a reader of an earlier
 * one cannot mistake a journal for its own. A new database starts as a draft too, which is why
 * results.db is never seen half made. */
#include <stdlib.h>
#include <string.h>

#include "results/format.h"
#include "results/store_private.h"

#define DRAFT_FILE_NAME STORE_FILE_NAME ".draft"

enum { READER_WAIT_MS = 250, WRITER_WAIT_MS = 10000 };

/* A draft is thrown away after a crash, so it needs no safety. */
static const char draft_settings[] = "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF";

static adanet_status open_draft(const struct store *store, struct database *draft,
                                adanet_error *err)
{
    database_file_remove(store->draft);
    TRY(database_open(draft, store->draft, store->path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                      0, err));
    /* The file shrinks when a network is dropped. */
    TRY(database_script(draft, draft_settings, err));
    return database_script(draft, "PRAGMA auto_vacuum = FULL", err);
}

static adanet_status copy_pages(struct database *from, struct database *to, adanet_error *err)
{
    sqlite3_backup *backup = sqlite3_backup_init(to->handle, "main", from->handle, "main");
    if (!backup)
        return fail_memory(err);
    int code = sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    if (code != SQLITE_DONE)
        return database_fail(to, code, err);
    /* The copy took on the journal mode of its source. */
    TRY(database_script(to, "PRAGMA schema_version", err));
    return database_script(to, draft_settings, err);
}

/* The draft holds the same pages as the file and its log together, so the log does no harm to the
 * copy in the moment before it is removed. */
static adanet_status go_private(struct store *store, adanet_error *err)
{
    struct database draft = {0};
    adanet_status status = open_draft(store, &draft, err);
    if (status == ADANET_OK)
        status = copy_pages(&store->db, &draft, err);
    if (status == ADANET_OK)
        status = database_file_copy(store->draft, store->path, err);
    if (status != ADANET_OK) {
        database_close(&draft);
        return status;
    }
    database_close(&store->db);
    database_file_remove_journals(store->path);
    store->db = draft;
    store->place = PLACE_PRIVATE;
    return ADANET_OK;
}

/* SQLite answers with the mode in force, which is the old one if it cannot do as asked. */
static adanet_status take_journal(void *journal, sqlite3_stmt *row, adanet_error *err)
{
    (void)err;
    const char *mode = (const char *)sqlite3_column_text(row, 0);
    *(enum store_journal *)journal =
        mode && strcmp(mode, "wal") == 0 ? JOURNAL_WRITE_AHEAD : JOURNAL_ROLLBACK;
    return ADANET_OK;
}

static adanet_status use_journal(struct store *store, enum store_journal journal, adanet_error *err)
{
    const char *pragma = journal == JOURNAL_WRITE_AHEAD ? "PRAGMA journal_mode = WAL"
                                                        : "PRAGMA journal_mode = DELETE";
    adanet_status status =
        database_visit(&store->db, PLAIN_SQL(pragma), take_journal, &store->journal, err);
    if (status == ADANET_ERR_BUSY)
        return go_private(store, err);
    TRY(status);
    return database_script(&store->db,
                           "PRAGMA synchronous = EXTRA; PRAGMA journal_size_limit = 4000000", err);
}

static adanet_status open_shared(struct store *store, adanet_error *err)
{
    database_close(&store->db);
    database_file_remove(store->draft);
    store->place = PLACE_SHARED;
    return database_open(&store->db, store->path, store->path, SQLITE_OPEN_READWRITE,
                         READER_WAIT_MS, err);
}

static adanet_status open_existing(struct store *store, enum store_journal journal,
                                   adanet_error *err)
{
    TRY(open_shared(store, err));
    if (sqlite3_db_readonly(store->db.handle, "main"))
        return database_fail(&store->db, SQLITE_READONLY, err);
    /* A reader may be busy recovering what a killed search left. */
    sqlite3_busy_timeout(store->db.handle, WRITER_WAIT_MS);
    TRY(database_script(&store->db, "BEGIN", err));
    TRY(format_verify(&store->db, err));
    TRY(database_script(&store->db, "COMMIT", err));
    sqlite3_busy_timeout(store->db.handle, READER_WAIT_MS);
    return use_journal(store, journal, err);
}

static adanet_status open_new(struct store *store, enum store_journal journal, adanet_error *err)
{
    /* An old run must stay whole when its journals go, just ahead of the first commit. */
    if (database_file_has_journals(store->path)) {
        adanet_status status = open_existing(store, JOURNAL_ROLLBACK, err);
        if (status == ADANET_ERR_NOMEM)
            return status;
        database_close(&store->db);
    }
    store->place = PLACE_NEW;
    store->journal = journal;
    TRY(open_draft(store, &store->db, err));
    TRY(database_script(&store->db, "BEGIN", err));
    TRY(format_upgrade(&store->db, err));
    return database_script(&store->db, "COMMIT", err);
}

static adanet_status open_run(struct store *store, const char *run, bool overwrite,
                              enum store_journal journal, adanet_error *err)
{
    TRY(run_lock_take(&store->lock, run, err));
    TRY(path_join(store->path, run, STORE_FILE_NAME, err));
    TRY(path_join(store->draft, run, DRAFT_FILE_NAME, err));
    file_remove_leftovers(store->path);
    if (overwrite || !path_exists(store->path))
        return open_new(store, journal, err);
    return open_existing(store, journal, err);
}

adanet_status store_open_with(const char *run, bool overwrite, enum store_journal journal,
                              struct store **out, adanet_error *err)
{
    *out = NULL;
    TRY(directory_make(run, err));
    struct store *store = NEW(struct store, 1);
    if (!store)
        return fail_memory(err);
    adanet_status status = open_run(store, run, overwrite, journal, err);
    if (status == ADANET_OK) {
        *out = store;
    } else {
        database_close(&store->db); /* first, so that a refused file is left as it is */
        store_close(store);
    }
    return status;
}

adanet_status store_open(const char *run, bool overwrite, struct store **out, adanet_error *err)
{
    *out = NULL;
    TRY(directory_make(run, err));
    enum store_journal journal = directory_is_remote(run) ? JOURNAL_ROLLBACK : JOURNAL_WRITE_AHEAD;
    return store_open_with(run, overwrite, journal, out, err);
}

static void roll_back(struct store *store)
{
    if (store->db.handle && !sqlite3_get_autocommit(store->db.handle))
        (void)database_script(&store->db, "ROLLBACK", NULL);
}

void store_close(struct store *store)
{
    if (!store)
        return;
    roll_back(store);
    /* If this fails the log stays beside the file, and the run is whole all the same. */
    if (store->db.handle && store->place == PLACE_SHARED)
        (void)use_journal(store, JOURNAL_ROLLBACK, NULL);
    database_close(&store->db);
    if (store->draft[0])
        database_file_remove(store->draft);
    run_lock_release(&store->lock);
    free(store);
}

/* Readers are shut out here, where there is still a choice, so that none can block the commit. */
static adanet_status begin(struct store *store, adanet_error *err)
{
    adanet_status status = database_script(&store->db, "BEGIN EXCLUSIVE", err);
    if (status != ADANET_ERR_BUSY)
        return status;
    TRY(go_private(store, err));
    return database_script(&store->db, "BEGIN EXCLUSIVE", err);
}

adanet_status store_begin(struct store *store, adanet_error *err)
{
    if (!store->db.handle)
        return fail(err, ADANET_ERR_IO, "cannot write %s after an earlier failure", store->path);
    adanet_status status = begin(store, err);
    if (status == ADANET_OK)
        status = format_upgrade(&store->db, err);
    if (status != ADANET_OK)
        roll_back(store);
    return status;
}

static adanet_status publish(struct store *store, adanet_error *err)
{
    /* Journals found here are some other file's, and would be played into this one. */
    database_file_remove_journals(store->path);
    TRY(database_file_copy(store->draft, store->path, err));
    if (store->place == PLACE_PRIVATE)
        return ADANET_OK;
    TRY(open_shared(store, err));
    return use_journal(store, store->journal, err);
}

static adanet_status commit(struct store *store, adanet_error *err)
{
    TRY(format_seal(&store->db, err));
    TRY(database_script(&store->db, "COMMIT", err));
    if (store->place == PLACE_SHARED)
        return ADANET_OK;
    adanet_status status = publish(store, err);
    if (status != ADANET_OK)
        database_close(&store->db); /* the draft is ahead of what its caller believes */
    return status;
}

adanet_status store_end(struct store *store, adanet_status status, adanet_error *err)
{
    if (status == ADANET_OK)
        status = commit(store, err);
    if (status != ADANET_OK)
        roll_back(store);
    return status;
}
