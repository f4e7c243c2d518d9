/* SQLite in the library's terms: bound values in, JSON out, and failures in plain words. */
#pragma once

#include <limits.h>
#include <sqlite3.h>
#include <stdint.h>

#include "adanet/base/json.h"
#include "adanet/base/memory.h"

struct database {
    sqlite3 *handle;
    char name[PATH_MAX]; /* what messages call it */
    bool writable;
    int last_failure; /* SQLite's primary code */
};

enum sql_type { SQL_NULL, SQL_INTEGER, SQL_REAL, SQL_TEXT, SQL_BYTES, SQL_JSON };

/* NULL pointers and numbers that are not finite are bound as NULL. */
struct sql_value {
    enum sql_type type;
    int64_t integer; /* or the size of bytes */
    double real;
    const void *pointer;
};

// clang-format off
#define INTEGER(value) {.type = SQL_INTEGER, .integer = (value)}
#define REAL(value) {.type = SQL_REAL, .real = (value)}
#define TEXT(value) {.type = SQL_TEXT, .pointer = (value)}
#define BYTES(value, size) {.type = SQL_BYTES, .integer = (int64_t)(size), .pointer = (value)}
#define JSON(value) {.type = SQL_JSON, .pointer = (value)}
// clang-format on

/* One statement, and a value for each of its parameters. */
struct sql {
    const char *text;
    const struct sql_value *values;
};
#define SQL(text, ...) ((struct sql){(text), (const struct sql_value[]){__VA_ARGS__}})
#define PLAIN_SQL(text) ((struct sql){(text), NULL})

/* `flags` are SQLite's. A locked file is waited for, for up to `wait_ms`. Close it even if opening
 * failed; closing rolls back, and may be repeated. */
adanet_status database_open(struct database *db, const char *path, const char *name, int flags,
                            int wait_ms, adanet_error *err);
void database_close(struct database *db);

/* The start of the file itself, whatever its log holds; zeros past its end. */
enum { DATABASE_HEADER_SIZE = 100 };
void database_read_header(const struct database *db, char out[DATABASE_HEADER_SIZE]);

/* Whether the header asks for a write-ahead log, and where SQLite keeps one. */
bool database_is_in_log_mode(const struct database *db);
const char *database_log_path(const struct database *db);

/* Words for one of SQLite's result codes. A locked file is ADANET_ERR_BUSY. */
adanet_status database_fail(struct database *db, int code, adanet_error *err);
adanet_status database_damaged(const struct database *db, const char *how, adanet_error *err);

/* Runs statements that take no values. */
adanet_status database_script(struct database *db, const char *script, adanet_error *err);

/* Runs one statement, and shows each row to `visit`, unless that is NULL. Text and blobs are in
 * memory by then, so reading a column as its own type cannot fail. */
typedef adanet_status row_visitor(void *context, sqlite3_stmt *row, adanet_error *err);
adanet_status database_visit(struct database *db, struct sql sql, row_visitor *visit, void *context,
                             adanet_error *err);
adanet_status database_run(struct database *db, struct sql sql, adanet_error *err);

/* The first column of the last row. Without a row, *out keeps its value. */
adanet_status database_integer(struct database *db, struct sql sql, int64_t *out,
                               adanet_error *err);

/* Rows as JSON. Columns declared JSON or BOOLEAN become what they hold. In turn these add: an
 * object per row; each row's first column; one row's columns; and each row's second column, with
 * its first as the key. As with json_add(), the caller checks at the end that its tree is whole. */
adanet_status database_rows(struct database *db, struct sql sql, cJSON *list, adanet_error *err);
adanet_status database_values(struct database *db, struct sql sql, cJSON *list, adanet_error *err);
adanet_status database_row(struct database *db, struct sql sql, cJSON *object, adanet_error *err);
adanet_status database_pairs(struct database *db, struct sql sql, cJSON *object, adanet_error *err);
