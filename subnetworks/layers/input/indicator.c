/* A 0/1 value for each level of each category. */
#include "subnetworks/layers/input/features.h"
#include "subnetworks/layers/keys.h"

static adanet_status indicator_shape(struct compiler *compiler, struct node *node,
                                     adanet_error *err)
{
    TRY(select_categories(compiler, node, err));
    return set_width(node, run_rows(node), err);
}

static void indicator_forward(struct compiler *compiler, struct node *node)
{
    emit(compiler, (struct op){OP_INDICATE, node->shape->width,
                               .indicate = {selected_levels(compiler, node), node->value}});
}

const struct layer_rules indicator_rules = {
    .arity = READS_NO_LAYER,
    .keys = category_keys,
    .word = "codes",
    .shows_word = reads_codes,
    .shape = indicator_shape,
    .forward = indicator_forward,
};
