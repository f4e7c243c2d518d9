/* Each input times its own "gain", which starts at 1. */
#include "subnetworks/layers/hidden/elementwise.h"
#include "subnetworks/layers/keys.h"

static adanet_status gain_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    TRY(same_shape(compiler, node, err));
    declare_tensor(compiler, node, "gain", TENSOR_WEIGHTS, 1, (size_t)node->shape->width);
    return ADANET_OK;
}

static void gain_forward(struct compiler *compiler, struct node *node)
{
    emit_map(compiler, node->shape->width, input_of(compiler, node, 0)->value,
             (struct epilogue){.out = node->value, .factor = gain_of(compiler, node)});
}

static void gain_backward(struct compiler *compiler, struct node *node)
{
    struct node *input = input_of(compiler, node, 0);
    int first = input->learned.first;
    emit_column_sum(compiler, node, input->value, "gain");
    if (span_width(input->learned) > 0)
        emit_map(compiler, span_width(input->learned), from_column(node->gradient, first),
                 into_gradient(compiler, input, from_column(gain_of(compiler, node), first)));
}

const struct layer_rules gain_rules = {
    .arity = READS_ONE_LAYER,
    .keys = training_keys,
    .shape = gain_shape,
    .initialize = gain_initialize,
    .forward = gain_forward,
    .backward = gain_backward,
};
