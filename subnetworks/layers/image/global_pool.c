/* The mean or the largest of each channel, over the whole image. */
#include "subnetworks/layers/image/window.h"

const struct layer_rules global_pool_rules = {
    .arity = READS_ONE_LAYER,
    .keys = pooling_key,
    .defaults = {.method = POOL_MEAN},
    .shape = pool_shape,
    .forward = pool_forward,
    .backward = pool_backward,
};
