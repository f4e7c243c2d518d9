#include "results/tensorboard/tensorboard.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "adanet/base/files.h"
#include "adanet/base/storage/output.h"
#include "results/tensorboard/event_folders.h"
#include "results/tensorboard/events.h"

#define ENSEMBLE_SCOPE "/adanet/adanet_weighted_ensemble"
#define NORM_TAG "mixture_weight_norms" ENSEMBLE_SCOPE "/"

/* Each of these queries gives what one file holds, in the order of steps and with these columns. */
enum { TAG, STEP, WALL_TIME, VALUE, TEXT_VALUE, PNG };

/* AdaNet's steps count through the whole search. A value that each fold logged goes in as their
 * mean, and where there are several, also fold by fold. AdaNet's scope goes after the first part
 * of some tags, but never of a generator's. */
static const char candidate_values[] =
    "WITH own AS ("
    "  SELECT s.*, i.ended_at, step + ifnull((SELECT max(global_step) FROM iteration_records"
    "                                         WHERE iteration < s.iteration), 0) AS global_step"
    "  FROM summaries s LEFT JOIN iteration_records i USING (iteration)"
    "  WHERE (name, scope, split) = (?1, ?2, ?3))"
    " SELECT CASE WHEN tag = 'architecture' THEN 'architecture/adanet/ensembles'"
    "   WHEN tag IN ('adanet_loss', 'complexity_regularization') THEN tag || '" ENSEMBLE_SCOPE "'"
    "   WHEN tag GLOB 'mixture_weight_*' THEN replace(tag, '/', '" ENSEMBLE_SCOPE "/')"
    "   ELSE tag END, global_step, ended_at,"
    "  ifnull(avg(value) FILTER (WHERE fold IS NULL), avg(value)), min(text), min(png)"
    "  FROM own WHERE ?2 != 'generator' GROUP BY iteration, step, tag"
    " UNION ALL SELECT tag, global_step, ended_at, value, text, png FROM own WHERE ?2 = 'generator'"
    " UNION ALL SELECT 'folds/' || tag || '/' || fold, global_step, ended_at, value, text, png"
    "  FROM own WHERE fold IS NOT NULL AND (SELECT max(fold) FROM own) > 0"
    " UNION ALL SELECT DISTINCT 'iteration_step/adanet/iteration_step', global_step, ended_at,"
    "  step, NULL, NULL FROM own WHERE ?2 != 'generator' AND ?3 = 'train'"
    " ORDER BY 2";

static const char leader_values[] =
    "SELECT 'loss', global_step, ended_at, loss, NULL, NULL FROM iterations UNION ALL"
    " SELECT 'iteration/adanet/iteration', global_step, ended_at, iteration, NULL, NULL"
    " FROM iterations ORDER BY 2";

static const char winner_values[] =
    "WITH won AS (SELECT * FROM iteration_records JOIN ensemble_records e USING (iteration)"
    "             WHERE e.name = winner)"
    " SELECT 'loss', global_step, ended_at, loss, NULL, NULL FROM won"
    " UNION ALL SELECT 'iteration', global_step, ended_at, iteration, NULL, NULL FROM won"
    " UNION ALL SELECT 'best_ensemble_index_' || iteration, global_step, ended_at, position,"
    "  NULL, NULL FROM won"
    " UNION ALL SELECT 'architecture/adanet/ensembles', global_step, ended_at, NULL,"
    "  member_names, NULL FROM won"
    " UNION ALL SELECT key, global_step, ended_at, value, NULL, NULL FROM won, json_each(metrics)"
    "  WHERE type IN ('real', 'integer') AND key != 'loss'"
    " ORDER BY 2";

struct destination {
    struct database *db;
    const char *directory;
    char file_name[EVENT_NAME_SIZE];
};

struct event_file {
    struct buffer bytes;
    struct event_time last;
    double *norms; /* of the mixture weights at the last step */
    size_t norm_count, norm_capacity;
};

static void flush_norms(struct event_file *file)
{
    if (file->norm_count > 0)
        events_add_histogram(&file->bytes, file->last, "mixture_weights" ENSEMBLE_SCOPE,
                             file->norms, file->norm_count);
    file->norm_count = 0;
}

static double real_or(sqlite3_stmt *row, int column, double otherwise)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? otherwise
                                                           : sqlite3_column_double(row, column);
}

static void add_value(struct event_file *file, const char *tag, sqlite3_stmt *row)
{
    const char *text = (const char *)sqlite3_column_text(row, TEXT_VALUE);
    const void *png = sqlite3_column_blob(row, PNG);
    if (text)
        events_add_text(&file->bytes, file->last, tag, text);
    else if (png)
        events_add_image(&file->bytes, file->last, tag, png,
                         (size_t)sqlite3_column_bytes(row, PNG));
    else
        events_add_number(&file->bytes, file->last, tag, real_or(row, VALUE, NAN));
}

static adanet_status add_row(void *context, sqlite3_stmt *row, adanet_error *err)
{
    struct event_file *file = context;
    const char *tag = (const char *)sqlite3_column_text(row, TAG);
    struct event_time at = {real_or(row, WALL_TIME, (double)time(NULL)),
                            sqlite3_column_int64(row, STEP)};
    if (file->bytes.size == 0)
        events_start(&file->bytes, at.wall_time);
    if (at.step != file->last.step)
        flush_norms(file);
    file->last = at;

    if (strncmp(tag, NORM_TAG, strlen(NORM_TAG)) == 0 && !isnan(real_or(row, VALUE, NAN))) {
        if (!RESERVE(file->norms, file->norm_capacity, file->norm_count + 1))
            return fail_memory(err);
        file->norms[file->norm_count++] = sqlite3_column_double(row, VALUE);
    }
    add_value(file, tag, row);
    return ADANET_OK;
}

static adanet_status write_folder(const struct destination *to, const char *folder,
                                  struct sql values, adanet_error *err)
{
    char directory[PATH_MAX];
    char path[PATH_MAX];
    TRY(path_join(directory, to->directory, folder, err));
    TRY(path_join(path, directory, to->file_name, err));
    TRY(directory_make(directory, err));

    struct event_file file = {0};
    adanet_status status = database_visit(to->db, values, add_row, &file, err);
    flush_norms(&file);
    if (status == ADANET_OK) /* TensorBoard would take a temporary file for events too */
        status = file_create(path, &file.bytes, err);
    buffer_free(&file.bytes);
    free(file.norms);
    return status;
}

/* A generator may be named anything, and its folder must stay below the export's. */
static void make_folder_name(const char *name, char out[NAME_MAX + 1])
{
    (void)snprintf(out, NAME_MAX + 1, "%s", *name ? name : "_");
    for (char *slash = out; (slash = strchr(slash, '/'));)
        *slash = '_';
    if (out[0] == '.')
        out[0] = '_';
}

static adanet_status write_candidate(void *to, sqlite3_stmt *row, adanet_error *err)
{
    const char *name = (const char *)sqlite3_column_text(row, 0);
    const char *scope = (const char *)sqlite3_column_text(row, 1);
    const char *split = (const char *)sqlite3_column_text(row, 2);
    char safe_name[NAME_MAX + 1];
    char folder[PATH_MAX];
    make_folder_name(name, safe_name);
    (void)snprintf(folder, sizeof folder, "%s/%s%s", scope, safe_name,
                   strcmp(split, "eval") == 0 ? "/eval" : "");
    return write_folder(to, folder, SQL(candidate_values, TEXT(name), TEXT(scope), TEXT(split)),
                        err);
}

static adanet_status write_folders(struct destination *to, adanet_error *err)
{
    TRY(write_folder(to, "", PLAIN_SQL(leader_values), err));
    TRY(write_folder(to, "eval", PLAIN_SQL(winner_values), err));
    return database_visit(to->db,
                          PLAIN_SQL("SELECT DISTINCT name, scope, split FROM series"
                                    " WHERE scope IN ('subnetwork', 'ensemble', 'generator')"),
                          write_candidate, to, err);
}

adanet_status tensorboard_export(struct adanet_results *reader, const char *directory,
                                 adanet_error *err)
{
    if (!*directory || strcmp(directory, "-") == 0)
        return fail(err, ADANET_ERR_USAGE, "TensorBoard's events are many files; give a directory");
    struct destination to = {.db = &reader->db, .directory = directory};
    event_file_name(to.file_name);
    adanet_status status = write_folders(&to, err);
    event_folders_settle(directory, to.file_name, status == ADANET_OK);
    return status;
}
