#include "subnetworks/spec_graph.h"

#include <string.h>

#include "adanet/base/text.h"
#include "subnetworks/layers/rules.h"

enum { UNSEEN = -1, ON_PATH = -2 };

struct walk {
    struct spec *spec;
    int positions[MAX_LAYERS]; /* per listed layer, its place in `ordered` */
    struct layer *ordered;
    int count;
};

static int listed_position(const struct spec *spec, const char *name)
{
    for (int i = 0; i < spec->layer_count; i++) {
        if (strcmp(spec->layers[i].name, name) == 0)
            return i;
    }
    return -1;
}

int spec_find_layer(const struct spec *spec, const char *name)
{
    if (strcmp(name, "last_layer") == 0)
        return spec_last_layer(spec);
    return listed_position(spec, name);
}

static adanet_status fail_unknown_input(const struct spec *spec, const struct layer *layer,
                                        const char *input, adanet_error *err)
{
    struct suggestion suggestion = {.word = input};
    for (int i = 0; i < spec->layer_count; i++)
        suggestion_offer(&suggestion, spec->layers[i].name);
    return fail_suggesting(err, &suggestion, NULL, "layer '%s' reads '%s', which is no layer",
                           layer->name, input);
}

static adanet_status visit(struct walk *walk, int listed, adanet_error *err)
{
    struct spec *spec = walk->spec;
    struct layer layer = spec->layers[listed];
    if (walk->positions[listed] == ON_PATH)
        return fail(err, ADANET_ERR_USAGE, "layer '%s' is in a cycle: it depends on itself",
                    layer.name);
    if (walk->positions[listed] != UNSEEN)
        return ADANET_OK;
    walk->positions[listed] = ON_PATH;

    layer.input_count = layer.input_names.count;
    if (layer.input_count > MAX_LAYERS)
        return fail(err, ADANET_ERR_USAGE, "layer '%s' has over %d inputs", layer.name, MAX_LAYERS);
    if (layer.input_count > 1 && rules_of(&layer)->arity != READS_SEVERAL_LAYERS)
        return fail(err, ADANET_ERR_USAGE,
                    "layer '%s' takes one input, not %d; join them with a concat or add layer",
                    layer.name, layer.input_count);
    int *inputs = ARENA_NEW(&spec->arena, int, (size_t)layer.input_count);
    if (!inputs)
        return fail_memory(err);
    for (int i = 0; i < layer.input_count; i++) {
        int input = listed_position(spec, layer.input_names.items[i]);
        if (input < 0)
            return fail_unknown_input(spec, &layer, layer.input_names.items[i], err);
        TRY(visit(walk, input, err));
        inputs[i] = walk->positions[input];
    }
    layer.inputs = inputs;
    walk->positions[listed] = walk->count;
    walk->ordered[walk->count++] = layer;
    return ADANET_OK;
}

static adanet_status refuse_unused(const struct spec *spec, int logits, adanet_error *err)
{
    bool needed[MAX_LAYERS] = {0};
    needed[logits] = true;
    for (int i = spec->layer_count - 1; i >= 0; i--) {
        const struct layer *layer = &spec->layers[i];
        if (!needed[i])
            return fail(err, ADANET_ERR_USAGE,
                        "layer '%s' does not lead to the logits, which read the last layer listed",
                        layer->name);
        for (int j = 0; j < layer->input_count; j++)
            needed[layer->inputs[j]] = true;
    }
    return ADANET_OK;
}

adanet_status spec_connect(struct spec *spec, adanet_error *err)
{
    struct walk walk = {spec, .ordered = ARENA_NEW(&spec->arena, struct layer, spec->layer_count)};
    if (!walk.ordered)
        return fail_memory(err);
    for (int i = 0; i < spec->layer_count; i++) {
        const char *name = spec->layers[i].name;
        if (listed_position(spec, name) != i || strcmp(name, "last_layer") == 0)
            return fail(err, ADANET_ERR_USAGE, "the layer name '%s' is already taken", name);
        walk.positions[i] = UNSEEN;
    }
    for (int i = 0; i < spec->layer_count; i++)
        TRY(visit(&walk, i, err));
    spec->layers = walk.ordered;
    return refuse_unused(spec, walk.positions[spec->layer_count - 1], err);
}
