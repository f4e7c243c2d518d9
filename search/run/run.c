#include "search/run/run.h"

#include <stdio.h>
#include <stdlib.h>

#include "adanet/base/files.h"
#include "adanet/base/random.h"
#include "adanet/base/storage/output.h"
#include "results/guard.h"
#include "search/budget/budget.h"
#include "search/run/checkpoint.h"
#include "search/run/facts.h"
#include "search/run/publish.h"
#include "search/run/state.h"

static adanet_status identify(struct search *search, adanet_error *err)
{
    static const char *const keys[] = {"settings", "identity"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        char *text;
        TRY(json_print(json_get(search->facts, keys[i]), &text, err));
        search->identity = random_key(search->identity, text);
        free(text);
    }
    return ADANET_OK;
}

static adanet_status read_stored(struct store *store, cJSON *stored, adanet_error *err)
{
    static const char *const keys[] = {"settings", "identity", "plugin_file"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        cJSON *fact;
        TRY(store_get_fact(store, keys[i], &fact, err));
        if (fact)
            json_add(stored, keys[i], fact);
    }
    cJSON *states;
    TRY(store_get_states(store, &states, err));
    json_add(stored, "states", states);
    return json_is_whole(stored) ? ADANET_OK : fail_memory(err);
}

static adanet_status write_facts(struct store *store, const cJSON *facts, adanet_error *err)
{
    for (const cJSON *fact = facts->child; fact; fact = fact->next)
        TRY(store_put_fact(store, fact->string, fact, err));
    TRY(store_put_fact(store, "diagnostics", NULL, err));
    return store_put_fact(store, "summary", NULL, err);
}

static adanet_status refuse_outgrown_limit(const struct search *search, adanet_error *err)
{
    double room = budget_member_bytes(search), bytes;
    if (!isfinite(room) || !search_has_leader(search))
        return ADANET_OK;
    TRY(ensemble_file_bytes(search, &search->leader.ensemble, &bytes, err));
    if (bytes > room)
        return fail(err, ADANET_ERR_USAGE,
                    "%s holds a model that takes up to %.0f bytes, more than "
                    "max_model_bytes\n" HOW_TO_START_AFRESH,
                    search->run, bytes + (double)search->base_bytes);
    return ADANET_OK;
}

/* Gives the states to go on from, which are none for a search that has only begun. */
static adanet_status open_same_search(struct search *search, cJSON *stored, adanet_error *err)
{
    TRY(store_open(search->run, false, &search->store, err));
    bool has_model = path_exists(search->model_path);
    if (store_is_new(search->store))
        return has_model ? fail(err, ADANET_ERR_USAGE,
                                "%s holds a model but no search; " HOW_TO_START_AFRESH, search->run)
                         : ADANET_OK;
    TRY(read_stored(search->store, stored, err));
    /* A search that never got anywhere has nothing to lose, so a mended config may replace it. */
    if (json_get(stored, "states")->child || has_model || path_exists(search->checkpoint_path))
        return facts_check_same(search, stored, search->facts, err);
    return ADANET_OK;
}

static adanet_status resume(struct search *search, const cJSON *states, adanet_error *err)
{
    if (states) {
        TRY(state_restore(search, states, err));
        TRY(refuse_outgrown_limit(search, err));
        checkpoint_remove_spent(search);
    } else {
        checkpoint_remove(search);
    }
    TRY(store_begin(search->store, err));
    TRY(store_end(search->store, write_facts(search->store, search->facts, err), err));
    if (!search_has_leader(search))
        return ADANET_OK;
    observer_tell(search->observer, ADANET_NOTE, "resuming %s after %d iteration%s", search->run,
                  search->totals.iterations, search->totals.iterations == 1 ? "" : "s");
    return publish_leader(search, err); /* the last one may have died before it could */
}

/* An overwrite that was stopped before it had a model goes on, where the same command would
 * otherwise be refused: its checkpoint shows that this very search was asked to replace the run. */
static adanet_status start(struct search *search, bool overwrite, cJSON *stored, adanet_error *err)
{
    char database[PATH_MAX], new_checkpoint[PATH_MAX];
    TRY(path_join(database, search->run, STORE_FILE_NAME, err));
    TRY(path_join(new_checkpoint, search->run, NEW_CHECKPOINT_FILE_NAME, err));
    bool replaces = overwrite && (path_exists(database) || path_exists(search->model_path));
    adanet_status status = replaces ? store_open(search->run, true, &search->store, err)
                                    : open_same_search(search, stored, err);
    bool goes_on = !replaces && (status == ADANET_ERR_USAGE || status == ADANET_ERR_DATA) &&
                   checkpoint_begins_search(search, new_checkpoint);
    if (goes_on) {
        store_close(search->store);
        status = store_open(search->run, true, &search->store, err);
    }
    TRY(status);

    if (!goes_on)
        guard_remove(new_checkpoint, FILE_CHECKPOINT);
    guard_remove_leftovers(new_checkpoint, FILE_CHECKPOINT);
    guard_remove_leftovers(search->checkpoint_path, FILE_CHECKPOINT);
    guard_remove_leftovers(search->model_path, FILE_MODEL);
    if (store_is_replacing(search->store))
        return path_copy(search->checkpoint_path, new_checkpoint, err);
    return resume(search, json_get(stored, "states"), err);
}

adanet_status run_enter(struct search *search, const adanet_search_options *options,
                        adanet_error *err)
{
    TRY(path_join(search->model_path, search->run, MODEL_FILE_NAME, err));
    TRY(path_join(search->checkpoint_path, search->run, CHECKPOINT_FILE_NAME, err));
    if (options->replay && path_same_file(options->replay, search->run))
        return fail(err, ADANET_ERR_USAGE,
                    "a replay cannot write to %s, the run that it reads; give another --out",
                    search->run);
    struct inputs inputs = {.tables = {options->data, options->valid, options->test},
                            .database = options->replay};
    TRY(guard_run(&inputs, search->run, err));

    search->facts = cJSON_CreateObject();
    guard_add_tables(&inputs, search->facts);
    TRY(facts_gather(search, search->facts, err));
    TRY(identify(search, err));
    cJSON *stored = cJSON_CreateObject();
    adanet_status status = start(search, options->overwrite, stored, err);
    cJSON_Delete(stored);
    return status;
}

void run_leave(struct search *search)
{
    cJSON_Delete(search->facts);
    search->facts = NULL;
}

static adanet_status replace_records(struct search *search, adanet_error *err)
{
    TRY(store_begin(search->store, err));
    return store_replace(search->store, write_facts(search->store, search->facts, err), err);
}

static adanet_status replace_checkpoint(struct search *search, adanet_error *err)
{
    char usual[PATH_MAX];
    TRY(path_join(usual, search->run, CHECKPOINT_FILE_NAME, err));
    guard_remove(usual, FILE_CHECKPOINT);
    if (path_exists(search->checkpoint_path) &&
        (rename(search->checkpoint_path, usual) != 0 || !path_sync(usual)))
        return fail_errno(err, "write", usual);
    return path_copy(search->checkpoint_path, usual, err);
}

adanet_status run_publish(struct search *search, const struct buffer *model, adanet_error *err)
{
    bool replaces = store_is_replacing(search->store);
    struct output output;
    TRY(store_check_held(search->store, err));
    TRY(output_open_atomic(&output, search->model_path, err));
    adanet_status status = output_write(&output, model->data, model->size, err);
    if (status == ADANET_OK) /* and from here on, the temporary file shares its folder's fate */
        status = store_check_held(search->store, err);
    if (status == ADANET_OK && replaces)
        status = output_sync(&output, err);
    if (status == ADANET_OK && replaces)
        status = replace_records(search, err);
    bool replaced = replaces && !store_is_replacing(search->store);
    status = output_close(&output, status, err);
    if (status != ADANET_OK && replaced) /* the same command writes it again from the records */
        guard_remove(search->model_path, FILE_MODEL);
    TRY(status);
    return replaces ? replace_checkpoint(search, err) : ADANET_OK;
}
