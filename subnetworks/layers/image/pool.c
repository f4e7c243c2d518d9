/* The largest or the mean of each channel, within each window. */
#include "subnetworks/layers/image/window.h"
#include "subnetworks/layers/keys.h"

static const struct field keys[] = {{LAYER_KEYS(pooling_key)}, {LAYER_KEYS(window_keys)}, {0}};

const struct layer_rules pool_rules = {
    .arity = READS_ONE_LAYER,
    .keys = keys,
    .defaults = {.size = 2, .stride = 2},
    .shape = pool_shape,
    .forward = pool_forward,
    .backward = pool_backward,
};
