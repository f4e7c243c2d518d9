#include "subnetworks/layers/image/window.h"

#include "subnetworks/layers/keys.h"

static const char *const pooling_names[] = {"max", "mean", NULL};

const struct field pooling_key[] = {{LAYER_KEY(method, CHOICE), .choices = pooling_names}, {0}};
const struct field window_keys[] = {
    {LAYER_KEY(size, INT), 1, MAX_KERNEL_SIZE},
    {LAYER_KEY(stride, INT), 1, MAX_KERNEL_SIZE},
    {LAYER_KEY(padded, BOOL)},
    {0},
};

adanet_status slide_window(struct compiler *compiler, struct node *node, int channels,
                           adanet_error *err)
{
    const struct layer *layer = node->layer;
    const struct node *input = input_of(compiler, node, 0);
    struct window window = {
        .in = input->shape->image,
        .height = layer->size ? layer->size : input->shape->image.height,
        .width = layer->size ? layer->size : input->shape->image.width,
        .stride = MAX(layer->stride, 1),
        .padding = layer->padded ? (layer->size - 1) / 2 : 0,
    };
    if (window.in.channels == 0)
        return fail(err, ADANET_ERR_USAGE,
                    "it reads '%s', which is no image; start from an image layer, and put dense "
                    "and concat layers last",
                    input->layer->name);
    int down = window.in.height + 2 * window.padding - window.height;
    int across = window.in.width + 2 * window.padding - window.width;
    if (down < 0 || across < 0)
        return fail(err, ADANET_ERR_USAGE, "its size of %d does not fit in '%s', which is %dx%d",
                    layer->size, input->layer->name, window.in.height, window.in.width);
    window.out = (struct image_shape){down / window.stride + 1, across / window.stride + 1,
                                      channels ? channels : window.in.channels};
    node->shape->window = window;
    node->shape->image = window.out;
    return set_width(node, image_size(window.out), err);
}

adanet_status pool_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    TRY(slide_window(compiler, node, 0, err));
    if (span_width(input_of(compiler, node, 0)->learned) > 0)
        node->learned = (struct column_span){0, node->shape->width};
    return ADANET_OK;
}

void pool_forward(struct compiler *compiler, struct node *node)
{
    node->saved = (struct op){
        OP_POOL,
        node->shape->image.channels,
        .pool.in = input_of(compiler, node, 0)->value,
        .pool.window = node->shape->window,
        .pool.method = node->layer->method,
        .pool.epilogue.out = node->value,
    };
    if (compiler->training && node->layer->method == POOL_MAX)
        node->saved.pool.chosen = add_scratch(compiler, node->shape->width);
    emit(compiler, node->saved);
}

void pool_backward(struct compiler *compiler, struct node *node)
{
    struct op op = node->saved;
    op.kind = OP_POOL_GRADIENT;
    op.pool.in = node->gradient;
    op.pool.epilogue = into_gradient(compiler, input_of(compiler, node, 0), (struct operand){0});
    emit(compiler, op);
}
