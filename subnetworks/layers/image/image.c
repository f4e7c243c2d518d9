/* The table's image, as (byte / 255 - mean) / deviation. In training, each is moved by up to
 * `shift` pixels each way, repeating its edges, and with `flip` every other one is mirrored. */
#include "subnetworks/layers/keys.h"
#include "subnetworks/layers/rules.h"

static const struct field keys[] = {
    {LAYER_KEY(shift, INT), 0, 1000},
    {LAYER_KEY(flip, BOOL)},
    {LAYER_KEY(mean, NUMBERS), 0, 1},
    {LAYER_KEY(deviation, NUMBERS), 1e-3, 1e3},
    {0},
};

static double for_channel(struct number_list list, int channel, double otherwise)
{
    return list.count == 0 ? otherwise : list.items[MIN(channel, list.count - 1)];
}

static adanet_status image_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    struct layer_shape *shape = node->shape;
    shape->image = compiler->encoder->image;
    if (shape->image.channels == 0)
        return fail(err, ADANET_ERR_USAGE,
                    "the table has no images; name their column with `data.image`, or give "
                    "`data.image_shape`");
    if (compiler->encoder->backbone)
        return fail(
            err, ADANET_ERR_USAGE,
            "under `data.backbone`, rows hold its features in place of pixels; read them with a "
            "numeric layer");
    for (int c = 0; c < shape->image.channels; c++) {
        shape->center[c] = (float)(255 * for_channel(node->layer->mean, c, 0.5));
        shape->scale[c] = (float)(1 / (255 * for_channel(node->layer->deviation, c, 0.25)));
    }
    return set_width(node, image_size(shape->image), err);
}

static void image_forward(struct compiler *compiler, struct node *node)
{
    struct pixels_op pixels = {
        .table = {SPACE_PIXELS, .stride = image_words(node->shape->image)},
        .out = node->value,
        .shape = node->shape->image,
        .shift = compiler->training ? node->layer->shift : 0,
        .flip = compiler->training && node->layer->flip,
        .layer = node->index,
    };
    memcpy(pixels.center, node->shape->center, sizeof pixels.center);
    memcpy(pixels.scale, node->shape->scale, sizeof pixels.scale);
    emit(compiler, (struct op){OP_PIXELS, pixels.shape.channels, .pixels = pixels});
}

static bool flips(const struct layer *layer)
{
    return layer->flip;
}

const struct layer_rules image_rules = {
    .arity = READS_NO_LAYER,
    .keys = keys,
    .word = "flip",
    .shows_word = flips,
    .shape = image_shape,
    .forward = image_forward,
};
