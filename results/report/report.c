#include "results/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "results/comparison.h"
#include "results/embedded.h"
#include "results/report/redact.h"
#include "results/store/queries.h"

/* What keeps the page small, however long the search was. */
enum {
    MAX_CURVED = 40, /* candidates of each kind with learning curves */
    MAX_CURVED_FOLDS = 8,
    MAX_CURVE_POINTS = 48,
    MAX_GENERATOR_VALUES = 5000,
    MAX_IMAGE_BYTES = 8 << 20,
};

/* ---- The data ---- */

static adanet_status add_winners(struct database *db, cJSON *data, adanet_error *err)
{
    TRY(database_rows(db,
                      PLAIN_SQL("SELECT iteration, m.name, weight, norm FROM iteration_records"
                                " JOIN ensemble_records e USING (iteration)"
                                " JOIN member_records m ON m.ensemble = e.id"
                                " WHERE e.name = winner ORDER BY iteration, m.position"),
                      json_add_list(data, "weights"), err));
    return database_rows(
        db,
        PLAIN_SQL("SELECT name, layers, json_extract(spec, '$.fit') AS fit FROM subnetwork_records"
                  " WHERE name IN (SELECT member FROM architectures WHERE selected) ORDER BY id"),
        json_add_list(data, "members"), err);
}

static adanet_status add_point(void *points, sqlite3_stmt *row, adanet_error *err)
{
    (void)err;
    cJSON *point = json_add_list(points, NULL);
    json_add_number(point, NULL, sqlite3_column_double(row, 0));
    json_add_float(point, NULL, (float)sqlite3_column_double(row, 1));
    return ADANET_OK;
}

static adanet_status add_curves(struct database *db, cJSON *curves, adanet_error *err)
{
    TRY(database_rows(
        db,
        SQL("WITH shown (scope, name, tag) AS ("
            " SELECT * FROM (SELECT 'subnetwork', name, 'loss' FROM subnetworks ORDER BY name IN"
            "  (SELECT member FROM architectures WHERE selected) DESC, rank LIMIT ?1) UNION ALL"
            " SELECT * FROM (SELECT 'ensemble', name, 'adanet_loss' FROM leaderboard"
            "  ORDER BY selected DESC, rank LIMIT ?1))"
            " SELECT id, name, tag, split FROM shown JOIN series USING (scope, name, tag)"
            " WHERE fold < ?2 AND (SELECT count(value) FROM points WHERE series = series.id) > 1",
            INTEGER(MAX_CURVED), INTEGER(MAX_CURVED_FOLDS)),
        curves, err));
    cJSON *curve;
    cJSON_ArrayForEach (curve, curves) {
        struct sql thinned =
            SQL("SELECT step, value FROM (SELECT step, value, count(*) OVER () AS count,"
                " row_number() OVER (ORDER BY step) - 1 AS place"
                " FROM points WHERE series = ?1 AND value IS NOT NULL)"
                " WHERE place % (count / ?2 + 1) = 0 OR place = count - 1 ORDER BY step",
                INTEGER((int64_t)json_number(curve, "id", 0)), INTEGER(MAX_CURVE_POINTS));
        TRY(database_visit(db, thinned, add_point, json_add_list(curve, "points"), err));
    }
    return ADANET_OK;
}

static void add_base64(struct buffer *out, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = MIN(size - at, (size_t)3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        char quad[] = "====";
        for (size_t i = 0; i <= count; i++)
            quad[i] = digits[bits >> (18 - 6 * i) & 63];
        buffer_add(out, quad, 4);
    }
}

static adanet_status add_image(void *images, sqlite3_stmt *row, adanet_error *err)
{
    SCOPED(buffer_free) struct buffer address = {0};
    const unsigned char *png = sqlite3_column_blob(row, 2);
    buffer_add_text(&address, "data:image/png;base64,");
    add_base64(&address, png, (size_t)sqlite3_column_bytes(row, 2));
    cJSON *image = json_add_object(images, NULL);
    json_add_text(image, "tag", (const char *)sqlite3_column_text(row, 0));
    json_add_number(image, "iteration", sqlite3_column_int(row, 1));
    json_add_text(image, "address", address.data);
    return address.failed ? fail_memory(err) : ADANET_OK;
}

/* Where there are too many, the newest are kept. */
static adanet_status add_generator_summaries(struct database *db, cJSON *data, adanet_error *err)
{
    TRY(database_rows(db,
                      SQL("SELECT tag, iteration, value, text FROM (SELECT points.*, tag, iteration"
                          " FROM series JOIN points ON points.series = series.id"
                          " WHERE scope = 'generator' AND png IS NULL"
                          " ORDER BY points.id DESC LIMIT ?) ORDER BY id",
                          INTEGER(MAX_GENERATOR_VALUES)),
                      json_add_list(data, "summaries"), err));
    return database_visit(db,
                          SQL("SELECT tag, iteration, png FROM points JOIN (SELECT points.id, tag,"
                              " iteration, sum(length(png)) OVER (ORDER BY points.id DESC) AS total"
                              " FROM series JOIN points ON points.series = series.id"
                              " WHERE scope = 'generator' AND length(png) <= ?1) USING (id)"
                              " WHERE total <= ?1 ORDER BY id",
                              INTEGER(MAX_IMAGE_BYTES)),
                          add_image, json_add_list(data, "images"), err);
}

/* ---- The page ---- */

/* Without a '<', no text can end the script element that holds it. */
static void add_script_safe(struct buffer *out, const char *json)
{
    for (const char *angle; (angle = strchr(json, '<')); json = angle + 1) {
        buffer_add(out, json, (size_t)(angle - json));
        buffer_add_text(out, "\\u003c");
    }
    buffer_add_text(out, json);
}

/* Adds the page from `*rest` up to `mark`, and moves past that. */
static void add_page_until(struct buffer *out, const char **rest, const char *mark)
{
    const char *found = strstr(*rest, mark);
    buffer_add(out, *rest, (size_t)(found - *rest));
    *rest = found + strlen(mark);
}

static void assemble(const char *json, struct buffer *out)
{
    const char *rest = embedded_page_html;
    add_page_until(out, &rest, "/* STYLE */");
    buffer_add_text(out, embedded_page_css);
    add_page_until(out, &rest, "/* DATA */");
    add_script_safe(out, json);
    add_page_until(out, &rest, "/* SCRIPTS */");
    buffer_add_text(out, embedded_page_js);
    buffer_add_text(out, rest);
}

static adanet_status describe_run(struct adanet_results *results, cJSON **out, adanet_error *err)
{
    OWNED(results_end) struct adanet_results *reader = results;
    struct database *db = &reader->db;
    OWNED(cJSON_Delete) cJSON *data = NULL;
    TRY(results_begin(reader, err));
    TRY(query_description(reader, &data, err));
    redact_description(data);
    json_add_text(data, "version", ADANET_VERSION);
    struct leaderboard_options listing = WHOLE_LEADERBOARD;
    TRY(query_listing(db, &listing, json_add_list(data, "ensemble_list"), err));
    listing.subnetworks = true;
    TRY(query_listing(db, &listing, json_add_list(data, "subnetwork_list"), err));
    TRY(add_winners(db, data, err));
    TRY(add_curves(db, json_add_list(data, "curves"), err));
    TRY(add_generator_summaries(db, data, err));
    return json_hand_over(TAKE(data), out, err);
}

static adanet_status add_other_runs(struct adanet_results *const *readers, size_t count,
                                    cJSON *data, adanet_error *err)
{
    cJSON *others = json_add_list(data, "other_runs"), *item = NULL;
    for (size_t i = 1; i < count; i++) {
        TRY(describe_run(readers[i], &item, err));
        json_add(others, NULL, item);
    }
    TRY(compare_runs(readers, count, NULL, &item, err));
    cJSON *rows = json_add(data, "comparison", item);
    cJSON_ArrayForEach (item, rows)
        cJSON_DeleteItemFromObjectCaseSensitive(item, "run"); /* a path */
    return ADANET_OK;
}

adanet_status report_render(struct adanet_results *const *readers, size_t count, struct buffer *out,
                            adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *data = NULL;
    OWNED(free) char *json = NULL;
    TRY(describe_run(readers[0], &data, err));
    if (count > 1)
        TRY(add_other_runs(readers, count, data, err));
    TRY(json_print(data, &json, err));
    assemble(json, out);
    return out->failed ? fail_memory(err) : ADANET_OK;
}
