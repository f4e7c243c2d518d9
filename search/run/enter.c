#include "search/run/enter.h"

#include "adanet/base/files.h"
#include "results/guard.h"
#include "results/store/queries.h"
#include "search/budget/size.h"
#include "search/run/checkpoint.h"
#include "search/run/publish.h"
#include "search/run/records/facts.h"
#include "search/run/state.h"

static adanet_status refuse_outgrown_limit(const struct run *run, const struct problem *problem,
                                           const struct progress *progress, adanet_error *err)
{
    double room = size_room(problem), bytes;
    if (!isfinite(room) || !progress_has_leader(progress))
        return ADANET_OK;
    TRY(size_of_ensemble(problem, &progress->leader.ensemble, &bytes, err));
    if (bytes > room)
        return fail(err, ADANET_ERR_USAGE,
                    "%s holds a model that takes up to %.0f bytes with all its folds, more than "
                    "max_model_bytes\n" HOW_TO_START_AFRESH,
                    run->directory, bytes + (double)problem->base_bytes);
    return ADANET_OK;
}

/* Gives what the run has stored, or NULL for a search that has only begun. */
static adanet_status open_same_search(struct run *run, const struct problem *problem,
                                      cJSON **stored, adanet_error *err)
{
    TRY(store_open(run->directory, false, &run->store, err));
    bool has_model = path_exists(run->model_path);
    if (store_is_new(run->store))
        return has_model
                   ? fail(err, ADANET_ERR_USAGE,
                          "%s holds a model but no search; " HOW_TO_START_AFRESH, run->directory)
                   : ADANET_OK;
    TRY(query_stored(store_database(run->store), stored, err));
    /* A search that never got anywhere has nothing to lose, so a mended config may replace it. */
    if (json_get(*stored, "states")->child || has_model || path_exists(run->checkpoint_path))
        return facts_check_same(problem, run, *stored, err);
    return ADANET_OK;
}

static adanet_status resume(struct run *run, const struct problem *problem, const cJSON *states,
                            struct progress *progress, adanet_error *err)
{
    if (states) {
        TRY(state_restore(progress, problem, run, states, err));
        TRY(refuse_outgrown_limit(run, problem, progress, err));
        checkpoint_remove_spent(run, progress->totals.iterations);
    } else {
        checkpoint_remove(run);
    }
    TRY(run_write_facts(run, run->facts, err));
    if (!progress_has_leader(progress))
        return ADANET_OK;
    observer_tell(problem->observer, ADANET_NOTE, "resuming %s after %d iteration%s",
                  run->directory, progress->totals.iterations,
                  progress->totals.iterations == 1 ? "" : "s");
    /* The last invocation may have died between recording its leader and publishing it. */
    return publish_leader(run, problem, &progress->leader, err);
}

/* An overwrite that was stopped before it had a model goes on, where the same command would
 * otherwise be refused: its checkpoint shows that this very search was asked to replace the run. */
static adanet_status open_store(struct run *run, const struct problem *problem, bool overwrite,
                                cJSON **stored, adanet_error *err)
{
    char database[PATH_MAX], new_checkpoint[PATH_MAX];
    TRY(path_join(database, run->directory, STORE_FILE_NAME, err));
    TRY(path_join(new_checkpoint, run->directory, NEW_CHECKPOINT_FILE_NAME, err));
    bool replaces = overwrite && (path_exists(database) || path_exists(run->model_path));
    adanet_status status = replaces ? store_open(run->directory, true, &run->store, err)
                                    : open_same_search(run, problem, stored, err);
    bool goes_on = !replaces && (status == ADANET_ERR_USAGE || status == ADANET_ERR_DATA) &&
                   checkpoint_begins_search(run, new_checkpoint);
    if (goes_on) {
        store_close(run->store);
        status = store_open(run->directory, true, &run->store, err);
    }
    TRY(status);

    if (!goes_on)
        guard_remove(new_checkpoint, FILE_CHECKPOINT);
    guard_remove_leftovers(new_checkpoint, FILE_CHECKPOINT);
    guard_remove_leftovers(run->checkpoint_path, FILE_CHECKPOINT);
    guard_remove_leftovers(run->model_path, FILE_MODEL);
    return store_is_replacing(run->store) ? path_copy(run->checkpoint_path, new_checkpoint, err)
                                          : ADANET_OK;
}

adanet_status run_enter(struct run *run, const struct problem *problem,
                        const adanet_search_options *options, struct progress *progress,
                        adanet_error *err)
{
    run->directory = options->run;
    TRY(path_join(run->model_path, run->directory, MODEL_FILE_NAME, err));
    TRY(path_join(run->checkpoint_path, run->directory, CHECKPOINT_FILE_NAME, err));
    if (options->replay && path_same_file(options->replay, run->directory))
        return fail(err, ADANET_ERR_USAGE,
                    "a replay cannot write to %s, the run that it reads; give another `run`",
                    run->directory);
    struct inputs inputs = {.tables = {options->data, options->valid, options->test},
                            .database = options->replay};
    TRY(guard_run(&inputs, run->directory, err));

    run->facts = cJSON_CreateObject();
    guard_add_tables(&inputs, run->facts);
    TRY(facts_gather(problem, run->facts, err));
    TRY(hash_json(json_get(run->facts, "settings"), &run->identity, err));
    TRY(hash_json(json_get(run->facts, "identity"), &run->identity, err));
    OWNED(cJSON_Delete) cJSON *stored = NULL;
    TRY(open_store(run, problem, options->overwrite, &stored, err));
    if (!store_is_replacing(run->store))
        TRY(resume(run, problem, json_get(stored, "states"), progress, err));
    return ADANET_OK;
}
