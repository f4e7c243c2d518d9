/* activation((x - mean) / sqrt(variance + 1e-5) * "gain" + "bias") for each channel of an image, or
 * each column of another layer. Training takes the batch's mean and variance, and keeps their
 * moving averages in "mean" and "variance" for prediction. */
#include "subnetworks/layers/hidden/elementwise.h"
#include "subnetworks/layers/keys.h"

#define STATISTICS_RATE 0.1f

static const struct field keys[] = {{LAYER_KEYS(activation_key)}, {LAYER_KEYS(training_keys)}, {0}};

static int channels_of(const struct node *node)
{
    return node->shape->image.channels ? node->shape->image.channels : node->shape->width;
}

static adanet_status norm_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    TRY(same_image(compiler, node, err));
    size_t channels = (size_t)channels_of(node);
    declare_tensor(compiler, node, "gain", TENSOR_TRAINED | TENSOR_L1, 1, channels);
    declare_tensor(compiler, node, "bias", TENSOR_TRAINED, 1, channels);
    declare_tensor(compiler, node, "mean", 0, 1, channels);
    declare_tensor(compiler, node, "variance", 0, 1, channels);
    return ADANET_OK;
}

static void norm_initialize(const struct plan *plan, int layer, uint64_t key, float *parameters)
{
    gain_initialize(plan, layer, key, parameters);
    const struct tensor *variance = plan_tensor(plan, layer, "variance");
    for (size_t i = 0; i < variance->columns; i++)
        parameters[variance->offset + i] = 1;
}

static struct operand sum_batch(struct compiler *compiler, const struct node *node,
                                struct operand pulls, struct operand center)
{
    int channels = channels_of(node);
    struct channel_sums_op sums = {input_of(compiler, node, 0)->value, pulls, center,
                                   add_scratch(compiler, 2 * channels),
                                   node->shape->width / channels};
    struct operand totals = add_scratch(compiler, 2 * channels);
    emit(compiler, (struct op){OP_CHANNEL_SUMS, channels, .channel_sums = sums});
    emit(compiler,
         (struct op){OP_COLUMN_SUM, 2 * channels, .column_sum = {.in = sums.out, .out = totals}});
    return totals;
}

static void emit_scaling(struct compiler *compiler, const struct node *node,
                         struct batch_norm_op norm, struct operand pulls, struct epilogue epilogue)
{
    struct rescale_op rescale = {input_of(compiler, node, 0)->value, pulls, norm.terms, norm.pixels,
                                 epilogue};
    emit(compiler, (struct op){OP_BATCH_NORM, channels_of(node), .batch_norm = norm});
    if (epilogue.out.space)
        emit(compiler, (struct op){OP_RESCALE, channels_of(node), .rescale = rescale});
}

static void norm_forward(struct compiler *compiler, struct node *node)
{
    int channels = channels_of(node);
    struct batch_norm_op *norm = &node->saved.batch_norm;
    *norm = (struct batch_norm_op){
        .gain = tensor_in(compiler, SPACE_PARAMETERS, node, "gain"),
        .bias = tensor_in(compiler, SPACE_PARAMETERS, node, "bias"),
        .mean = tensor_in(compiler, SPACE_PARAMETERS, node, "mean"),
        .variance = tensor_in(compiler, SPACE_PARAMETERS, node, "variance"),
        .terms = add_scratch(compiler, 3 * channels),
        .pixels = node->shape->width / channels,
    };
    if (compiler->training) {
        norm->mode = NORM_BATCH;
        /* Sums around one of the values lose no digits, however large the mean. */
        norm->center = input_of(compiler, node, 0)->value;
        norm->sums = sum_batch(compiler, node, (struct operand){0}, norm->center);
        norm->mean = add_scratch(compiler, channels);
        norm->variance = add_scratch(compiler, channels);
        /* They lie with the gradients, so that replicas add theirs up. */
        for (int i = 0; i < 2; i++) {
            size_t *size = &compiler->plan->code.gradient_size;
            norm->results[i] = (struct operand){SPACE_GRADIENTS, .offset = *size};
            *size += (size_t)channels;
        }
    }
    emit_scaling(compiler, node, *norm, (struct operand){0}, activate(compiler, node));
}

static void norm_backward(struct compiler *compiler, struct node *node)
{
    struct node *input = input_of(compiler, node, 0);
    struct batch_norm_op norm = node->saved.batch_norm;
    norm.mode = NORM_GRADIENT;
    norm.center = (struct operand){0};
    norm.sums = sum_batch(compiler, node, node->gradient, norm.mean);
    norm.results[0] = tensor_in(compiler, SPACE_GRADIENTS, node, "gain");
    norm.results[1] = tensor_in(compiler, SPACE_GRADIENTS, node, "bias");

    int learned = span_width(input->learned);
    bool is_partial = learned > 0 && learned < node->shape->width;
    struct epilogue epilogue = {0};
    if (is_partial)
        epilogue.out = add_scratch(compiler, node->shape->width);
    else if (learned > 0)
        epilogue = into_gradient(compiler, input, (struct operand){0});
    emit_scaling(compiler, node, norm, node->gradient, epilogue);
    if (is_partial)
        pass_gradient(compiler, input, epilogue.out);
}

static void norm_update(struct compiler *compiler, struct node *node)
{
    static const char *const roles[] = {"mean", "variance"};
    for (int i = 0; i < 2; i++) {
        struct average_op average = {node->saved.batch_norm.results[i],
                                     tensor_in(compiler, SPACE_PARAMETERS, node, roles[i]),
                                     (size_t)channels_of(node), STATISTICS_RATE};
        emit(compiler, (struct op){OP_AVERAGE, 1, .average = average});
    }
}

const struct layer_rules batch_norm_rules = {
    .arity = READS_ONE_LAYER,
    .keys = keys,
    .word = "norm",
    .shape = norm_shape,
    .initialize = norm_initialize,
    .forward = norm_forward,
    .backward = norm_backward,
    .update = norm_update,
};
