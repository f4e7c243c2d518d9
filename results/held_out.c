#include "results/held_out.h"

#include "results/store/reader.h"
#include "results/store/records.h"

static adanet_status check_run(struct adanet_results *reader, const char *model, adanet_error *err)
{
    int64_t is_finished = 0, has_rows = 0;
    TRY(database_integer(&reader->db,
                         SQL("SELECT json_extract(value, '$.ensemble') = ? FROM facts"
                             " WHERE key = 'summary' AND EXISTS"
                             " (SELECT * FROM facts WHERE key = 'yardsticks')",
                             TEXT(model)),
                         &is_finished, err));
    TRY(database_integer(
        &reader->db,
        SQL("SELECT count(*) FROM network_parts WHERE name = ?", TEXT(OUT_OF_FOLD_BLOB)), &has_rows,
        err));
    if (!is_finished)
        return fail(err, ADANET_ERR_DATA,
                    "%s has no out-of-fold predictions until its search ends under this release; "
                    "run the search's command again",
                    reader->run);
    if (!has_rows)
        return fail(err, ADANET_ERR_DATA,
                    "%s has no out-of-fold predictions: its search held out no row of the table",
                    reader->run);
    return ADANET_OK;
}

adanet_status held_out_read(const adanet_model *model, struct buffer *bytes,
                            const struct out_of_fold **out, adanet_error *err)
{
    char run[PATH_MAX], database[PATH_MAX] = "";
    if (model->path && strcmp(path_name(model->path), MODEL_FILE_NAME) == 0)
        TRY(path_join(database, path_folder(run, model->path), STORE_FILE_NAME, err));
    if (!path_exists(database))
        return fail(err, ADANET_ERR_USAGE,
                    "out-of-fold predictions lie in a run, not in a model's file; name the "
                    "directory that the search wrote");
    SCOPED(results_end) struct adanet_results reader = {0};
    TRY(results_open(&reader, run, err));
    TRY(results_begin(&reader, err));
    TRY(check_run(&reader, model->model.name, err));
    TRY(blob_read(&reader.db, OUT_OF_FOLD_BLOB, bytes, err));
    const struct out_of_fold *held = *out = (const void *)bytes->data;
    if (bytes->size < sizeof *held || held->count > bytes->size ||
        held->logit_count != (uint64_t)model->objective->logit_count ||
        bytes->size != out_of_fold_size(held->count, held->logit_count))
        return database_damaged(&reader.db, "its out-of-fold rows do not fit its model", err);
    return ADANET_OK;
}
