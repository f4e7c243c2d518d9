/* dropout(activation(input "kernel" + "bias")), with a kernel of [inputs, units]. */
#include <math.h>

#include "subnetworks/layers/fill.h"
#include "subnetworks/layers/hidden/elementwise.h"
#include "subnetworks/layers/keys.h"

static const struct field keys[] = {
    {LAYER_KEYS(units_key)},
    {LAYER_KEYS(activation_key)},
    {LAYER_KEYS(dropout_key)},
    {LAYER_KEYS(logits_keys)},
    {0},
};

static adanet_status dense_check(const struct layer *layer, const char *where, adanet_error *err)
{
    if (layer->units == 0)
        return fail(err, ADANET_ERR_USAGE, "%s is a dense layer, so it needs 'units'", where);
    return ADANET_OK;
}

static adanet_status dense_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    struct plan *plan = compiler->plan;
    const struct node *input = input_of(compiler, node, 0);
    size_t inputs = (size_t)input->shape->width;
    size_t units = (size_t)(node->layer->units ? node->layer->units : plan->objective->logit_count);
    TRY(set_width(node, units, err));
    declare_tensor(compiler, node, "kernel", TENSOR_WEIGHTS, inputs, units);
    declare_tensor(compiler, node, "bias", TENSOR_TRAINED, 1, units);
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
                         int a_columns, struct operand b, int columns, struct epilogue epilogue)
{
    emit(compiler, (struct op){OP_PRODUCT, columns, .product = {a, b, form, a_columns, epilogue}});
}

static void dense_forward(struct compiler *compiler, struct node *node)
{
    const struct node *input = input_of(compiler, node, 0);
    struct epilogue epilogue = activate(compiler, node);
    epilogue.bias = tensor_in(compiler, SPACE_PARAMETERS, node, "bias");
    emit_product(compiler, PRODUCT_AB, input->value, input->shape->width,
                 tensor_in(compiler, SPACE_PARAMETERS, node, "kernel"), node->shape->width,
                 epilogue);
}

static void dense_backward(struct compiler *compiler, struct node *node)
{
    struct node *input = input_of(compiler, node, 0);
    int inputs = input->shape->width;
    int units = node->shape->width;
    emit_column_sum(compiler, node, (struct operand){0}, "bias");

    struct epilogue by_kernel = {.out = tensor_in(compiler, SPACE_GRADIENTS, node, "kernel")};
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
    .arity = READS_ONE_LAYER,
    .keys = keys,
    .adds_depth = true,
    .check = dense_check,
    .shape = dense_shape,
    .initialize = dense_initialize,
    .forward = dense_forward,
    .backward = dense_backward,
};
