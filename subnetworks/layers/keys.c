#include "subnetworks/layers/keys.h"

static const char *const initializer_names[] = {"glorot", "he", "zeros", NULL};
const char *const activation_names[] = {"identity", "relu", "silu", "tanh", "selu", NULL};

const struct field number_keys[] = {{LAYER_KEY(columns, TEXTS)}, {LAYER_KEY(without, TEXTS)}, {0}};
const struct field category_keys[] = {
    {LAYER_KEY(columns, TEXTS)},
    {LAYER_KEY(min_levels, INT), 0, 1e9},
    {LAYER_KEY(max_levels, INT), 0, 1e9},
    {LAYER_KEY(codes, BOOL)},
    {0},
};
const struct field training_keys[] = {
    {LAYER_KEY(rate_multiplier, NUMBER), 0, 1e6},
    {LAYER_KEY(decay_multiplier, NUMBER), 0, 1e6},
    {LAYER_KEY(l1, NUMBER), 0, 1e6},
    {0},
};
const struct field units_key[] = {{LAYER_KEY(units, INT), 1, MAX_UNITS}, {0}};
const struct field spread_key[] = {{LAYER_KEY(spread, NUMBER), 0, 1e6}, {0}};
const struct field dropout_key[] = {{LAYER_KEY(dropout, NUMBER), 0, 0.99}, {0}};
const struct field activation_key[] = {
    {LAYER_KEY(activation, CHOICE), .choices = activation_names},
    {0},
};
const struct field logits_keys[] = {
    {LAYER_KEY(initializer, CHOICE), .choices = initializer_names},
    {LAYER_KEYS(training_keys)},
    {0},
};
