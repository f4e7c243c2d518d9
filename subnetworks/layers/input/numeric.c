/* x, or squash(x), for each number; then a 0/1 flag for each that has_missing. */
#include "subnetworks/layers/input/features.h"
#include "subnetworks/layers/keys.h"

static const struct field keys[] = {
    {LAYER_KEYS(number_keys)},
    {LAYER_KEY(squash, BOOL)},
    {0},
};

static bool leaves_columns_out(const struct layer *layer)
{
    return layer->without.count > 0;
}

static adanet_status numeric_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    TRY(select_numbers(compiler, node, 0, err));
    size_t width = (size_t)node->shape->feature_count;
    struct operand flagged = add_constants(compiler, NULL, 0);
    for (int f = 0; f < node->shape->feature_count; f++) {
        const int *feature = &node->shape->features[f];
        if (compiler->encoder->numbers[*feature].has_missing) {
            add_constants(compiler, feature, 1);
            width++;
        }
    }
    node->saved.pick.features = flagged;
    return set_width(node, width, err);
}

static void numeric_forward(struct compiler *compiler, struct node *node)
{
    int count = node->shape->feature_count;
    emit_pick(compiler, count, node->features, node->layer->squash ? PICK_SQUASHED : PICK_VALUE,
              node->value);
    emit_pick(compiler, node->shape->width - count, node->saved.pick.features, PICK_MISSING,
              from_column(node->value, count));
}

const struct layer_rules numeric_rules = {
    .arity = READS_NO_LAYER,
    .keys = keys,
    .defaults = {.squash = true},
    .word = "straight",
    .shows_word = leaves_columns_out,
    .shape = numeric_shape,
    .forward = numeric_forward,
};
