#include "results/store/database.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/files.h"
#include "adanet/base/json/parse.h"

static bool is_too_long(const char *path)
{
    char file[PATH_MAX], folder[PATH_MAX], full[PATH_MAX];
    const sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    return files && path_follow(file, path, NULL) == ADANET_OK &&
           realpath(path_folder(folder, file), full) &&
           strlen(full) + strlen(path_name(file)) + sizeof "-journal" > (size_t)files->mxPathname;
}

adanet_status database_open(struct database *db, const char *path, const char *name, int flags,
                            int wait_ms, adanet_error *err)
{
    *db = (struct database){.writable = flags & SQLITE_OPEN_READWRITE};
    (void)snprintf(db->name, sizeof db->name, "%s", name);

    /* SQLite would read a relative path that starts with "file:" as a URI. */
    char plain[PATH_MAX];
    if (path[0] != '/') {
        TRY(path_join(plain, ".", path, err));
        path = plain;
    }
    int code = sqlite3_open_v2(path, &db->handle, flags | SQLITE_OPEN_NOMUTEX, NULL);
    if ((code & 0xff) == SQLITE_CANTOPEN && is_too_long(path))
        return fail(err, ADANET_ERR_IO,
                    "the full path of %.300s is too long for SQLite, which takes about 500 bytes; "
                    "keep the run in a directory nearer to the root",
                    name);
    if (code != SQLITE_OK)
        return database_fail(db, code, err);
    sqlite3_extended_result_codes(db->handle, true);
    sqlite3_busy_timeout(db->handle, wait_ms);
    return ADANET_OK;
}

void database_close(struct database *db)
{
    if (!db->handle)
        return;
    for (sqlite3_stmt *statement; (statement = sqlite3_next_stmt(db->handle, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(db->handle);
    db->handle = NULL;
}

void database_read_header(const struct database *db, char out[DATABASE_HEADER_SIZE])
{
    sqlite3_file *file = NULL;
    memset(out, 0, DATABASE_HEADER_SIZE);
    sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (file && file->pMethods)
        (void)file->pMethods->xRead(file, out, DATABASE_HEADER_SIZE, 0);
}

bool database_is_in_log_mode(const struct database *db)
{
    enum { READ_VERSION_AT = 19, WITH_LOG = 2 };
    char header[DATABASE_HEADER_SIZE];
    database_read_header(db, header);
    return header[READ_VERSION_AT] == WITH_LOG;
}

const char *database_log_path(const struct database *db)
{
    return sqlite3_filename_wal(sqlite3_db_filename(db->handle, "main"));
}

adanet_status database_damaged(const struct database *db, const char *how, adanet_error *err)
{
    return fail(err, ADANET_ERR_DATA,
                "%s is damaged: %s; restore it from a copy, or search again with `overwrite`",
                db->name, how);
}

static adanet_status fail_system(const struct database *db, int code, adanet_error *err)
{
    /* SQLite keeps no errno from a failed commit, but leaves it in place. */
    int cause = errno == EFBIG || errno == ENOSPC || errno == EDQUOT || errno == EIO
                    ? errno
                    : sqlite3_system_errno(db->handle);
    /* When SQLite cannot make a file it tries to read it instead, and reports only that. */
    if (db->writable && db->last_failure == SQLITE_CANTOPEN && cause == ENOENT)
        return fail(err, ADANET_ERR_IO,
                    "cannot make a file for %s; its directory must have room, and be writable",
                    db->name);

    const char *action = "write";
    if (db->last_failure == SQLITE_CANTOPEN)
        action = "open";
    else if (sqlite3_db_readonly(db->handle, "main") == 1 && db->last_failure == SQLITE_IOERR)
        action = "read";

    bool has_cause = db->last_failure == SQLITE_IOERR || db->last_failure == SQLITE_CANTOPEN;
    errno = has_cause ? cause : 0;
    if (code == SQLITE_FULL)
        errno = ENOSPC;
    if (errno != 0)
        return fail_errno(err, action, db->name);
    return fail(err, ADANET_ERR_IO, "cannot %s %s: %s", action, db->name, sqlite3_errstr(code));
}

adanet_status database_fail(struct database *db, int code, adanet_error *err)
{
    db->last_failure = code == SQLITE_IOERR_NOMEM ? SQLITE_NOMEM : code & 0xff;
    switch (db->last_failure) {
    case SQLITE_NOMEM:
        return fail_memory(err);
    case SQLITE_BUSY:
    case SQLITE_PROTOCOL:
        return fail(err, ADANET_ERR_BUSY,
                    "%s is locked by another program; close that, and try again", db->name);
    case SQLITE_NOTADB:
        return fail(err, ADANET_ERR_DATA,
                    "%s is not an adanet database: it is no SQLite file; name the directory that a "
                    "search wrote",
                    db->name);
    case SQLITE_CORRUPT:
        return database_damaged(db, "it was cut short or altered", err);
    case SQLITE_ERROR:
        return database_damaged(db, sqlite3_errmsg(db->handle), err);
    case SQLITE_CONSTRAINT:
    case SQLITE_TOOBIG:
        return fail(err, ADANET_ERR_DATA, "%s cannot hold a record: %s", db->name,
                    sqlite3_errmsg(db->handle));
    default:
        return fail_system(db, code, err);
    }
}

adanet_status database_script(struct database *db, const char *script, adanet_error *err)
{
    int code = sqlite3_exec(db->handle, script, NULL, NULL, NULL);
    return code == SQLITE_OK ? ADANET_OK : database_fail(db, code, err);
}

/* Statements live until the connection closes, so its own list of them serves as a cache. */
static adanet_status prepare(struct database *db, const char *text, sqlite3_stmt **out,
                             adanet_error *err)
{
    for (*out = NULL; (*out = sqlite3_next_stmt(db->handle, *out));) {
        const char *prepared = sqlite3_sql(*out);
        if (prepared && strcmp(prepared, text) == 0 && !sqlite3_stmt_busy(*out))
            return ADANET_OK;
    }
    int code = sqlite3_prepare_v2(db->handle, text, -1, out, NULL);
    return code == SQLITE_OK ? ADANET_OK : database_fail(db, code, err);
}

static int bind(sqlite3_stmt *statement, int position, const struct sql_value *value)
{
    char *text = NULL;
    if (value->type == SQL_INTEGER)
        return sqlite3_bind_int64(statement, position, value->integer);
    if (value->type == SQL_REAL && isfinite(value->real))
        return sqlite3_bind_double(statement, position, value->real);
    if (!value->pointer)
        return sqlite3_bind_null(statement, position);
    if (value->type == SQL_TEXT)
        return sqlite3_bind_text(statement, position, value->pointer, -1, SQLITE_STATIC);
    if (value->type == SQL_BYTES)
        return sqlite3_bind_blob64(statement, position, value->pointer,
                                   (sqlite3_uint64)value->integer, SQLITE_STATIC);
    if (json_print(value->pointer, &text, NULL) != ADANET_OK)
        return SQLITE_NOMEM;
    return sqlite3_bind_text(statement, position, text, -1, free);
}

/* Steps, and fetches the row's text, for which SQLite may need memory. */
static int step(sqlite3_stmt *statement)
{
    int code = sqlite3_step(statement);
    for (int i = 0; code == SQLITE_ROW && i < sqlite3_column_count(statement); i++)
        if (sqlite3_column_type(statement, i) == SQLITE_TEXT && !sqlite3_column_text(statement, i))
            code = SQLITE_NOMEM;
    return code;
}

adanet_status database_visit(struct database *db, struct sql sql, row_visitor *visit, void *context,
                             adanet_error *err)
{
    sqlite3_stmt *statement = NULL;
    TRY(prepare(db, sql.text, &statement, err));

    int code = SQLITE_OK;
    int value_count = sql.values ? sqlite3_bind_parameter_count(statement) : 0;
    for (int i = 0; i < value_count && code == SQLITE_OK; i++)
        code = bind(statement, i + 1, &sql.values[i]);

    adanet_status status = ADANET_OK;
    if (code == SQLITE_OK)
        while (status == ADANET_OK && (code = step(statement)) == SQLITE_ROW)
            status = visit ? visit(context, statement, err) : ADANET_OK;
    if (status == ADANET_OK && code != SQLITE_DONE)
        status = database_fail(db, code, err);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return status;
}

adanet_status database_run(struct database *db, struct sql sql, adanet_error *err)
{
    return database_visit(db, sql, NULL, NULL, err);
}

static adanet_status take_integer(void *context, sqlite3_stmt *row, adanet_error *err)
{
    (void)err;
    *(int64_t *)context = sqlite3_column_int64(row, 0);
    return ADANET_OK;
}

adanet_status database_integer(struct database *db, struct sql sql, int64_t *out, adanet_error *err)
{
    return database_visit(db, sql, take_integer, out, err);
}

static bool is_declared(sqlite3_stmt *row, int column, const char *type)
{
    const char *declared = sqlite3_column_decltype(row, column);
    return declared && strstr(declared, type);
}

static adanet_status add_column(cJSON *parent, const char *key, sqlite3_stmt *row, int column,
                                adanet_error *err)
{
    int type = sqlite3_column_type(row, column);
    const char *text = type == SQLITE_TEXT ? (const char *)sqlite3_column_text(row, column) : NULL;
    if (text && is_declared(row, column, "JSON")) {
        cJSON *value = NULL;
        TRY(json_parse(text, strlen(text), "a record of the run", ADANET_ERR_DATA, &value, err));
        json_add(parent, key, value);
    } else if (type == SQLITE_INTEGER && is_declared(row, column, "BOOLEAN")) {
        json_add_bool(parent, key, sqlite3_column_int(row, column));
    } else if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
        json_add_number(parent, key, sqlite3_column_double(row, column));
    } else {
        json_add_text(parent, key, text);
    }
    return ADANET_OK;
}

static adanet_status add_columns(void *object, sqlite3_stmt *row, adanet_error *err)
{
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        const char *key = sqlite3_column_name(row, i);
        if (!key)
            return fail_memory(err);
        TRY(add_column(object, key, row, i, err));
    }
    return ADANET_OK;
}

static adanet_status add_row(void *list, sqlite3_stmt *row, adanet_error *err)
{
    return add_columns(json_add_object(list, NULL), row, err);
}

static adanet_status add_value(void *list, sqlite3_stmt *row, adanet_error *err)
{
    return add_column(list, NULL, row, 0, err);
}

static adanet_status add_pair(void *object, sqlite3_stmt *row, adanet_error *err)
{
    return add_column(object, (const char *)sqlite3_column_text(row, 0), row, 1, err);
}

adanet_status database_rows(struct database *db, struct sql sql, cJSON *list, adanet_error *err)
{
    return database_visit(db, sql, add_row, list, err);
}

adanet_status database_values(struct database *db, struct sql sql, cJSON *list, adanet_error *err)
{
    return database_visit(db, sql, add_value, list, err);
}

adanet_status database_row(struct database *db, struct sql sql, cJSON *object, adanet_error *err)
{
    return database_visit(db, sql, add_columns, object, err);
}

adanet_status database_pairs(struct database *db, struct sql sql, cJSON *object, adanet_error *err)
{
    return database_visit(db, sql, add_pair, object, err);
}
