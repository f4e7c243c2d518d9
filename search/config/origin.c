#include "search/config/origin.h"

#include "adanet/base/files.h"
#include "ensemble/model/file/decode.h"
#include "results/store/reader.h"
#include "results/store/run_files.h"
#include "results/store/store.h"

static adanet_status goes_on_from_earlier(adanet_results *results, const char *run, bool *out,
                                          adanet_error *err)
{
    cJSON *identity, *states;
    TRY(results_get_fact(results, "identity", &identity, err));
    bool is_earlier = identity && identity_fitting(identity) != CURRENT_FITTING;
    cJSON_Delete(identity);
    if (!is_earlier)
        return ADANET_OK;
    char checkpoint[PATH_MAX];
    TRY(path_join(checkpoint, run, CHECKPOINT_FILE_NAME, err));
    TRY(results_get_states(results, &states, err));
    *out = states->child || path_exists(checkpoint);
    cJSON_Delete(states);
    return ADANET_OK;
}

/* Until a search has gone on with it, a run of format 1 has its encoder only in its model file. */
static adanet_status read_from_model(const char *run, cJSON **out, adanet_error *err)
{
    char path[PATH_MAX];
    adanet_model *model = NULL;
    TRY(path_join(path, run, MODEL_FILE_NAME, err));
    if (adanet_model_load(path, &model, NULL) == ADANET_ERR_NOMEM)
        return fail_memory(err);
    cJSON *encoder = model ? encoder_to_json(model->model.context.encoder) : cJSON_CreateNull();
    adanet_model_free(model);
    return json_hand_over(encoder, out, err);
}

/* Gives `object` the key's value in `stored`, or as much of that as it lacks. */
static void inherit(cJSON *object, const cJSON *stored, const char *key)
{
    const cJSON *value = json_get(stored, key), *setting;
    cJSON *item;
    if (value && !json_is_given(object, key)) {
        json_add_copy(object, key, value);
    } else if (value && cJSON_IsArray(value)) {
        const cJSON *counterpart = value->child;
        cJSON_ArrayForEach (item, json_get(object, key)) {
            if (cJSON_IsObject(item) && cJSON_IsObject(counterpart))
                cJSON_ArrayForEach (setting, counterpart)
                    inherit(item, counterpart, setting->string);
            counterpart = counterpart ? counterpart->next : NULL;
        }
    }
}

static adanet_status keep_defaults(adanet_results *results, cJSON *config, adanet_error *err)
{
    static const char *const changed_defaults[] = {"loss", "ensemblers"};
    cJSON *stored;
    TRY(results_get_fact(results, "settings", &stored, err));
    for (size_t i = 0; i < COUNT_OF(changed_defaults); i++)
        inherit(config, stored, changed_defaults[i]);
    cJSON_Delete(stored);
    return json_is_whole(config) ? ADANET_OK : fail_memory(err);
}

adanet_status origin_read(const char *run, cJSON *config, cJSON **encoder, adanet_error *err)
{
    adanet_results *results = NULL;
    bool goes_on = false;
    *encoder = NULL;
    adanet_status status = adanet_results_open(run, &results, NULL);
    if (status == ADANET_OK)
        status = goes_on_from_earlier(results, run, &goes_on, NULL);
    if (goes_on)
        status = keep_defaults(results, config, NULL);
    if (goes_on && status == ADANET_OK)
        status = results_get_fact(results, "encoder", encoder, NULL);
    adanet_results_close(results);
    if (status == ADANET_OK && goes_on && !*encoder)
        return read_from_model(run, encoder, err);
    return status == ADANET_ERR_NOMEM ? fail_memory(err) : ADANET_OK;
}
