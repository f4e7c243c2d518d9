#include "results/store/records.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>

#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"

enum { BLOB_PART_SIZE = 1 << 20 };

adanet_status store_put_fact(struct store *store, const char *key, const cJSON *value,
                             adanet_error *err)
{
    const char *text = cJSON_IsNull(value) ? "DELETE FROM facts WHERE key = ?"
                                           : "REPLACE INTO facts VALUES (?, ?)";
    return database_run(store_database(store), SQL(text, TEXT(key), JSON(value)), err);
}

adanet_status store_insert(struct store *store, const char *table, const struct sql_column *columns,
                           int64_t *id, adanet_error *err)
{
    enum { MOST_COLUMNS = 32 };
    struct sql_value values[MOST_COLUMNS];
    SCOPED(buffer_free) struct buffer text = {0};
    int count = 0;
    buffer_printf(&text, "INSERT INTO %s", table);
    for (; count < MOST_COLUMNS && columns[count].name; count++) {
        buffer_printf(&text, "%s%s", count ? ", " : " (", columns[count].name);
        values[count] = columns[count].value;
    }
    for (int i = 0; i < count; i++)
        buffer_add_text(&text, i ? ", ?" : ") VALUES (?");
    buffer_add_text(&text, ")");
    if (text.failed)
        return fail_memory(err);
    TRY(database_run(store_database(store), (struct sql){text.data, values}, err));
    if (id)
        *id = sqlite3_last_insert_rowid(store_database(store)->handle);
    return ADANET_OK;
}

/* ---- Summaries ---- */

/* Release *out with free(), even on failure. */
static adanet_status encode_png(const struct summary_record *record, void **out, size_t *size,
                                adanet_error *err)
{
    png_image image = {
        .version = PNG_IMAGE_VERSION,
        .width = (png_uint_32)record->width,
        .height = (png_uint_32)record->height,
        .format = (record->channels >= 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY) |
                  (record->channels == 4 ? PNG_FORMAT_FLAG_ALPHA : 0),
    };
    *size = PNG_IMAGE_PNG_SIZE_MAX(image);
    *out = NEW(char, *size);
    if (!*out || !png_image_write_to_memory(&image, *out, size, 0, record->pixels, 0, NULL))
        return fail_memory(err);
    return ADANET_OK;
}

adanet_status store_add_summary(struct store *store, const struct summary_record *record,
                                adanet_error *err)
{
    static const char *const scopes[] = {
        [SCOPE_SUBNETWORK] = "subnetwork",
        [SCOPE_ENSEMBLE] = "ensemble",
        [SCOPE_GENERATOR] = "generator",
    };
    OWNED(free) void *png = NULL;
    size_t size = 0;
    TRY(record->pixels ? encode_png(record, &png, &size, err) : ADANET_OK);
    double value = record->text || record->pixels ? NAN : record->value;
    struct sql sql =
        SQL("INSERT INTO series (scope, name, iteration, fold, split, tag)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO NOTHING",
            TEXT(scopes[record->scope]), TEXT(record->name), INTEGER(record->iteration),
            INTEGER(record->fold), TEXT(record->evaluation ? "eval" : "train"), TEXT(record->tag),
            INTEGER(record->step), REAL(value), TEXT(record->text), BYTES(png, size));
    TRY(database_run(store_database(store), sql, err));
    sql.text = "INSERT INTO points (series, step, value, text, png) VALUES ((SELECT id FROM series"
               " WHERE (scope, name, iteration, fold, split, tag) = (?1, ?2, ?3, ?4, ?5, ?6)),"
               " ?7, ?8, ?9, ?10)";
    return database_run(store_database(store), sql, err);
}

/* ---- Blobs ---- */

static int64_t part_checksum(const char *name, size_t offset, const void *bytes, size_t size)
{
    return (int64_t)hash_bytes(random_key(offset, name), bytes, size);
}

adanet_status store_put_blob(struct store *store, const char *name, const struct buffer *bytes,
                             adanet_error *err)
{
    if (bytes->failed)
        return fail_memory(err);
    TRY(store_drop_blob(store, name, err));
    for (size_t offset = 0; offset == 0 || offset < bytes->size; offset += BLOB_PART_SIZE) {
        const char *part = bytes->data ? bytes->data + offset : "";
        size_t size = MIN(bytes->size - offset, (size_t)BLOB_PART_SIZE);
        TRY(database_run(store_database(store),
                         SQL("INSERT INTO network_parts VALUES (?,?,?,?,?)", TEXT(name),
                             INTEGER((int64_t)(offset / BLOB_PART_SIZE)),
                             INTEGER((int64_t)bytes->size),
                             INTEGER(part_checksum(name, offset, part, size)), BYTES(part, size)),
                         err));
    }
    return ADANET_OK;
}

struct blob_reading {
    const char *name;
    struct buffer *out;
    size_t size;        /* of the sound parts so far */
    int64_t total_size; /* -1 before the first */
};

static adanet_status read_part(void *context, sqlite3_stmt *row, adanet_error *err)
{
    struct blob_reading *reading = context;
    size_t size = (size_t)sqlite3_column_bytes(row, 2);
    const void *bytes = size ? sqlite3_column_blob(row, 2) : "";
    if (!bytes)
        return fail_memory(err);
    reading->total_size = sqlite3_column_int64(row, 0);
    if (sqlite3_column_int64(row, 1) == part_checksum(reading->name, reading->size, bytes, size)) {
        buffer_add(reading->out, bytes, size);
        reading->size += size;
    }
    return reading->out->failed ? fail_memory(err) : ADANET_OK;
}

adanet_status blob_read(struct database *db, const char *name, struct buffer *out,
                        adanet_error *err)
{
    struct blob_reading reading = {.name = name, .out = out, .total_size = -1};
    TRY(database_visit(
        db,
        SQL("SELECT total_size, checksum, bytes FROM network_parts WHERE name = ? ORDER BY part",
            TEXT(name)),
        read_part, &reading, err));
    if (reading.total_size == (int64_t)reading.size)
        return ADANET_OK;
    adanet_error how;
    error_write(&how, "the stored values of %s are %s", name,
                reading.total_size < 0 ? "missing" : "altered");
    return database_damaged(db, how.message, err);
}

adanet_status store_drop_blob(struct store *store, const char *name, adanet_error *err)
{
    return database_run(store_database(store),
                        SQL("DELETE FROM network_parts WHERE name = ?", TEXT(name)), err);
}
