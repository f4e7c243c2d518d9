/* Each row to mean 0 and variance 1 (epsilon 1e-5), times "gain", plus "bias". */
#include "subnetworks/layers/hidden/elementwise.h"
#include "subnetworks/layers/keys.h"

static adanet_status norm_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    TRY(same_shape(compiler, node, err));
    declare_tensor(compiler, node, "gain", TENSOR_TRAINED | TENSOR_L1, 1,
                   (size_t)node->shape->width);
    declare_tensor(compiler, node, "bias", TENSOR_TRAINED, 1, (size_t)node->shape->width);
    return ADANET_OK;
}

static void norm_forward(struct compiler *compiler, struct node *node)
{
    int width = node->shape->width;
    struct normalize_op *normalize = &node->saved.normalize;
    node->saved = (struct op){.kind = OP_NORMALIZE, .columns = width};
    normalize->values = input_of(compiler, node, 0)->value;
    normalize->normalized = add_scratch(compiler, width);
    normalize->scale = add_scratch(compiler, 1);
    emit(compiler, node->saved);
    emit_map(compiler, width, normalize->normalized,
             (struct epilogue){.out = node->value,
                               .factor = gain_of(compiler, node),
                               .bias = tensor_in(compiler, SPACE_PARAMETERS, node, "bias")});
}

static void norm_backward(struct compiler *compiler, struct node *node)
{
    struct node *input = input_of(compiler, node, 0);
    struct op *op = &node->saved;
    emit_column_sum(compiler, node, op->normalize.normalized, "gain");
    emit_column_sum(compiler, node, (struct operand){0}, "bias");
    if (span_width(input->learned) == 0)
        return;
    op->kind = OP_NORMALIZE_GRADIENT;
    op->normalize.values = add_scratch(compiler, op->columns);
    emit_map(compiler, op->columns, node->gradient,
             (struct epilogue){.out = op->normalize.values, .factor = gain_of(compiler, node)});
    emit(compiler, *op);
    pass_gradient(compiler, input, op->normalize.values);
}

const struct layer_rules layer_norm_rules = {
    .arity = READS_ONE_LAYER,
    .keys = training_keys,
    .word = "norm",
    .shape = norm_shape,
    .initialize = gain_initialize,
    .forward = norm_forward,
    .backward = norm_backward,
};
