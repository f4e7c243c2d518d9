#include "results/store/reader.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adanet/base/storage/output.h"
#include "results/store/format.h"
#include "results/store/queries.h"
#include "results/store/run_files.h"

enum { WAIT_MS = 30000 };

/* The database, and the journals that may hold part of it. */
static const char *const suffixes[] = {"", "-wal", "-journal", "-shm"};
enum { SUFFIXED_SIZE = PATH_MAX + 32 };

static adanet_status begin_at(struct adanet_results *reader, const char *path, int flags,
                              adanet_error *err)
{
    database_close(&reader->db);
    TRY(database_open(&reader->db, path, reader->path, flags, WAIT_MS, err));
    TRY(database_script(&reader->db, "BEGIN", err));
    TRY(format_identify(&reader->db, err));
    return format_adapt(&reader->db, err);
}

static const char *copy_path(char out[SUFFIXED_SIZE], const struct adanet_results *reader,
                             const char *suffix)
{
    (void)snprintf(out, SUFFIXED_SIZE, "%s/" STORE_FILE_NAME "%s", reader->scratch, suffix);
    return out;
}

/* What a killed search left may need recovery, which writes. That is done on a copy. */
static adanet_status begin_on_copy(struct adanet_results *reader, adanet_error *err)
{
    database_close(&reader->db);
    char path[PATH_MAX], from[SUFFIXED_SIZE], to[SUFFIXED_SIZE];
    TRY(directory_make_temporary(reader->scratch, err));
    TRY(path_follow(path, reader->path, err));
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        (void)snprintf(from, sizeof from, "%s%s", path, suffixes[i]);
        if (i == 0 || path_exists(from))
            TRY(file_copy(from, copy_path(to, reader, suffixes[i]), err));
    }
    return begin_at(reader, copy_path(to, reader, ""), SQLITE_OPEN_READWRITE, err);
}

adanet_status results_begin(struct adanet_results *reader, adanet_error *err)
{
    /* Asked first, so that a search that ends just now is not taken for an interrupted one. */
    reader->live = run_is_locked(reader->run);
    adanet_status status = begin_at(reader, reader->path, SQLITE_OPEN_READONLY, err);
    int failure = reader->db.last_failure;
    if (status == ADANET_ERR_IO && (failure == SQLITE_READONLY || failure == SQLITE_CANTOPEN))
        return begin_on_copy(reader, err);
    return status;
}

void results_end(struct adanet_results *reader)
{
    database_close(&reader->db);
    directory_remove_temporary(reader->scratch);
}

adanet_status results_locate(struct adanet_results *reader, const char *run, adanet_error *err)
{
    *reader = (struct adanet_results){0};
    if (access(run, F_OK) != 0)
        return fail_errno(err, "open", run);
    if (path_is_directory(run)) {
        TRY(path_copy(reader->run, run, err));
        TRY(path_join(reader->path, run, STORE_FILE_NAME, err));
    } else {
        reader->opened_by_file = true;
        path_folder(reader->run, run);
        TRY(path_copy(reader->path, run, err));
    }
    struct stat file;
    bool exists = stat(reader->path, &file) == 0;
    if ((!exists || file.st_size == 0) && run_is_locked(reader->run))
        return fail(err, ADANET_ERR_BUSY,
                    "the search in %s has recorded nothing yet; try again in a moment",
                    reader->run);
    if (!exists)
        return fail(err, ADANET_ERR_IO,
                    "%s holds no " STORE_FILE_NAME "; give the directory that a search wrote", run);
    return ADANET_OK;
}

adanet_status results_open(struct adanet_results *reader, const char *run, adanet_error *err)
{
    TRY(results_locate(reader, run, err));
    /* The lock and the model say nothing of a copy that lies beside them under another name. */
    bool is_the_runs = strcmp(path_name(reader->path), STORE_FILE_NAME) == 0;
    int64_t commits = is_the_runs ? run_commit_count(reader->run) : -1;
    adanet_status status = results_begin(reader, err);
    if (commits == 0 && reader->live) /* its model may get ahead of this transaction */
        commits = -1;
    if (status == ADANET_OK)
        status = format_verify(&reader->db, reader->run, commits, err);
    results_end(reader);
    return status;
}

adanet_status results_read_stored(const char *run, cJSON **out, adanet_error *err)
{
    SCOPED(results_end) struct adanet_results reader = {0};
    TRY(results_open(&reader, run, err));
    TRY(results_begin(&reader, err));
    return query_stored(&reader.db, out, err);
}
