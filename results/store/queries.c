#include "results/store/queries.h"

#include <math.h>
#include <string.h>

#include "adanet/base/fields.h"
#include "adanet/base/json/parse.h"
#include "adanet/base/text.h"
#include "adanet/heads/metrics/metrics.h"
#include "results/analysis/difference.h"

static adanet_status query_values(struct database *db, struct sql sql, cJSON **out,
                                  adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *list = cJSON_CreateArray();
    TRY(database_values(db, sql, list, err));
    return json_hand_over(TAKE(list), out, err);
}

/* Refuses `word` with "<complaint> '<word>'", and the nearest of `choices` or else `advice`. */
static adanet_status refuse(const char *complaint, const char *word, const cJSON *choices,
                            const char *advice, adanet_error *err)
{
    struct suggestion suggestion = {.word = word};
    const cJSON *choice;
    cJSON_ArrayForEach (choice, choices)
        if (cJSON_IsString(choice))
            suggestion_offer(&suggestion, choice->valuestring);
    return fail_suggesting(err, &suggestion, advice, "%s '%s'", complaint, word);
}

/* ---- The run ---- */

adanet_status query_stored(struct database *db, cJSON **out, adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *stored = cJSON_CreateObject();
    TRY(database_pairs(db, PLAIN_SQL("SELECT key, value FROM facts"), stored, err));
    TRY(database_values(db, PLAIN_SQL("SELECT state FROM iteration_records ORDER BY iteration"),
                        json_add_list(stored, "states"), err));
    return json_hand_over(TAKE(stored), out, err);
}

adanet_status query_description(struct adanet_results *reader, cJSON **out, adanet_error *err)
{
    static const char *const facts[] = {"config",  "data",    "identity",
                                        "scoring", "summary", "diagnostics"};
    struct database *db = &reader->db;
    OWNED(cJSON_Delete) cJSON *run = cJSON_CreateObject();
    int64_t finished = 0;
    TRY(database_integer(db, PLAIN_SQL("SELECT count(*) FROM facts WHERE key = 'summary'"),
                         &finished, err));
    const char *at_rest = finished ? "finished" : "interrupted";
    json_add_text(run, "run", reader->run);
    json_add_text(run, "state", reader->live ? "live" : at_rest);
    TRY(database_row(
        db,
        PLAIN_SQL("SELECT (SELECT user_version FROM pragma_user_version) AS format_version,"
                  " (SELECT count(*) FROM iteration_records) AS iterations,"
                  " (SELECT count(*) FROM subnetwork_records) AS subnetworks,"
                  " (SELECT count(*) FROM ensemble_records WHERE NOT incumbent) AS ensembles,"
                  " (SELECT winner FROM iterations ORDER BY iteration DESC LIMIT 1) AS winner"),
        run, err));
    TRY(database_rows(db, PLAIN_SQL("SELECT * FROM iterations"), json_add_list(run, "history"),
                      err));

    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        json_add_copy(run, facts[i], NULL);
        TRY(database_pairs(db, SQL("SELECT key, value FROM facts WHERE key = ?", TEXT(facts[i])),
                           run, err));
    }
    return json_hand_over(TAKE(run), out, err);
}

/* ---- The leaderboard ---- */

static const struct field listing_fields[] = {
    {FIELD(struct leaderboard_options, subnetworks, BOOL)},
    {FIELD(struct leaderboard_options, sort, TEXT)},
    {FIELD(struct leaderboard_options, reverse, BOOL)},
    {FIELD(struct leaderboard_options, top, INT), .min = 1, .max = INT_MAX},
    {FIELD(struct leaderboard_options, iteration, INT), .min = 0, .max = INT_MAX},
    {0},
};

static adanet_status fail_sort(const char *word, const cJSON *columns, adanet_error *err)
{
    SCOPED(buffer_free) struct buffer advice = {0};
    const cJSON *column;
    cJSON_ArrayForEach (column, columns)
        buffer_printf(&advice, "%s%s", advice.size ? ", " : "choose a metric or one of ",
                      column->valuestring);
    return advice.failed ? fail_memory(err)
                         : refuse("cannot sort by", word, columns, advice.data, err);
}

static adanet_status check_metric(struct database *db, const struct metric *metric,
                                  adanet_error *err)
{
    int64_t lacking = 0;
    TRY(database_integer(db,
                         SQL("SELECT count(*) AND metric IS NOT ?1"
                             " AND NOT count(json_type(metrics, '$.' || ?1))"
                             " FROM ensemble_records, scoring",
                             TEXT(metric->name)),
                         &lacking, err));
    if (lacking)
        return fail(err, ADANET_ERR_USAGE, "cannot sort by '%s': this run has no such scores",
                    metric->name);
    return ADANET_OK;
}

/* Adds an expression that is lowest for the best. Only names of the view's own columns and of known
 * metrics reach the SQL. */
static adanet_status add_sort_key(struct database *db, const char *view, const char *word,
                                  struct buffer *sql, adanet_error *err)
{
    if (strcmp(word, "penalty") == 0)
        word = "complexity_regularization";
    if (strcmp(word, "metric") == 0 || strcmp(word, "metric_value") == 0) {
        buffer_add_text(sql, "metric_value * (SELECT sign FROM scoring)");
        return ADANET_OK;
    }
    OWNED(cJSON_Delete) cJSON *columns = NULL;
    TRY(query_values(
        db, SQL("SELECT name FROM pragma_table_info(?) WHERE type NOT LIKE 'JSON%'", TEXT(view)),
        &columns, err));
    const cJSON *column = columns->child;
    while (column && strcmp(column->valuestring, word) != 0)
        column = column->next;
    const struct metric *metric = NULL;
    if (column) {
        buffer_printf(sql, "%s%s", strcmp(word, "selected") == 0 ? "-" : "", word);
    } else if (metric_find(word, &metric, NULL) == ADANET_OK) {
        TRY(check_metric(db, metric, err));
        buffer_printf(sql,
                      "%d * CASE metric WHEN '%s' THEN metric_value"
                      " ELSE json_extract(metrics, '$.%s') END",
                      metric->maximized ? -1 : 1, metric->name, metric->name);
    } else {
        return fail_sort(word, columns, err);
    }
    return ADANET_OK;
}

/* Fills an object with a struct standing and the "cost" that ranks it. NULL names the model. */
static adanet_status query_standing(struct database *db, const char *name, cJSON *standing,
                                    adanet_error *err)
{
    return database_row(
        db,
        SQL("SELECT iif(decides, sign * metric_value, loss + complexity_regularization) AS cost,"
            " slices, (SELECT count(*) FROM member_records WHERE ensemble = e.id) AS members,"
            " (SELECT json_extract(value, '$.row_count') FROM facts WHERE key = 'scoring') AS rows"
            " FROM ensemble_records e JOIN ensemble_facts USING (id), scoring"
            " WHERE name = ifnull(?, (SELECT winner FROM iteration_records"
            "                         ORDER BY iteration DESC LIMIT 1))",
            TEXT(name)),
        standing, err);
}

static struct standing standing_of(const cJSON *object)
{
    return (struct standing){json_number(object, "rows", 0), json_number(object, "members", 1),
                             .slices = json_get(object, "slices")};
}

/* How much worse than the model each row is, and whether that is more than chance. */
static adanet_status add_differences(struct database *db, cJSON *list, adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *model = cJSON_CreateObject();
    TRY(query_standing(db, NULL, model, err));
    cJSON *row;
    cJSON_ArrayForEach (row, list) {
        OWNED(cJSON_Delete) cJSON *own = cJSON_CreateObject();
        TRY(query_standing(db, json_text(row, "name", ""), own, err));
        if (!json_is_whole(own) || !json_is_whole(model))
            return fail_memory(err);
        difference_describe(json_number(own, "cost", NAN) - json_number(model, "cost", NAN),
                            standing_of(own), standing_of(model), row);
    }
    return ADANET_OK;
}

adanet_status query_listing(struct database *db, const struct leaderboard_options *listing,
                            cJSON *list, adanet_error *err)
{
    const char *view = listing->subnetworks ? "subnetworks" : "leaderboard";
    const char *columns = listing->subnetworks
                              ? "rank, name, iteration, architecture, loss, complexity, metric,"
                                " metric_value, parameters, seconds, train_flops, status, selected,"
                                " outcome, reason, metrics"
                              : "*";
    SCOPED(buffer_free) struct buffer key = {0}, sql = {0};
    TRY(add_sort_key(db, view, listing->sort, &key, err));
    if (key.failed)
        return fail_memory(err);
    buffer_printf(&sql, "SELECT %s", columns);
    if (listing->with_sort_key && strcmp(listing->sort, "rank") == 0)
        buffer_printf(&sql,
                      ", (SELECT iif(decides, sign * metric_value, %s) FROM scoring) AS " SORT_KEY,
                      listing->subnetworks ? "loss" : "adanet_loss");
    else if (listing->with_sort_key)
        buffer_printf(&sql, ", %s AS " SORT_KEY, key.data);
    buffer_printf(&sql,
                  " FROM %s WHERE ?1 IN (-1, iteration) ORDER BY %s %s NULLS LAST, rank LIMIT ?2",
                  view, key.data, listing->reverse ? "DESC" : "ASC");
    if (sql.failed)
        return fail_memory(err);
    TRY(database_rows(db, SQL(sql.data, INTEGER(listing->iteration), INTEGER(listing->top)), list,
                      err));
    return listing->subnetworks ? ADANET_OK : add_differences(db, list, err);
}

adanet_status leaderboard_options_read(const char *json, struct arena *arena,
                                       struct leaderboard_options *out, adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *options = NULL;
    *out = WHOLE_LEADERBOARD;
    TRY(json_parse_options(json, "leaderboard options", &options, err));
    return fields_read(listing_fields, options, "", arena, out, err);
}

/* ---- One candidate ---- */

static adanet_status describe_ensemble(struct database *db, const char *name, cJSON *candidate,
                                       adanet_error *err)
{
    json_add_text(candidate, "kind", "ensemble");
    TRY(database_row(db, SQL("SELECT * FROM leaderboard WHERE name = ?", TEXT(name)), candidate,
                     err));
    TRY(database_row(db,
                     SQL("SELECT position, member_names, folds FROM ensemble_records"
                         " WHERE name = ? AND NOT incumbent",
                         TEXT(name)),
                     candidate, err));
    TRY(database_rows(db,
                      SQL("SELECT member AS name, member_iteration AS iteration, architecture,"
                          " weight, norm, complexity, parameters, layers, spec"
                          " FROM architectures WHERE ensemble = ? ORDER BY position",
                          TEXT(name)),
                      json_add_list(candidate, "member_list"), err));
    return database_rows(
        db,
        SQL("SELECT iteration, selected, reason,"
            " loss + complexity_regularization AS adanet_loss, metric_value"
            " FROM ensemble_records WHERE name = ? AND incumbent ORDER BY iteration",
            TEXT(name)),
        json_add_list(candidate, "defences"), err);
}

static adanet_status describe_subnetwork(struct database *db, const char *name, cJSON *candidate,
                                         adanet_error *err)
{
    json_add_text(candidate, "kind", "subnetwork");
    TRY(database_row(db, SQL("SELECT * FROM subnetworks WHERE name = ?", TEXT(name)), candidate,
                     err));
    return database_rows(
        db,
        SQL("SELECT l.name, l.label, l.iteration, a.weight, l.adanet_loss, l.selected, l.outcome, "
            "l.reason"
            " FROM architectures a JOIN leaderboard l ON l.name = a.ensemble WHERE a.member = ?"
            " AND (a.selected OR a.iteration = a.member_iteration) ORDER BY l.iteration, l.rank",
            TEXT(name)),
        json_add_list(candidate, "ensembles"), err);
}

static adanet_status refuse_candidate(struct database *db, const char *name, adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *names = NULL;
    TRY(query_values(
        db,
        PLAIN_SQL("SELECT name FROM subnetwork_records UNION SELECT name FROM ensemble_records"),
        &names, err));
    return refuse("the run has no candidate", name, names, "the leaderboard lists them", err);
}

adanet_status query_candidate(struct database *db, const char *name, cJSON *candidate,
                              adanet_error *err)
{
    enum { NEITHER, ENSEMBLE, SUBNETWORK };
    int64_t kind = NEITHER;
    TRY(database_integer(db,
                         SQL("SELECT ?2 FROM ensemble_records WHERE name = ?1 UNION ALL"
                             " SELECT ?3 FROM subnetwork_records WHERE name = ?1",
                             TEXT(name), INTEGER(ENSEMBLE), INTEGER(SUBNETWORK)),
                         &kind, err));
    if (kind == ENSEMBLE)
        return describe_ensemble(db, name, candidate, err);
    if (kind == SUBNETWORK)
        return describe_subnetwork(db, name, candidate, err);

    OWNED(cJSON_Delete) cJSON *meant = NULL;
    TRY(query_values(db,
                     SQL("SELECT name FROM leaderboard"
                         " WHERE ?1 IN (rank || '', 't' || iteration || '_' || label)",
                         TEXT(name)),
                     &meant, err));
    return cJSON_IsString(meant->child)
               ? describe_ensemble(db, meant->child->valuestring, candidate, err)
               : refuse_candidate(db, name, err);
}
