#include "subnetworks/spec.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "subnetworks/layers/input/forest.h"
#include "subnetworks/layers/keys.h"
#include "subnetworks/layers/rules.h"
#include "subnetworks/spec_graph.h"

enum { MAX_INDICATED_LEVELS = 16, BOOSTING_PATIENCE = 4 };

/* A spec as it is written. */
struct form {
    const char *name;
    const cJSON *inputs, *layers, *forest;
    bool input_gain;
    double input_dropout;
    struct number_list hidden_units;
    enum activation activation;
    double dropout;
    struct layer logits;
    double complexity;
    struct recipe recipe;
    const cJSON *hparams, *attributes, *initial_weights;
};

static const struct field common_fields[] = {
    {FIELD(struct form, name, TEXT)},
    {FIELD(struct form, forest, JSON)},
    {FIELD(struct form, inputs, JSON)},
    {FIELD(struct form, complexity, NUMBER), 0, MAX_SETTING},
    {FIELD(struct form, hparams, JSON)},
    {FIELD(struct form, attributes, JSON)},
    {0},
};

static const struct field forest_fields[] = {
    {.type = FIELD_INLINE, .fields = common_fields},
    {FIELD(struct form, recipe, INLINE), .fields = forest_recipe_fields},
    {0},
};

static const struct field network_fields[] = {
    {.type = FIELD_INLINE, .fields = common_fields},
    {FIELD(struct form, input_gain, BOOL)},
    {FIELD(struct form, input_dropout, NUMBER), 0, 0.99},
    {FIELD(struct form, hidden_units, NUMBERS), 1, MAX_UNITS},
    {FIELD(struct form, activation, CHOICE), .choices = activation_names},
    {FIELD(struct form, dropout, NUMBER), 0, 0.99},
    {FIELD(struct form, layers, JSON)},
    {FIELD(struct form, logits, OBJECT), .fields = logits_keys},
    {FIELD(struct form, recipe, INLINE), .fields = recipe_fields},
    {FIELD(struct form, initial_weights, JSON)},
    {0},
};

/* Names an unnamed layer after its kind, and feeds an unconnected one from `previous`. */
static adanet_status append(struct spec *spec, struct layer layer, const char *previous,
                            adanet_error *err)
{
    if (spec->layer_count == MAX_LAYERS)
        return fail(err, ADANET_ERR_USAGE, "a spec may have at most %d layers", MAX_LAYERS);
    if (!layer.name) {
        int alike = 1;
        for (int i = 0; i < spec->layer_count; i++)
            alike += spec->layers[i].kind == layer.kind;
        layer.name = arena_printf(&spec->arena, "%s_%d", layer_kind_names[layer.kind], alike);
    }
    if (layer_has_inputs(&layer) && layer.input_names.count == 0) {
        if (!previous)
            return fail(err, ADANET_ERR_USAGE, "the first layer has nothing to read");
        layer.input_names.items = arena_copy(&spec->arena, &previous, 1, sizeof previous);
        layer.input_names.count = 1;
    }
    spec->layers[spec->layer_count++] = layer;
    return spec->arena.failed ? fail_memory(err) : ADANET_OK;
}

static adanet_status append_next(struct spec *spec, struct layer layer, adanet_error *err)
{
    const char *previous = spec->layer_count ? spec->layers[spec->layer_count - 1].name : NULL;
    return append(spec, layer, previous, err);
}

static adanet_status append_listed(struct spec *spec, const cJSON *list, const char *key,
                                   adanet_error *err)
{
    if (!cJSON_IsArray(list))
        return fail(err, ADANET_ERR_USAGE, "%s must be a list of layers", key);
    int position = 0;
    for (const cJSON *item = list->child; item; item = item->next) {
        char where[32];
        (void)snprintf(where, sizeof where, "%s.%d", key, position++);
        struct layer layer = {0};
        TRY(layer_read(item, where, &spec->arena, &layer, err));
        TRY(append_next(spec, layer, err));
    }
    return ADANET_OK;
}

static adanet_status append_default_inputs(struct spec *spec, const struct recipe *recipe,
                                           adanet_error *err)
{
    struct layer few = layer_of_kind(LAYER_INDICATOR), many = layer_of_kind(LAYER_EMBEDDING);
    few.max_levels = MAX_INDICATED_LEVELS;
    many.min_levels = MAX_INDICATED_LEVELS + 1;
    TRY(append_next(spec, layer_of_kind(LAYER_NUMERIC), err));
    TRY(append_next(spec, few, err));
    TRY(append_next(spec, many, err));
    if (recipe->has_pixels)
        TRY(append_next(spec, layer_of_kind(LAYER_IMAGE), err));
    return recipe->has_bags ? append_next(spec, layer_of_kind(LAYER_BAG), err) : ADANET_OK;
}

/* The inputs, joined, scaled and dropped out; the last of those layers is named "input". */
static adanet_status append_input(struct spec *spec, const struct form *form, adanet_error *err)
{
    TRY(form->inputs ? append_listed(spec, form->inputs, "inputs", err)
                     : append_default_inputs(spec, &form->recipe, err));
    if (spec->layer_count == 0)
        return fail(err, ADANET_ERR_USAGE, "inputs must hold at least one layer");

    struct layer joined = layer_of_kind(LAYER_CONCAT);
    joined.name = "input_joined";
    joined.input_names.items = ARENA_NEW(&spec->arena, const char *, spec->layer_count);
    if (!joined.input_names.items)
        return fail_memory(err);
    for (int i = 0; i < spec->layer_count; i++) {
        if (layer_has_inputs(&spec->layers[i]))
            return fail(err, ADANET_ERR_USAGE, "inputs.%d is a %s layer, which belongs in 'layers'",
                        i, layer_kind_names[spec->layers[i].kind]);
        joined.input_names.items[joined.input_names.count++] = spec->layers[i].name;
    }
    TRY(append_next(spec, joined, err));

    if (form->input_gain) {
        struct layer gain = layer_of_kind(LAYER_GAIN);
        gain.name = "input_gain";
        TRY(append_next(spec, gain, err));
    }
    if (form->input_dropout > 0) {
        struct layer dropout = layer_of_kind(LAYER_DROPOUT);
        dropout.dropout = form->input_dropout;
        TRY(append_next(spec, dropout, err));
    }
    spec->layers[spec->layer_count - 1].name = "input";
    return ADANET_OK;
}

static adanet_status append_hidden(struct spec *spec, const struct form *form, adanet_error *err)
{
    for (int i = 0; i < form->hidden_units.count; i++) {
        struct layer layer = layer_of_kind(LAYER_DENSE);
        layer.name = arena_printf(&spec->arena, "hidden_%d", i + 1);
        layer.units = (int)form->hidden_units.items[i];
        layer.activation = form->activation;
        layer.dropout = form->dropout;
        if (layer.units != form->hidden_units.items[i])
            return fail(err, ADANET_ERR_USAGE, "hidden_units must be whole numbers");
        TRY(append_next(spec, layer, err));
    }
    return ADANET_OK;
}

static bool names_input(const cJSON *value)
{
    return cJSON_IsString(value) && strcmp(value->valuestring, "input") == 0;
}

/* A graph that starts from its own sources, and defines "input" or never reads it, stands alone. */
static bool needs_input(const struct form *form)
{
    const cJSON *first = cJSON_IsArray(form->layers) ? cJSON_GetArrayItem(form->layers, 0) : NULL;
    if (!first || form->inputs || form->input_gain || form->input_dropout > 0)
        return true;

    bool reads_input = false;
    for (const cJSON *layer = first; layer; layer = layer->next) {
        if (names_input(json_get(layer, "name")))
            return false;
        const cJSON *inputs = json_get(layer, "inputs");
        reads_input |= names_input(inputs);
        for (const cJSON *input = inputs ? inputs->child : NULL; input; input = input->next)
            reads_input |= names_input(input);
    }
    return reads_input || !(layer_json_is_source(first) || json_is_given(first, "inputs"));
}

static adanet_status append_forest(struct spec *spec, const struct form *form, adanet_error *err)
{
    struct layer forest = form->logits;
    if (form->inputs) {
        TRY(append_listed(spec, form->inputs, "inputs", err));
        if (spec->layer_count != 1 || spec->layers[0].kind != LAYER_DERIVED)
            return fail(err, ADANET_ERR_USAGE, "a forest's inputs may only be one derived layer");
        const char *name = spec->layers[0].name;
        forest.input_names = (struct text_list){arena_copy(&spec->arena, &name, 1, sizeof name), 1};
    }
    return append_next(spec, forest, err);
}

static adanet_status append_network(struct spec *spec, const struct form *form, adanet_error *err)
{
    if (needs_input(form))
        TRY(append_input(spec, form, err));
    TRY(form->layers ? append_listed(spec, form->layers, "layers", err)
                     : append_hidden(spec, form, err));
    return append_next(spec, form->logits, err);
}

static adanet_status build_graph(struct spec *spec, const struct form *form, adanet_error *err)
{
    struct layer listed[MAX_LAYERS] = {0};
    spec->layers = listed;
    adanet_status status = (form->forest ? append_forest : append_network)(spec, form, err);
    if (status == ADANET_OK)
        status = spec_connect(spec, err);
    if (status != ADANET_OK)
        spec->layers = NULL;
    return status;
}

static double default_complexity(const struct spec *spec)
{
    if (spec_is_forest(spec))
        return forest_complexity(&spec->layers[spec->layer_count - 1].forest);
    int hidden = 0;
    for (int i = 0; i < spec->layer_count - 1; i++)
        hidden += rules_of(&spec->layers[i])->adds_depth;
    return sqrt(hidden);
}

static adanet_status keep_object(const cJSON *value, cJSON **out, adanet_error *err)
{
    if (!value)
        return ADANET_OK;
    if (!cJSON_IsObject(value))
        return fail(err, ADANET_ERR_USAGE, "%s must be an object", value->string);
    *out = cJSON_Duplicate(value, true);
    return *out ? ADANET_OK : fail_memory(err);
}

/* The defaults' lists may not outlive the call. */
static void own_list(struct arena *arena, struct number_list *list)
{
    list->items = arena_copy(arena, list->items, (size_t)list->count, sizeof *list->items);
}

static adanet_status read_network(const cJSON *json, struct arena *arena, struct form *form,
                                  adanet_error *err)
{
    TRY(fields_read(network_fields, json, "", arena, form, err));
    if (form->layers &&
        (form->hidden_units.count || form->dropout > 0 || json_is_given(json, "activation")))
        return fail(err, ADANET_ERR_USAGE,
                    "'layers' takes the place of hidden_units, activation and dropout; give one or "
                    "the others");
    /* A spec's own length, in either unit, replaces the default length. */
    if (json_number(json, "epochs", 0) > 0 && json_number(json, "steps", 0) == 0)
        form->recipe.steps = 0;
    return ADANET_OK;
}

/* A forest takes from the default recipe what to fit, but not how. */
static adanet_status read_forest(const cJSON *json, struct arena *arena, struct form *form,
                                 adanet_error *err)
{
    TRY(forest_layer_read(json_get(json, "forest"), arena, &form->logits, err));
    const struct forest_settings *settings = &form->logits.forest;
    struct recipe given = form->recipe, *recipe = &form->recipe;
    *recipe = recipe_defaults();
    recipe->fit = given.fit == FIT_RESIDUAL ? FIT_RESIDUAL : FIT_OWN;
    recipe->target_transform = given.target_transform;
    recipe->prior_bias = true;
    recipe->early_stopping = settings->method == FOREST_BOOSTING;
    adanet_status status = fields_read(forest_fields, json, "", arena, form, err);
    if (status == ADANET_ERR_USAGE)
        error_prefix(err, "in the spec of a forest");
    TRY(status);
    if (recipe->fit != FIT_OWN && recipe->fit != FIT_RESIDUAL)
        return fail(err, ADANET_ERR_USAGE,
                    "a forest cannot distil; its fit is 'own' or 'residual'");
    if (recipe->early_stopping && !json_is_given(json, "patience"))
        recipe->patience = BOOSTING_PATIENCE;
    recipe->steps = recipe->steps > 0 ? MIN(recipe->steps, settings->trees) : settings->trees;
    return ADANET_OK;
}

static adanet_status read_spec(const cJSON *json, const struct recipe *defaults, struct spec *spec,
                               adanet_error *err)
{
    struct form form = {
        .activation = ACTIVATION_RELU,
        .logits = layer_of_kind(LAYER_DENSE),
        .complexity = NAN,
        .recipe = defaults ? *defaults : recipe_defaults(),
    };
    if (!cJSON_IsObject(json))
        return fail(err, ADANET_ERR_USAGE, "a spec must be an object");
    TRY(json_is_given(json, "forest") ? read_forest(json, &spec->arena, &form, err)
                                      : read_network(json, &spec->arena, &form, err));
    form.logits.name = "logits";
    if (!form.name)
        return fail(err, ADANET_ERR_USAGE, "a spec needs a 'name'");
    TRY(name_check(form.name, "the name", err));
    TRY(recipe_check(&form.recipe, err));
    TRY(build_graph(spec, &form, err));

    spec->name = form.name;
    spec->complexity = isnan(form.complexity) ? default_complexity(spec) : form.complexity;
    spec->recipe = form.recipe;
    own_list(&spec->arena, &spec->recipe.optimizer.schedule.boundaries);
    own_list(&spec->arena, &spec->recipe.optimizer.schedule.values);
    TRY(keep_object(form.hparams, &spec->hparams, err));
    TRY(keep_object(form.attributes, &spec->attributes, err));
    TRY(keep_object(form.initial_weights, &spec->initial_weights, err));
    return spec->arena.failed ? fail_memory(err) : ADANET_OK;
}

OWNABLE(spec_free)

adanet_status spec_parse(const cJSON *json, const struct recipe *defaults, struct spec **out,
                         adanet_error *err)
{
    *out = NULL;
    OWNED(spec_free) struct spec *spec = NEW(struct spec, 1);
    if (!spec)
        return fail_memory(err);
    TRY(read_spec(json, defaults, spec, err));
    *out = TAKE(spec);
    return ADANET_OK;
}

void spec_free(struct spec *spec)
{
    if (!spec)
        return;
    cJSON_Delete(spec->hparams);
    cJSON_Delete(spec->attributes);
    cJSON_Delete(spec->initial_weights);
    arena_free(&spec->arena);
    free(spec);
}
