#include "search/config/origin.h"

#include "adanet/base/files.h"
#include "ensemble/model/file/decode.h"
#include "results/store/reader.h"
#include "results/store/run_files.h"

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

/* An overwrite that is under way must get the folds that it chose, and not the old run's. */
static adanet_status keep_folds(const char *run, const cJSON *stored, cJSON *config,
                                adanet_error *err)
{
    char overwrite[PATH_MAX];
    TRY(path_join(overwrite, run, NEW_CHECKPOINT_FILE_NAME, err));
    if (!json_is_given(config, "holdout") && !path_exists(overwrite))
        inherit(config, json_get(stored, "settings"), "folds");
    return json_is_whole(config) ? ADANET_OK : fail_memory(err);
}

adanet_status origin_read(const char *run, cJSON *config, cJSON **encoder, adanet_error *err)
{
    static const char *const changed_defaults[] = {"loss", "ensemblers"};
    OWNED(cJSON_Delete) cJSON *stored = NULL;
    *encoder = NULL;
    if (results_read_stored(run, &stored, NULL) == ADANET_ERR_NOMEM)
        return fail_memory(err);
    const cJSON *identity = json_get(stored, "identity");
    if (!identity)
        return ADANET_OK;
    char checkpoint[PATH_MAX], model[PATH_MAX];
    TRY(path_join(checkpoint, run, CHECKPOINT_FILE_NAME, err));
    TRY(path_join(model, run, MODEL_FILE_NAME, err));
    bool has_progress = json_get(stored, "states")->child || path_exists(checkpoint);
    if (has_progress || path_exists(model))
        TRY(keep_folds(run, stored, config, err));
    if (!has_progress || identity_fitting(identity) == CURRENT_FITTING)
        return ADANET_OK;

    for (size_t i = 0; i < COUNT_OF(changed_defaults); i++)
        inherit(config, json_get(stored, "settings"), changed_defaults[i]);
    if (!json_is_whole(config))
        return fail_memory(err);
    *encoder = cJSON_DetachItemFromObjectCaseSensitive(stored, "encoder");
    return *encoder ? ADANET_OK : read_from_model(run, encoder, err);
}
