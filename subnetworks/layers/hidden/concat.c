/* Its inputs, side by side. */
#include "subnetworks/layers/rules.h"

static adanet_status concat_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    for (int i = 0; i < node->layer->input_count; i++) {
        const struct node *input = input_of(compiler, node, i);
        int column = node->shape->width;
        TRY(set_width(node, (size_t)column + (size_t)input->shape->width, err));
        struct column_span moved = {column + input->learned.first, column + input->learned.end};
        node->learned = span_join(node->learned, moved);
    }
    return ADANET_OK;
}

/* An input that writes straight into its columns here needs no copying. */
static void concat_place_inputs(struct compiler *compiler, struct node *node)
{
    struct operand slot = node->value;
    for (int i = 0; i < node->layer->input_count; i++) {
        struct node *input = input_of(compiler, node, i);
        if (!input->value.space)
            input->value = slot;
        slot = from_column(slot, input->shape->width);
    }
}

static void concat_forward(struct compiler *compiler, struct node *node)
{
    struct operand slot = node->value;
    for (int i = 0; i < node->layer->input_count; i++) {
        const struct node *input = input_of(compiler, node, i);
        if (input->value.block != slot.block || input->value.offset != slot.offset)
            emit_map(compiler, input->shape->width, input->value, (struct epilogue){.out = slot});
        slot = from_column(slot, input->shape->width);
    }
}

static void concat_backward(struct compiler *compiler, struct node *node)
{
    struct operand slot = node->gradient;
    for (int i = 0; i < node->layer->input_count; i++) {
        struct node *input = input_of(compiler, node, i);
        pass_gradient(compiler, input, slot);
        slot = from_column(slot, input->shape->width);
    }
}

const struct layer_rules concat_rules = {
    .arity = READS_SEVERAL_LAYERS,
    .shape = concat_shape,
    .place_inputs = concat_place_inputs,
    .forward = concat_forward,
    .backward = concat_backward,
};
