/* An activation function of each input. */
#include "subnetworks/layers/hidden/elementwise.h"
#include "subnetworks/layers/keys.h"

const struct layer_rules activation_rules = {
    .arity = READS_ONE_LAYER,
    .keys = activation_key,
    .shape = same_image,
    .forward = elementwise_forward,
    .backward = pass_to_inputs,
};
