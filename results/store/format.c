#include "results/store/format.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "adanet/base/files.h"
#include "adanet/base/memory.h"
#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "ensemble/model/file/decode.h"
#include "results/embedded.h"
#include "results/store/run_files.h"

enum { APPLICATION_ID = 0x4164614e }; /* "AdaN" */

/* Script n takes a database from format n to n + 1, so their count is the current format. */
static const char *const migrations[] = {embedded_format_1_sql, embedded_format_2_sql};
enum { FORMAT_VERSION = COUNT_OF(migrations) };

/* Each query gives an id and then anything. Tables that only grow are read from the last id sealed,
 * so that a commit costs what it wrote; the others give the id 0, and are always read whole. Users
 * may add views and indexes of their own. Networks carry their own checksums. */
// clang-format off
#define GROWING(table, since) {#table, "SELECT * FROM " #table " WHERE id > ? ORDER BY id", since}
// clang-format on
static const struct sealed_part {
    const char *name, *query;
    int since; /* the first format that has it */
} sealed_parts[] = {
    {"views",
     "SELECT 0, sql FROM sqlite_master WHERE name IN ('architectures', 'iterations',"
     " 'leaderboard', 'scoring', 'subnetworks', 'summaries') ORDER BY name",
     1},
    {"facts", "SELECT 0, key, value FROM facts ORDER BY key", 1},
    {"scoring", "SELECT 0, metric, sign, decides FROM scoring", 2},
    GROWING(iteration_records, 1),
    GROWING(subnetwork_records, 1),
    GROWING(ensemble_records, 1),
    GROWING(ensemble_facts, 2),
    GROWING(member_records, 1),
    GROWING(series, 1),
    GROWING(points, 1),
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

static adanet_status seal_read(struct database *db, const char *part, struct seal *seal,
                               adanet_error *err)
{
    return database_visit(db, SQL("SELECT last_id, checksum FROM seals WHERE part = ?", TEXT(part)),
                          take_seal, seal, err);
}

static adanet_status seal_write(struct database *db, const char *part, struct seal seal,
                                adanet_error *err)
{
    return database_run(db,
                        SQL("REPLACE INTO seals VALUES (?, ?, ?)", TEXT(part),
                            INTEGER(seal.last_id), INTEGER((int64_t)seal.checksum)),
                        err);
}

static adanet_status read_version(struct database *db, int64_t *version, adanet_error *err)
{
    *version = 0;
    return database_integer(db, PLAIN_SQL("PRAGMA user_version"), version, err);
}

adanet_status format_seal(struct database *db, int64_t *commits, adanet_error *err)
{
    TRY(database_run(
        db,
        PLAIN_SQL("REPLACE INTO scoring SELECT 1, json_extract(value, '$.metric'),"
                  " CASE WHEN json_extract(value, '$.maximized') THEN -1 ELSE 1 END,"
                  " ifnull(json_extract(value, '$.decides'), 0) FROM"
                  " (SELECT (SELECT value FROM facts WHERE key = 'scoring') AS value)"),
        err));
    for (size_t i = 0; i < COUNT_OF(sealed_parts); i++) {
        struct seal seal = {0};
        TRY(seal_read(db, sealed_parts[i].name, &seal, err));
        TRY(seal_extend(db, &sealed_parts[i], &seal, err));
        TRY(seal_write(db, sealed_parts[i].name, seal, err));
    }
    struct seal count = {0};
    TRY(seal_read(db, "commits", &count, err));
    *commits = count.last_id = MIN(count.last_id, INT64_MAX - 1) + 1;
    return seal_write(db, "commits", count, err);
}

static adanet_status verify_seals(struct database *db, adanet_error *err)
{
    int64_t version;
    TRY(read_version(db, &version, err));
    for (size_t i = 0; i < COUNT_OF(sealed_parts); i++) {
        struct seal recorded = {0};
        struct seal found = {0};
        if (version < sealed_parts[i].since)
            continue;
        TRY(seal_read(db, sealed_parts[i].name, &recorded, err));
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
        !path_exists(database_log_path(db)))
        return database_damaged(db, "it was cut short or altered", err);
    return ADANET_OK;
}

static adanet_status expect_ok(void *db, sqlite3_stmt *row, adanet_error *err)
{
    const char *verdict = (const char *)sqlite3_column_text(row, 0);
    if (verdict && strcmp(verdict, "ok") == 0)
        return ADANET_OK;
    if (errno == ENOMEM) /* the check reports its own lack of memory as a finding */
        return fail_memory(err);
    return database_damaged(db, "it fails SQLite's integrity check", err);
}

/* The model is written after the commit of its iteration, but for a stopgap in the first. */
static adanet_status is_behind_model(struct database *db, const char *run, bool *behind,
                                     adanet_error *err)
{
    char path[PATH_MAX];
    int64_t iterations = 0;
    TRY(path_join(path, run, MODEL_FILE_NAME, err));
    TRY(database_integer(db, PLAIN_SQL("SELECT count(*) FROM iteration_records"), &iterations,
                         err));
    SCOPED(buffer_free) struct buffer bytes = {0};
    OWNED(model_unload) adanet_model *model = NULL;
    adanet_status status = file_read(path, &bytes, NULL);
    if (status == ADANET_OK)
        status = model_decode(bytes.data, bytes.size, "cpu", &model, NULL);
    for (int i = 0; status == ADANET_OK && i < model->model.ensemble.count; i++)
        *behind |= member_iteration(model->model.ensemble.members[i]) >= MAX(iterations, 1);
    return status == ADANET_ERR_NOMEM ? fail_memory(err) : ADANET_OK;
}

/* Without the lock's count (the first release kept none, and a copy may lack the file), only the
 * model can show that a search which did not end got further. */
static adanet_status verify_commits(struct database *db, const char *run, int64_t commits,
                                    adanet_error *err)
{
    struct seal count = {0};
    TRY(seal_read(db, "commits", &count, err));
    bool behind = count.last_id < commits;
    if (commits == 0 && database_is_in_log_mode(db))
        TRY(is_behind_model(db, run, &behind, err));
    if (!behind)
        return ADANET_OK;
    adanet_error how;
    error_write(&how, "it is behind its %s, so its log (%s-wal) is missing or was altered",
                commits ? LOCK_FILE_NAME : MODEL_FILE_NAME, STORE_FILE_NAME);
    return database_damaged(db, how.message, err);
}

bool format_is_marked(const char header[DATABASE_HEADER_SIZE])
{
    enum { APPLICATION_ID_AT = 68 };
    uint32_t id;
    memcpy(&id, header + APPLICATION_ID_AT, sizeof id);
    return be32toh(id) == APPLICATION_ID;
}

adanet_status format_identify(struct database *db, adanet_error *err)
{
    int64_t id = 0;
    int64_t version;
    int64_t pages = 0;
    TRY(database_integer(db, PLAIN_SQL("PRAGMA application_id"), &id, err));
    TRY(read_version(db, &version, err));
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

adanet_status format_verify(struct database *db, const char *run, int64_t commits,
                            adanet_error *err)
{
    TRY(format_identify(db, err));
    TRY(verify_size(db, err));
    errno = 0;
    TRY(database_visit(db, PLAIN_SQL("PRAGMA main.integrity_check(1)"), expect_ok, db, err));
    TRY(verify_seals(db, err));
    return verify_commits(db, run, commits, err);
}

/* Runs a statement that ends with a query. */
static adanet_status run_with(struct database *db, const char *start, const char *query,
                              adanet_error *err)
{
    SCOPED(buffer_free) struct buffer script = {0};
    buffer_printf(&script, "%s\n%s", start, query);
    return script.failed ? fail_memory(err) : database_script(db, script.data, err);
}

adanet_status format_adapt(struct database *db, adanet_error *err)
{
    int64_t version;
    TRY(read_version(db, &version, err));
    if (version == FORMAT_VERSION)
        return ADANET_OK;
    TRY(run_with(db, "CREATE VIEW temp.ensemble_facts AS", embedded_ensemble_facts_1_sql, err));
    return run_with(db, "CREATE VIEW temp.leaderboard AS", embedded_leaderboard_2_sql, err);
}

adanet_status format_mark(struct database *db, int version, adanet_error *err)
{
    char marks[96];
    (void)snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                   APPLICATION_ID, version);
    return database_script(db, marks, err);
}

adanet_status format_upgrade(struct database *db, adanet_error *err)
{
    int64_t version;
    TRY(read_version(db, &version, err));
    for (int64_t from = version; from < FORMAT_VERSION; from++)
        TRY(database_script(db, migrations[from], err));
    if (version < FORMAT_VERSION) {
        TRY(run_with(db, "INSERT INTO ensemble_facts", embedded_ensemble_facts_1_sql, err));
        TRY(run_with(db, "CREATE VIEW main.leaderboard AS", embedded_leaderboard_2_sql, err));
    }

    /* Even if it is marked: under a log, only a write to the header tells a client that last read
     * the file in rollback mode to drop its cache. */
    return format_mark(db, FORMAT_VERSION, err);
}

adanet_status format_clear(struct database *db, adanet_error *err)
{
    return database_script(db,
                           "DELETE FROM points; DELETE FROM series; DELETE FROM member_records;"
                           "DELETE FROM ensemble_facts;"
                           "DELETE FROM ensemble_records; DELETE FROM subnetwork_records;"
                           "DELETE FROM iteration_records; DELETE FROM network_parts;"
                           "DELETE FROM facts; DELETE FROM seals WHERE part != 'commits'",
                           err);
}
