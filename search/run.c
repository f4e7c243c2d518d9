#include "search/run.h"

#include "adanet/base/files.h"
#include "search/budget.h"
#include "search/checkpoint.h"
#include "search/facts.h"
#include "search/publish.h"
#include "search/state.h"

static adanet_status refuse_replacing_inputs(const struct search *search,
                                             const adanet_search_options *options,
                                             adanet_error *err)
{
    char database[PATH_MAX];
    TRY(path_join(database, search->run, STORE_FILE_NAME, err));
    const char *outputs[] = {database, search->model_path, search->checkpoint_path};
    const adanet_table *inputs[] = {options->data, options->valid, options->test};
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        for (size_t j = 0; j < COUNT_OF(inputs); j++) {
            if (inputs[j] && table_reads_file(inputs[j], outputs[i]))
                return fail(err, ADANET_ERR_USAGE, "the search would replace its input %s",
                            outputs[i]);
        }
    }
    if (options->replay && path_same_file(options->replay, search->run))
        return fail(err, ADANET_ERR_USAGE,
                    "a replay cannot write to %s, the run that it reads; give another --out",
                    search->run);
    if (!options->overwrite && path_exists(search->model_path) && !path_exists(database))
        return fail(err, ADANET_ERR_USAGE, "%s holds a model but no search; " HOW_TO_START_AFRESH,
                    search->run);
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

static adanet_status start_or_resume(struct search *search, const cJSON *facts, cJSON *stored,
                                     adanet_error *err)
{
    TRY(read_stored(search->store, stored, err));
    const cJSON *states = json_get(stored, "states");
    /* A search that never got anywhere has nothing to lose, so a mended config may replace it. */
    bool resumes =
        states->child || (json_get(stored, "settings") && path_exists(search->checkpoint_path));
    if (resumes) {
        TRY(facts_check_same(search, stored, facts, err));
        TRY(state_restore(search, states, err));
        TRY(refuse_outgrown_limit(search, err));
        checkpoint_remove_spent(search);
    } else {
        checkpoint_remove(search);
    }

    TRY(store_begin(search->store, err));
    TRY(store_end(search->store, write_facts(search->store, facts, err), err));
    file_remove_leftovers(search->model_path);
    file_remove_leftovers(search->checkpoint_path);
    if (!search_has_leader(search))
        return ADANET_OK;
    observer_tell(search->observer, ADANET_NOTE, "resuming %s after %d iteration%s", search->run,
                  search->totals.iterations, search->totals.iterations == 1 ? "" : "s");
    return publish_leader(search, err); /* the last one may have died before it could */
}

adanet_status run_enter(struct search *search, const adanet_search_options *options,
                        adanet_error *err)
{
    TRY(path_join(search->model_path, search->run, MODEL_FILE_NAME, err));
    TRY(path_join(search->checkpoint_path, search->run, CHECKPOINT_FILE_NAME, err));
    TRY(refuse_replacing_inputs(search, options, err));

    cJSON *facts = cJSON_CreateObject(), *stored = cJSON_CreateObject();
    adanet_status status = facts_gather(search, facts, err);
    if (status == ADANET_OK)
        status = directory_make(search->run, err);
    if (status == ADANET_OK)
        status = store_open(search->run, options->overwrite, &search->store, err);
    if (status == ADANET_OK)
        status = start_or_resume(search, facts, stored, err);
    cJSON_Delete(stored);
    cJSON_Delete(facts);
    return status;
}
