#include "search/run/run.h"

#include <stdio.h>

#include "adanet/base/files.h"
#include "adanet/base/storage/output.h"
#include "results/guard.h"
#include "results/held_out.h"

static adanet_status write_facts(struct store *store, const cJSON *facts, adanet_error *err)
{
    for (const cJSON *fact = facts->child; fact; fact = fact->next)
        TRY(store_put_fact(store, fact->string, fact, err));
    return ADANET_OK;
}

adanet_status run_write_ending(struct run *run, const cJSON *facts, const struct buffer *held_out,
                               adanet_error *err)
{
    TRY(json_is_whole(facts) ? store_begin(run->store, err) : fail_memory(err));
    adanet_status status = write_facts(run->store, facts, err);
    if (status == ADANET_OK && held_out->size > 0)
        status = store_put_blob(run->store, OUT_OF_FOLD_BLOB, held_out, err);
    return store_end(run->store, status, err);
}

adanet_status run_write_facts(struct run *run, const cJSON *facts, adanet_error *err)
{
    return run_write_ending(run, facts, &(struct buffer){0}, err);
}

static adanet_status replace_records(struct run *run, adanet_error *err)
{
    TRY(store_begin(run->store, err));
    return store_replace(run->store, write_facts(run->store, run->facts, err), err);
}

static adanet_status replace_checkpoint(struct run *run, adanet_error *err)
{
    char usual[PATH_MAX];
    TRY(path_join(usual, run->directory, CHECKPOINT_FILE_NAME, err));
    guard_remove(usual, FILE_CHECKPOINT);
    if (path_exists(run->checkpoint_path) &&
        (rename(run->checkpoint_path, usual) != 0 || !path_sync(usual)))
        return fail_errno(err, "write", usual);
    return path_copy(run->checkpoint_path, usual, err);
}

adanet_status run_write_model(struct run *run, const struct buffer *model, adanet_error *err)
{
    bool replaces = store_is_replacing(run->store);
    struct output output;
    TRY(store_check_held(run->store, err));
    TRY(output_open_atomic(&output, run->model_path, err));
    adanet_status status = output_write(&output, model->data, model->size, err);
    if (status == ADANET_OK) /* and from here on, the temporary file shares its folder's fate */
        status = store_check_held(run->store, err);
    if (status == ADANET_OK && replaces)
        status = output_sync(&output, err);
    if (status == ADANET_OK && replaces)
        status = replace_records(run, err);
    bool replaced = replaces && !store_is_replacing(run->store);
    status = output_close(&output, status, err);
    if (status != ADANET_OK && replaced) /* the same command writes it again from the records */
        guard_remove(run->model_path, FILE_MODEL);
    TRY(status);
    return replaces ? replace_checkpoint(run, err) : ADANET_OK;
}

void run_close(struct run *run)
{
    store_close(run->store);
    cJSON_Delete(run->facts);
}
