/* The layers that read other layers. */
#include <math.h>

#include "subnetworks/plan/compiler.h"

static struct column_span span_join(struct column_span a, struct column_span b)
{
    if (span_width(a) == 0 || span_width(b) == 0)
        return span_width(a) == 0 ? b : a;
    return (struct column_span){MIN(a.first, b.first), MAX(a.end, b.end)};
}

/* The layer's activation and dropout, into its value. */
static struct finish activate(struct compiler *compiler, struct node *node)
{
    const struct layer *layer = node->layer;
    struct finish finish = {.out = node->value, .layer = node->index};
    if (layer->kind != LAYER_DROPOUT)
        finish.activation = layer->activation;
    if (layer->kind != LAYER_ACTIVATION && compiler->training)
        finish.dropout = (float)layer->dropout;
    if (compiler->training && !finish_is_linear(&finish) && span_width(node->learned) > 0)
        finish.slope = node->slope = add_scratch(compiler, node->shape->width);
    return finish;
}

/* ---- Dense ---- */

static adanet_status dense_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    struct plan *plan = compiler->plan;
    const struct node *input = input_of(compiler, node, 0);
    size_t inputs = (size_t)input->shape->width;
    size_t units = (size_t)(node->layer->units ? node->layer->units : plan->objective->logit_count);
    TRY(set_width(node, units, err));
    declare_tensor(compiler, node, "kernel", inputs, units);
    declare_tensor(compiler, node, "bias", 1, units);
    plan->predict_flops += 2 * (double)(inputs * units);
    plan->train_flops += 2 * (double)((2 * inputs + (size_t)span_width(input->learned)) * units);
    return ADANET_OK;
}

static void dense_initialize(const struct plan *plan, int layer, uint64_t key, float *parameters)
{
    const struct tensor *kernel = plan_tensor(plan, layer, "kernel");
    enum initializer initializer = plan->spec->layers[layer].initializer;
    size_t fan = kernel->rows + (initializer == INITIALIZER_GLOROT ? kernel->columns : 0);
    if (initializer != INITIALIZER_ZEROS && fan > 0)
        fill_uniform(kernel, sqrt(6 / (double)fan), key, parameters);
}

static void emit_product(struct compiler *compiler, enum product_form form, struct operand a,
                         int a_columns, struct operand b, int columns, struct finish finish)
{
    emit(compiler, (struct op){OP_PRODUCT, columns, .product = {a, b, form, a_columns, finish}});
}

static void dense_forward(struct compiler *compiler, struct node *node)
{
    const struct node *input = input_of(compiler, node, 0);
    struct finish finish = activate(compiler, node);
    finish.bias = tensor_in(compiler, SPACE_PARAMETERS, node, "bias");
    emit_product(compiler, PRODUCT_AB, input->value, input->shape->width,
                 tensor_in(compiler, SPACE_PARAMETERS, node, "kernel"), node->shape->width, finish);
}

static void dense_backward(struct compiler *compiler, struct node *node)
{
    struct node *input = input_of(compiler, node, 0);
    int inputs = input->shape->width;
    int units = node->shape->width;
    emit_column_sum(compiler, node, (struct operand){0}, "bias");

    struct finish by_kernel = {.out = tensor_in(compiler, SPACE_GRADIENTS, node, "kernel")};
    if (units == 1) /* one column lies as one row does, and a row fills whole vectors */
        emit_product(compiler, PRODUCT_ATB, node->gradient, 1, input->value, inputs, by_kernel);
    else
        emit_product(compiler, PRODUCT_ATB, input->value, inputs, node->gradient, units, by_kernel);

    if (span_width(input->learned) == 0)
        return;
    struct operand kernel = tensor_in(compiler, SPACE_PARAMETERS, node, "kernel");
    kernel.offset += (size_t)input->learned.first * kernel.stride;
    emit_product(compiler, PRODUCT_ABT, node->gradient, units, kernel, span_width(input->learned),
                 into_gradient(compiler, input, (struct operand){0}));
}

const struct layer_rules dense_rules = {
    .shape = dense_shape,
    .initialize = dense_initialize,
    .forward = dense_forward,
    .backward = dense_backward,
};

/* ---- Activation and dropout ---- */

static adanet_status same_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    const struct node *input = input_of(compiler, node, 0);
    node->learned = input->learned;
    return set_width(node, (size_t)input->shape->width, err);
}

static void elementwise_forward(struct compiler *compiler, struct node *node)
{
    emit_map(compiler, node->shape->width, input_of(compiler, node, 0)->value,
             activate(compiler, node));
}

static void pass_to_inputs(struct compiler *compiler, struct node *node)
{
    for (int i = 0; i < node->layer->input_count; i++)
        pass_gradient(compiler, input_of(compiler, node, i), node->gradient);
}

const struct layer_rules elementwise_rules = {
    .shape = same_shape,
    .forward = elementwise_forward,
    .backward = pass_to_inputs,
};

/* ---- Gain ---- */

static struct operand gain_of(const struct compiler *compiler, const struct node *node)
{
    return repeated_row(tensor_in(compiler, SPACE_PARAMETERS, node, "gain"));
}

static adanet_status gain_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    TRY(same_shape(compiler, node, err));
    declare_tensor(compiler, node, "gain", 1, (size_t)node->shape->width);
    return ADANET_OK;
}

static void gain_initialize(const struct plan *plan, int layer, uint64_t key, float *parameters)
{
    (void)key;
    const struct tensor *gain = plan_tensor(plan, layer, "gain");
    for (size_t i = 0; i < gain->columns; i++)
        parameters[gain->offset + i] = 1;
}

static void gain_forward(struct compiler *compiler, struct node *node)
{
    emit_map(compiler, node->shape->width, input_of(compiler, node, 0)->value,
             (struct finish){.out = node->value, .factor = gain_of(compiler, node)});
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
    .shape = gain_shape,
    .initialize = gain_initialize,
    .forward = gain_forward,
    .backward = gain_backward,
};

/* ---- Layer norm ---- */

static adanet_status norm_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    TRY(gain_shape(compiler, node, err));
    declare_tensor(compiler, node, "bias", 1, (size_t)node->shape->width);
    return ADANET_OK;
}

static void norm_forward(struct compiler *compiler, struct node *node)
{
    int width = node->shape->width;
    struct normalize_op *normalize = &node->recalled.normalize;
    node->recalled = (struct op){.kind = OP_NORMALIZE, .columns = width};
    normalize->values = input_of(compiler, node, 0)->value;
    normalize->normalized = add_scratch(compiler, width);
    normalize->scale = add_scratch(compiler, 1);
    emit(compiler, node->recalled);
    emit_map(compiler, width, normalize->normalized,
             (struct finish){.out = node->value,
                             .factor = gain_of(compiler, node),
                             .bias = tensor_in(compiler, SPACE_PARAMETERS, node, "bias")});
}

static void norm_backward(struct compiler *compiler, struct node *node)
{
    struct node *input = input_of(compiler, node, 0);
    struct op *op = &node->recalled;
    emit_column_sum(compiler, node, op->normalize.normalized, "gain");
    emit_column_sum(compiler, node, (struct operand){0}, "bias");
    if (span_width(input->learned) == 0)
        return;
    op->kind = OP_NORMALIZE_GRADIENT;
    op->normalize.values = add_scratch(compiler, op->columns);
    emit_map(compiler, op->columns, node->gradient,
             (struct finish){.out = op->normalize.values, .factor = gain_of(compiler, node)});
    emit(compiler, *op);
    pass_gradient(compiler, input, op->normalize.values);
}

const struct layer_rules norm_rules = {
    .shape = norm_shape,
    .initialize = gain_initialize,
    .forward = norm_forward,
    .backward = norm_backward,
};

/* ---- Add ---- */

static adanet_status add_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    const struct node *first = input_of(compiler, node, 0);
    for (int i = 0; i < node->layer->input_count; i++) {
        const struct node *input = input_of(compiler, node, i);
        if (input->shape->width != first->shape->width)
            return fail(err, ADANET_ERR_USAGE,
                        "cannot add '%s', of width %d, to '%s', of width %d; make them equal, or "
                        "use concat",
                        input->layer->name, input->shape->width, first->layer->name,
                        first->shape->width);
        node->learned = span_join(node->learned, input->learned);
    }
    return set_width(node, (size_t)first->shape->width, err);
}

static void add_forward(struct compiler *compiler, struct node *node)
{
    for (int i = 0; i < node->layer->input_count; i++)
        emit_map(compiler, node->shape->width, input_of(compiler, node, i)->value,
                 (struct finish){.out = node->value, .accumulate = i > 0});
}

const struct layer_rules add_rules = {
    .shape = add_shape,
    .forward = add_forward,
    .backward = pass_to_inputs,
};

/* ---- Concat ---- */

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

/* Most inputs were placed here to begin with. */
static void concat_forward(struct compiler *compiler, struct node *node)
{
    struct operand slot = node->value;
    for (int i = 0; i < node->layer->input_count; i++) {
        const struct node *input = input_of(compiler, node, i);
        if (input->value.block != slot.block || input->value.offset != slot.offset)
            emit_map(compiler, input->shape->width, input->value, (struct finish){.out = slot});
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
    .shape = concat_shape,
    .forward = concat_forward,
    .backward = concat_backward,
};
