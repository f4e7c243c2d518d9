/* In training, zeroes a random share of the inputs and scales up the rest. */
#include "subnetworks/layers/hidden/elementwise.h"
#include "subnetworks/layers/keys.h"

const struct layer_rules dropout_rules = {
    .arity = READS_ONE_LAYER,
    .keys = dropout_key,
    .shape = same_image,
    .forward = elementwise_forward,
    .backward = pass_to_inputs,
};
