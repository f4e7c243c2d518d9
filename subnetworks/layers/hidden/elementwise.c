#include "subnetworks/layers/hidden/elementwise.h"

adanet_status same_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    const struct node *input = input_of(compiler, node, 0);
    node->learned = input->learned;
    return set_width(node, (size_t)input->shape->width, err);
}

adanet_status same_image(struct compiler *compiler, struct node *node, adanet_error *err)
{
    node->shape->image = input_of(compiler, node, 0)->shape->image;
    return same_shape(compiler, node, err);
}

void elementwise_forward(struct compiler *compiler, struct node *node)
{
    emit_map(compiler, node->shape->width, input_of(compiler, node, 0)->value,
             activate(compiler, node));
}

void pass_to_inputs(struct compiler *compiler, struct node *node)
{
    for (int i = 0; i < node->layer->input_count; i++)
        pass_gradient(compiler, input_of(compiler, node, i), node->gradient);
}

struct epilogue activate(struct compiler *compiler, struct node *node)
{
    const struct layer *layer = node->layer;
    struct epilogue epilogue = {
        .out = node->value, .layer = node->index, .activation = layer->activation};
    if (compiler->training)
        epilogue.dropout = (float)layer->dropout;
    if (compiler->training && !epilogue_is_linear(&epilogue) && span_width(node->learned) > 0)
        epilogue.slope = node->slope = add_scratch(compiler, node->shape->width);
    return epilogue;
}

void gain_initialize(const struct plan *plan, int layer, uint64_t key, float *parameters)
{
    (void)key;
    const struct tensor *gain = plan_tensor(plan, layer, "gain");
    for (size_t i = 0; i < gain->columns; i++)
        parameters[gain->offset + i] = 1;
}

struct operand gain_of(const struct compiler *compiler, const struct node *node)
{
    return repeated_row(tensor_in(compiler, SPACE_PARAMETERS, node, "gain"));
}
