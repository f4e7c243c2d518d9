#include "results/format.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "adanet/base/files.h"
#include "adanet/base/random.h"
#include "results/embedded.h"

enum { APPLICATION_ID = 0x4164614e }; /* "AdaN" */

/* Script n takes a database from format n to n + 1, so their count is the current format. Readers
 * cannot upgrade a file, so queries must go on working for the older ones. */
static const char *const migrations[] = {embedded_format_1_sql};
enum { FORMAT_VERSION = COUNT_OF(migrations) };

/* Each query gives an id and then anything. Tables that only grow are read from the last id sealed,
 * so that a commit costs what it wrote; the others give the id 0, and are always read whole. Users
 * may add views and indexes of their own. Networks carry their own checksums. */
// clang-format off
#define GROWING(table) {#table, "SELECT * FROM " #table " WHERE id > ? ORDER BY id"}
// clang-format on
static const struct sealed_part {
    const char *name, *query;
} sealed_parts[] = {
    {"views", "SELECT 0, sql FROM sqlite_master WHERE name IN ('architectures', 'iterations',"
              " 'leaderboard', 'scoring', 'subnetworks', 'summaries') ORDER BY name"},
    {"facts", "SELECT 0, key, value FROM facts ORDER BY key"},
    GROWING(iteration_records),
    GROWING(subnetwork_records),
    GROWING(ensemble_records),
    GROWING(member_records),
    GROWING(series),
    GROWING(points),
};

struct seal {
    int64_t last_id;
    uint64_t checksum;
};

static uint64_t hash_column(uint64_t seed, sqlite3_stmt *row, int column)
{
    int type = sqlite3_column_type(row, column);
    seed = random_bits(seed, (uint64_t)type);
    if (type == SQLITE_INTEGER)
        return random_bits(seed, (uint64_t)sqlite3_column_int64(row, column));
    if (type == SQLITE_FLOAT) {
        double value = sqlite3_column_double(row, column);
        return hash_bytes(seed, &value, sizeof value);
    }
    const void *bytes = sqlite3_column_blob(row, column);
    return bytes ? hash_bytes(seed, bytes, (size_t)sqlite3_column_bytes(row, column)) : seed;
}

static adanet_status hash_row(void *context, sqlite3_stmt *row, adanet_error *err)
{
    (void)err;
    struct seal *seal = context;
    seal->last_id = sqlite3_column_int64(row, 0);
    for (int i = 0; i < sqlite3_column_count(row); i++)
        seal->checksum = hash_column(seal->checksum, row, i);
    return ADANET_OK;
}

static adanet_status seal_extend(struct database *db, const struct sealed_part *part,
                                 struct seal *seal, adanet_error *err)
{
    if (seal->last_id == 0)
        seal->checksum = 0;
    return database_visit(db, SQL(part->query, INTEGER(seal->last_id)), hash_row, seal, err);
}

static adanet_status take_seal(void *context, sqlite3_stmt *row, adanet_error *err)
{
    (void)err;
    *(struct seal *)context = (struct seal){
        .last_id = sqlite3_column_int64(row, 0),
        .checksum = (uint64_t)sqlite3_column_int64(row, 1),
    };
    return ADANET_OK;
}

static adanet_status seal_read(struct database *db, const struct sealed_part *part,
                               struct seal *seal, adanet_error *err)
{
    return database_visit(
        db, SQL("SELECT last_id, checksum FROM seals WHERE part = ?", TEXT(part->name)), take_seal,
        seal, err);
}

adanet_status format_seal(struct database *db, adanet_error *err)
{
    for (size_t i = 0; i < COUNT_OF(sealed_parts); i++) {
        struct seal seal = {0};
        TRY(seal_read(db, &sealed_parts[i], &seal, err));
        TRY(seal_extend(db, &sealed_parts[i], &seal, err));
        TRY(database_run(db,
                         SQL("REPLACE INTO seals VALUES (?, ?, ?)", TEXT(sealed_parts[i].name),
                             INTEGER(seal.last_id), INTEGER((int64_t)seal.checksum)),
                         err));
    }
    return ADANET_OK;
}

static adanet_status verify_seals(struct database *db, adanet_error *err)
{
    for (size_t i = 0; i < COUNT_OF(sealed_parts); i++) {
        struct seal recorded = {0};
        struct seal found = {0};
        TRY(seal_read(db, &sealed_parts[i], &recorded, err));
        TRY(seal_extend(db, &sealed_parts[i], &found, err));
        if (found.last_id != recorded.last_id || found.checksum != recorded.checksum) {
            char how[64];
            (void)snprintf(how, sizeof how, "its %s were altered", sealed_parts[i].name);
            return database_damaged(db, how, err);
        }
    }
    return ADANET_OK;
}

/* SQLite misses a cut within the last page. Beside a log, though,
 * that page may be in the making. */
static adanet_status verify_size(struct database *db, adanet_error *err)
{
    int64_t page_size = 1;
    TRY(database_integer(db, PLAIN_SQL("PRAGMA page_size"), &page_size, err));
    const char *path = sqlite3_db_filename(db->handle, "main");
    struct stat file;
    if (stat(path, &file) == 0 && file.st_size % page_size != 0 &&
        !path_exists(sqlite3_filename_wal(path)))
        return database_damaged(db, "it was cut short or altered", err);
    return ADANET_OK;
}

static adanet_status expect_ok(void *db, sqlite3_stmt *row, adanet_error *err)
{
    const char *verdict = (const char *)sqlite3_column_text(row, 0);
    if (verdict && strcmp(verdict, "ok") == 0)
        return ADANET_OK;
    /* The check reports its own lack of memory (code 7, or 3082 from a file) as a finding. */
    if (verdict && (strstr(verdict, "code=7") || strstr(verdict, "code=3082")))
        return fail_memory(err);
    return database_damaged(db, "it fails SQLite's integrity check", err);
}

adanet_status format_identify(struct database *db, adanet_error *err)
{
    int64_t id = 0;
    int64_t version = 0;
    int64_t pages = 0;
    TRY(database_integer(db, PLAIN_SQL("PRAGMA application_id"), &id, err));
    TRY(database_integer(db, PLAIN_SQL("PRAGMA user_version"), &version, err));
    TRY(database_integer(db, PLAIN_SQL("PRAGMA page_count"), &pages, err));
    if (pages == 0)
        return database_damaged(db, "it is empty", err);
    if (id != APPLICATION_ID || version < 1)
        return fail(err, ADANET_ERR_DATA,
                    "%s is not an adanet database: it is another program's SQLite file", db->name);
    if (version > FORMAT_VERSION)
        return fail(err, ADANET_ERR_DATA,
                    "%s has format version %lld, newer than the %d that adanet " ADANET_VERSION
                    " reads; upgrade adanet",
                    db->name, (long long)version, FORMAT_VERSION);
    return ADANET_OK;
}

adanet_status format_verify(struct database *db, adanet_error *err)
{
    TRY(format_identify(db, err));
    TRY(verify_size(db, err));
    TRY(database_visit(db, PLAIN_SQL("PRAGMA integrity_check(1)"), expect_ok, db, err));
    return verify_seals(db, err);
}

adanet_status format_upgrade(struct database *db, adanet_error *err)
{
    int64_t version = 0;
    TRY(database_integer(db, PLAIN_SQL("PRAGMA user_version"), &version, err));
    if (version == FORMAT_VERSION)
        return ADANET_OK;
    for (int64_t from = version; from < FORMAT_VERSION; from++)
        TRY(database_script(db, migrations[from], err));

    char marks[96];
    (void)snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                   APPLICATION_ID, FORMAT_VERSION);
    return database_script(db, marks, err);
}
