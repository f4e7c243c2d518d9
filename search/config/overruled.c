#include "search/config/overruled.h"

#include <stdio.h>
#include <string.h>

#include "adanet/base/json/path.h"

/* `path` is that of a key within a recipe, such as "optimizer.name". */
static bool spec_overrules(const cJSON *spec, const char *path)
{
    if (strcmp(path, "steps") == 0 || strcmp(path, "epochs") == 0)
        return json_number(spec, "steps", 0) > 0 || json_number(spec, "epochs", 0) > 0;
    for (struct json_step step; *path && json_path_next(&path, &step);)
        spec = json_step_follow(spec, &step);
    return spec && !cJSON_IsNull(spec);
}

/* Forests have no say, as most keys are not for them. */
static bool all_overrule(const struct proposals *proposals, const char *path)
{
    int networks = 0;
    for (int i = 0; i < proposals->count; i++) {
        const cJSON *spec = proposals->items[i].spec;
        if (json_is_given(spec, "forest"))
            continue;
        if (!spec_overrules(spec, path))
            return false;
        networks++;
    }
    return networks > 0;
}

static void list_overruled(const cJSON *chosen, const cJSON *preset,
                           const struct proposals *proposals, const char *parent,
                           struct buffer *list)
{
    const cJSON *value;
    cJSON_ArrayForEach (value, chosen) {
        char path[128];
        (void)snprintf(path, sizeof path, "%s%s%s", parent, *parent ? "." : "", value->string);
        const cJSON *usual = json_get(preset, value->string);
        if (cJSON_IsObject(value))
            list_overruled(value, usual, proposals, path, list);
        else if (!cJSON_Compare(value, usual, true) && all_overrule(proposals, path))
            buffer_printf(list, "%s%s", list->size > 0 ? ", " : "", path);
    }
}

static cJSON *recipe_to_json(struct recipe recipe)
{
    cJSON *json = cJSON_CreateObject();
    fields_write(recipe_fields, &recipe, json);
    return json;
}

adanet_status warn_of_overruled_keys(const struct config *config, const struct proposals *proposals,
                                     const char *proposer, const adanet_observer *observer,
                                     adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *chosen = recipe_to_json(config->recipe);
    OWNED(cJSON_Delete) cJSON *preset = recipe_to_json(preset_recipe(config->preset));
    SCOPED(buffer_free)
    struct buffer list = {.failed = !json_is_whole(chosen) || !json_is_whole(preset)};
    if (!list.failed)
        list_overruled(chosen, preset, proposals, "", &list);
    if (list.failed)
        return fail_memory(err);
    if (list.size > 0)
        observer_tell(observer, ADANET_WARNING,
                      "the subnetworks ignore the config's %s, because %s chooses for each of "
                      "them; `generator.name=simple_dnn` leaves training to the config",
                      list.data, proposer);
    return ADANET_OK;
}
