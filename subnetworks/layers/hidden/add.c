/* The sum of its inputs, which have one width. */
#include "subnetworks/layers/hidden/elementwise.h"

static adanet_status add_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    const struct node *first = input_of(compiler, node, 0);
    node->shape->image = first->shape->image;
    for (int i = 0; i < node->layer->input_count; i++) {
        const struct node *input = input_of(compiler, node, i);
        if (input->shape->width != first->shape->width)
            return fail(err, ADANET_ERR_USAGE,
                        "cannot add '%s', of width %d, to '%s', of width %d; make them equal, or "
                        "use concat",
                        input->layer->name, input->shape->width, first->layer->name,
                        first->shape->width);
        if (memcmp(&input->shape->image, &first->shape->image, sizeof first->shape->image) != 0)
            node->shape->image = (struct image_shape){0};
        node->learned = span_join(node->learned, input->learned);
    }
    return set_width(node, (size_t)first->shape->width, err);
}

static void add_forward(struct compiler *compiler, struct node *node)
{
    for (int i = 0; i < node->layer->input_count; i++)
        emit_map(compiler, node->shape->width, input_of(compiler, node, i)->value,
                 (struct epilogue){.out = node->value, .accumulate = i > 0});
}

const struct layer_rules add_rules = {
    .arity = READS_SEVERAL_LAYERS,
    .word = "skip",
    .shape = add_shape,
    .forward = add_forward,
    .backward = pass_to_inputs,
};
