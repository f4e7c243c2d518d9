/* A spec written out: in full as JSON, or in a few words. */
#include "subnetworks/spec.h"

#include <string.h>

#include "adanet/base/text.h"
#include "subnetworks/layers/input/forest.h"
#include "subnetworks/layers/keys.h"
#include "subnetworks/layers/rules.h"

static void write_network(const struct spec *spec, cJSON *json)
{
    cJSON *layers = json_add_list(json, "layers");
    for (int i = 0; i < spec->layer_count - 1; i++)
        layer_write(&spec->layers[i], json_add_object(layers, NULL));
    fields_write(logits_keys, &spec->layers[spec->layer_count - 1],
                 json_add_object(json, "logits"));
    json_add_number(json, "complexity", spec->complexity);
    fields_write(recipe_fields, &spec->recipe, json);
}

/* Steps that only repeat the number of trees are left at 0, so that a copy may have more trees. */
static void write_forest(const struct spec *spec, cJSON *json)
{
    const struct layer *layer = &spec->layers[spec->layer_count - 1];
    struct recipe recipe = spec->recipe;
    recipe.steps = recipe.steps < layer->forest.trees ? recipe.steps : 0;
    if (layer->input_count > 0)
        layer_write(&spec->layers[0], json_add_object(json_add_list(json, "inputs"), NULL));
    fields_write(rules_of(layer)->keys, layer, json_add_object(json, "forest"));
    json_add_number(json, "complexity", spec->complexity);
    fields_write(forest_recipe_fields, &recipe, json);
}

cJSON *spec_to_json(const struct spec *spec)
{
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "name", spec->name);
    if (spec_is_forest(spec))
        write_forest(spec, json);
    else
        write_network(spec, json);
    if (spec->hparams)
        json_add_copy(json, "hparams", spec->hparams);
    if (spec->attributes)
        json_add_copy(json, "attributes", spec->attributes);
    if (spec->initial_weights)
        json_add_copy(json, "initial_weights", spec->initial_weights);
    return json;
}

static const char *word_for(const struct layer *layer)
{
    const struct layer_rules *rules = rules_of(layer);
    return !rules->shows_word || rules->shows_word(layer) ? rules->word : NULL;
}

static bool is_first_with_its_word(const struct spec *spec, int position)
{
    const char *word = word_for(&spec->layers[position]);
    for (int i = 0; word && i < position; i++) {
        const char *earlier = word_for(&spec->layers[i]);
        if (earlier && strcmp(earlier, word) == 0)
            return false;
    }
    return word;
}

/* "3x128", "10-20-10" or "linear". */
static void add_widths(const struct spec *spec, struct buffer *text)
{
    int widths[MAX_LAYERS], depth = 0;
    bool equal = true;
    enum activation activation = ACTIVATION_IDENTITY;
    for (int i = 0; i < spec->layer_count - 1; i++) {
        const struct layer *layer = &spec->layers[i];
        if (rules_of(layer)->adds_depth) {
            widths[depth++] = layer->units;
            equal = equal && layer->units == widths[0];
        }
        if (activation == ACTIVATION_IDENTITY)
            activation = layer->activation;
    }
    if (depth == 0)
        buffer_add_text(text, "linear");
    else if (equal)
        buffer_printf(text, "%dx%d", depth, widths[0]);
    for (int i = 0; !equal && i < depth; i++)
        buffer_printf(text, "%s%d", i ? "-" : "", widths[i]);
    if (activation != ACTIVATION_IDENTITY)
        buffer_printf(text, " %s", activation_names[activation]);
}

const char *spec_summarize(const struct spec *spec, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer text = {0};
    if (spec_is_forest(spec))
        forest_summarize(&spec->layers[spec->layer_count - 1].forest, &text);
    else
        add_widths(spec, &text);
    for (int i = 0; i < spec->layer_count; i++)
        if (is_first_with_its_word(spec, i))
            buffer_printf(&text, " %s", word_for(&spec->layers[i]));
    if (spec->recipe.target_transform == TRANSFORM_LOG)
        buffer_add_text(&text, " log");
    if (spec->recipe.fit != FIT_OWN)
        buffer_add_text(&text, spec->recipe.fit == FIT_RESIDUAL ? " residual" : " distilled");

    arena->failed |= text.failed;
    return text.failed ? NULL : arena_text(arena, text.data);
}
