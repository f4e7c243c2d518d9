/* activation(each window of the input times "kernel", plus any "bias"), with a kernel of
 * [size, size, channels, units]. */
#include <math.h>

#include "subnetworks/layers/fill.h"
#include "subnetworks/layers/hidden/elementwise.h"
#include "subnetworks/layers/image/window.h"
#include "subnetworks/layers/keys.h"

static const struct field keys[] = {
    {LAYER_KEYS(units_key)},      {LAYER_KEYS(window_keys)}, {LAYER_KEY(bias, BOOL)},
    {LAYER_KEYS(activation_key)}, {LAYER_KEYS(logits_keys)}, {0},
};

static adanet_status conv_check(const struct layer *layer, const char *where, adanet_error *err)
{
    if (layer->units == 0)
        return fail(err, ADANET_ERR_USAGE, "%s is a conv layer, so it needs 'units'", where);
    return ADANET_OK;
}

static adanet_status conv_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    const struct layer *layer = node->layer;
    const struct node *input = input_of(compiler, node, 0);
    TRY(slide_window(compiler, node, layer->units, err));
    size_t depth = (size_t)layer->size * layer->size * input->shape->image.channels;
    if (depth > MAX_UNITS)
        return fail(err, ADANET_ERR_USAGE, "its window holds %zu values, and the most is %d", depth,
                    MAX_UNITS);
    declare_tensor(compiler, node, "kernel", TENSOR_WEIGHTS, depth, (size_t)layer->units);
    if (layer->bias)
        declare_tensor(compiler, node, "bias", TENSOR_TRAINED, 1, (size_t)layer->units);
    double flops = 2 * (double)depth * node->shape->width;
    compiler->plan->predict_flops += flops;
    compiler->plan->train_flops += flops * (span_width(input->learned) > 0 ? 3 : 2);
    return ADANET_OK;
}

static void conv_initialize(const struct plan *plan, int layer, uint64_t key, float *parameters)
{
    const struct layer *own = &plan->spec->layers[layer];
    const struct tensor *kernel = plan_tensor(plan, layer, "kernel");
    size_t outputs = kernel->columns * own->size * own->size;
    size_t fan = kernel->rows + (own->initializer == INITIALIZER_GLOROT ? outputs : 0);
    if (own->initializer != INITIALIZER_ZEROS)
        fill_uniform(kernel, sqrt(6 / (double)fan), key, parameters);
}

static void conv_forward(struct compiler *compiler, struct node *node)
{
    struct convolution_op convolution = {
        .in = input_of(compiler, node, 0)->value,
        .kernel = tensor_in(compiler, SPACE_PARAMETERS, node, "kernel"),
        .window = node->shape->window,
        .epilogue = activate(compiler, node),
    };
    if (node->layer->bias)
        convolution.epilogue.bias = tensor_in(compiler, SPACE_PARAMETERS, node, "bias");
    emit(compiler, (struct op){OP_CONVOLVE, node->layer->units, .convolution = convolution});
}

static void conv_backward(struct compiler *compiler, struct node *node)
{
    struct node *input = input_of(compiler, node, 0);
    const struct window window = node->shape->window;
    struct operand pulls = node->gradient;
    if (node->layer->bias) {
        struct channel_sums_op sums = {pulls, pulls, pulls, .pixels = image_pixels(window.out)};
        sums.out = add_scratch(compiler, 2 * window.out.channels);
        emit(compiler, (struct op){OP_CHANNEL_SUMS, window.out.channels, .channel_sums = sums});
        struct operand out = tensor_in(compiler, SPACE_GRADIENTS, node, "bias");
        emit(compiler, (struct op){OP_COLUMN_SUM, window.out.channels,
                                   .column_sum = {.in = sums.out, .out = out}});
    }
    struct operand by_kernel = tensor_in(compiler, SPACE_GRADIENTS, node, "kernel");
    emit(compiler, (struct op){OP_KERNEL_GRADIENT, window.out.channels,
                               .convolution = {input->value, by_kernel, pulls, .window = window}});
    if (span_width(input->learned) == 0)
        return;
    struct convolution_op backward = {
        .in = pulls,
        .kernel = tensor_in(compiler, SPACE_PARAMETERS, node, "kernel"),
        .window = window,
        .epilogue = into_gradient(compiler, input, (struct operand){0}),
    };
    emit(compiler, (struct op){OP_CONVOLVE_GRADIENT, window.in.channels, .convolution = backward});
}

const struct layer_rules conv_rules = {
    .arity = READS_ONE_LAYER,
    .keys = keys,
    .defaults = {.size = 3, .stride = 1, .padded = true, .bias = true},
    .adds_depth = true,
    .word = "conv",
    .check = conv_check,
    .shape = conv_shape,
    .initialize = conv_initialize,
    .forward = conv_forward,
    .backward = conv_backward,
};
