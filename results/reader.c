#include "results/reader.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "results/format.h"
#include "results/queries.h"
#include "results/run_files.h"
#include "results/store.h"

enum { WAIT_MS = 30000, MAX_ATTEMPTS = 8 };

static adanet_status begin_at(struct adanet_results *reader, const char *path, int flags,
                              adanet_error *err)
{
    database_close(&reader->db);
    TRY(database_open(&reader->db, path, reader->path, flags, WAIT_MS, err));
    TRY(database_script(&reader->db, "BEGIN", err));
    return format_identify(&reader->db, err);
}

static bool was_replaced(const struct database *db)
{
    int moved = 0;
    if (db->handle)
        sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

/* What a killed search left may need recovery, which writes. That is done on a copy. */
static adanet_status begin_on_copy(struct adanet_results *reader, adanet_error *err)
{
    database_close(&reader->db);
    const char *temporary = secure_getenv("TMPDIR");
    char path[PATH_MAX];
    TRY(path_join(path, temporary && *temporary ? temporary : P_tmpdir, "adanet-XXXXXX", err));
    if (!mkdtemp(path))
        return fail_errno(err, "make", path);
    (void)snprintf(reader->scratch, sizeof reader->scratch, "%s", path);
    TRY(path_join(path, reader->scratch, STORE_FILE_NAME, err));
    TRY(database_file_copy_all(reader->path, path, err));
    return begin_at(reader, path, SQLITE_OPEN_READWRITE, err);
}

adanet_status results_begin(struct adanet_results *reader, adanet_error *err)
{
    /* Asked first, so that a search that ends just now is not taken for an interrupted one. */
    reader->live = run_is_locked(reader->run);

    adanet_status status;
    int attempts = 0;
    do
        status = begin_at(reader, reader->path, SQLITE_OPEN_READONLY, err);
    while (status != ADANET_ERR_NOMEM && was_replaced(&reader->db) && ++attempts < MAX_ATTEMPTS);

    int failure = reader->db.last_failure;
    if (status == ADANET_ERR_IO && (failure == SQLITE_READONLY || failure == SQLITE_CANTOPEN))
        return begin_on_copy(reader, err);
    return status;
}

void results_end(struct adanet_results *reader)
{
    database_close(&reader->db);
    char copy[PATH_MAX];
    if (!reader->scratch[0])
        return;
    if (path_join(copy, reader->scratch, STORE_FILE_NAME, NULL) == ADANET_OK)
        database_file_remove(copy);
    rmdir(reader->scratch);
    reader->scratch[0] = '\0';
}

static adanet_status locate(struct adanet_results *reader, const char *run, adanet_error *err)
{
    if (access(run, F_OK) != 0)
        return fail_errno(err, "open", run);
    (void)snprintf(reader->run, sizeof reader->run, "%s", run);
    if (!path_is_directory(run)) {
        (void)snprintf(reader->path, sizeof reader->path, "%s", run);
        char copy[PATH_MAX];
        (void)snprintf(copy, sizeof copy, "%s", run);
        (void)snprintf(reader->run, sizeof reader->run, "%s", dirname(copy));
        return ADANET_OK;
    }
    TRY(path_join(reader->path, run, STORE_FILE_NAME, err));
    if (path_exists(reader->path))
        return ADANET_OK;
    if (run_is_locked(run))
        return fail(err, ADANET_ERR_BUSY,
                    "the search in %s has recorded nothing yet; try again in a moment", run);
    return fail(err, ADANET_ERR_IO,
                "%s holds no " STORE_FILE_NAME "; give the directory that a search wrote", run);
}

adanet_status results_open(struct adanet_results *reader, const char *run, adanet_error *err)
{
    *reader = (struct adanet_results){0};
    TRY(locate(reader, run, err));
    adanet_status status = results_begin(reader, err);
    if (status == ADANET_OK)
        status = format_verify(&reader->db, err);
    results_end(reader);
    return status;
}

adanet_status results_get_states(adanet_results *results, cJSON **out, adanet_error *err)
{
    *out = NULL;
    adanet_status status = results_begin(results, err);
    if (status == ADANET_OK)
        status = query_states(&results->db, out, err);
    results_end(results);
    return status;
}

adanet_status results_get_fact(adanet_results *results, const char *key, cJSON **out,
                               adanet_error *err)
{
    *out = NULL;
    adanet_status status = results_begin(results, err);
    if (status == ADANET_OK)
        status = query_fact(&results->db, key, out, err);
    results_end(results);
    return status;
}
