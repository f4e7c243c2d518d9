/* A subnetwork as data: a graph of layers, and how to train it. docs/specs.md gives the JSON. */
#pragma once

#include "subnetworks/layers/layer.h"
#include "subnetworks/recipe.h"

enum { MAX_LAYERS = 256, MAX_FOREST_LAYERS = 2 };

struct spec {
    struct arena arena;
    const char *name;
    /* Each after its inputs, and each needed by the last, which is the dense layer "logits". That
     * one's input is the subnetwork's last layer. A forest is "logits", after any derived layer. */
    struct layer *layers;
    int layer_count;
    struct recipe recipe;
    double complexity;
    cJSON *hparams, *attributes; /* recorded for the generator's own use; may be NULL */
    cJSON *initial_weights;      /* {tensor name: numbers}; may be NULL */
};

/* Expands shorthand, orders the graph, and checks all that does not depend on the table. */
adanet_status spec_parse(const cJSON *json, const struct recipe *defaults, struct spec **out,
                         adanet_error *err);

/* In full, so that spec_parse() gives the same spec whatever its defaults. */
cJSON *spec_to_json(const struct spec *spec);

/* In a few words, such as "3x128 silu bins". */
const char *spec_summarize(const struct spec *spec, struct arena *arena);

static inline bool spec_is_forest(const struct spec *spec)
{
    return spec->layers[spec->layer_count - 1].kind == LAYER_FOREST;
}

/* The input of "logits"; for a forest, its logits. */
static inline int spec_last_layer(const struct spec *spec)
{
    return spec_is_forest(spec) ? spec->layer_count - 1
                                : spec->layers[spec->layer_count - 1].inputs[0];
}

/* A layer's position, or -1. "last_layer" names spec_last_layer(). */
int spec_find_layer(const struct spec *spec, const char *name);

void spec_free(struct spec *spec);
