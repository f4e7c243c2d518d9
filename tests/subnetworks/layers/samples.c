#include "tests/subnetworks/layers/samples.h"

#include "subnetworks/layers/layer.h"
#include "tests/support/check.h"

/* The keys that put each kind to work. One that reads layers follows the dense ones "a" and "b". */
static const char *const keys[] = {
    [LAYER_NUMERIC] = "'squash': true",
    [LAYER_INDICATOR] = "'max_levels': 8",
    [LAYER_EMBEDDING] = "'units': 2",
    [LAYER_BAG] = "'units': 2, 'terms': 30, 'dropout': 0.3, 'spread': 0.3",
    [LAYER_PIECEWISE] = "'bins': 3, 'units': 2",
    [LAYER_PERIODIC] = "'frequencies': 2, 'units': 2",
    [LAYER_LINK] = "'member': 't0_wide'",
    [LAYER_DENSE] = "'units': 2",
    [LAYER_GAIN] = "'inputs': 'b'",
    [LAYER_ACTIVATION] = "'activation': 'silu'",
    [LAYER_DROPOUT] = "'dropout': 0.3",
    [LAYER_NORM] = "'inputs': 'b'",
    [LAYER_ADD] = "'inputs': ['a', 'b']",
    [LAYER_CONCAT] = "'inputs': ['a', 'b']",
    [LAYER_BATCH_NORM] = "'inputs': 'b', 'activation': 'silu'",
};

static int count_of(const char *const *names)
{
    int count = 0;
    while (names[count])
        count++;
    return count;
}

int layer_sample_count(void)
{
    return LAYER_IMAGE - 2 + count_of(activation_names);
}

/* The dense layers' gradients pass through the sample's layer, and so test its backward pass. */
static const char *spec_around(enum layer_kind kind, const char *own_keys)
{
    const char *json = quoted("{'type': '%s', %s}", layer_kind_names[kind], own_keys);
    struct layer layer = layer_of_kind(kind);
    if (kind ==
        LAYER_BAG) /* the exports' sample table has no text, so they have a test of their own */
        return quoted("'inputs': [{'type': 'numeric'}, %s]", json);
    if (!layer_has_inputs(&layer))
        return quoted("'layers': [%s]", json);
    return quoted("'layers': [{'type': 'numeric'}, "
                  "{'type': 'dense', 'name': 'a', 'units': 3, 'activation': 'tanh'}, "
                  "{'type': 'dense', 'name': 'b', 'units': 3, 'activation': '%s'}, %s]",
                  kind == LAYER_BATCH_NORM ? "tanh" : "identity", /* it would undo a bias */
                  json);
}

const char *layer_sample(int index)
{
    /* These have no gradient, and are exported once a search has fitted them. */
    index += index >= LAYER_DERIVED;
    index += index >= LAYER_FOREST;
    int activation = index - LAYER_IMAGE;
    if (activation >= 0)
        return spec_around(LAYER_ACTIVATION,
                           quoted("'activation': '%s'", activation_names[activation]));
    const char *own_keys = index < (int)COUNT_OF(keys) ? keys[index] : NULL;
    if (!own_keys)
        fail_msg("the %s layer has no sample in " __FILE__, layer_kind_names[index]);
    return spec_around((enum layer_kind)index, own_keys);
}
