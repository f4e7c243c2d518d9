#include "search/config/overruled.h"

#include <string.h>

/* A key, and those of the objects that hold it. */
struct key_path {
    const char *key;
    const struct key_path *parent;
};

static const cJSON *value_at(const cJSON *root, const struct key_path *path)
{
    return path ? json_get(value_at(root, path->parent), path->key) : root;
}

static void add_path(struct buffer *out, const struct key_path *path)
{
    if (path->parent)
        add_path(out, path->parent);
    buffer_printf(out, "%s%s", path->parent ? "." : "", path->key);
}

static bool spec_overrules(const cJSON *spec, const struct key_path *path)
{
    if (strcmp(path->key, "steps") == 0 || strcmp(path->key, "epochs") == 0)
        return json_number(spec, "steps", 0) > 0 || json_number(spec, "epochs", 0) > 0;
    return json_is_given(value_at(spec, path->parent), path->key);
}

/* Forests have no say, as most keys are not for them. */
static bool all_overrule(const struct proposals *proposals, const struct key_path *path)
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
                           const struct proposals *proposals, const struct key_path *parent,
                           struct buffer *list)
{
    const cJSON *value;
    cJSON_ArrayForEach (value, chosen) {
        const struct key_path path = {value->string, parent};
        if (cJSON_IsObject(value)) {
            list_overruled(value, preset, proposals, &path, list);
        } else if (!cJSON_Compare(value, value_at(preset, &path), true) &&
                   all_overrule(proposals, &path)) {
            buffer_add_text(list, list->size > 0 ? ", " : "");
            add_path(list, &path);
        }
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
        list_overruled(chosen, preset, proposals, NULL, &list);
    if (list.failed)
        return fail_memory(err);
    if (list.size > 0)
        observer_tell(observer, ADANET_WARNING,
                      "the subnetworks ignore the config's %s, because %s chooses for each of "
                      "them; --generator simple_dnn leaves training to the config",
                      list.data, proposer);
    return ADANET_OK;
}
