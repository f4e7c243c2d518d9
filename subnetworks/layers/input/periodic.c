/* `units` values for each number: cos(2 pi "frequency" squash(x) + "phase") for each of its
 * `frequencies`, times its own rows of "kernel" [numbers * frequencies, units], plus its row of
 * "bias" [numbers, units]. */
#include <math.h>

#include "subnetworks/layers/fill.h"
#include "subnetworks/layers/input/features.h"
#include "subnetworks/layers/keys.h"

static const struct field keys[] = {
    {LAYER_KEYS(number_keys)},   {LAYER_KEY(frequencies, INT), 1, 1024},
    {LAYER_KEYS(units_key)},     {LAYER_KEYS(spread_key)},
    {LAYER_KEYS(training_keys)}, {0},
};

static adanet_status periodic_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    TRY(select_numbers(compiler, node, 0, err));
    TRY(set_units_per_feature(compiler, node, err));
    size_t count = (size_t)node->shape->feature_count;
    size_t frequencies = (size_t)node->layer->frequencies;
    compiler->plan->predict_nanoseconds += 0.55 * (double)(count * frequencies);
    declare_tensor(compiler, node, "frequency", TENSOR_WEIGHTS, count, frequencies);
    declare_tensor(compiler, node, "phase", TENSOR_TRAINED, count, frequencies);
    declare_tensor(compiler, node, "kernel", TENSOR_WEIGHTS, count * frequencies,
                   (size_t)node->layer->units);
    declare_tensor(compiler, node, "bias", TENSOR_TRAINED, count, (size_t)node->layer->units);
    return ADANET_OK;
}

static void periodic_initialize(const struct plan *plan, int layer, uint64_t key, float *parameters)
{
    const struct layer *settings = &plan->spec->layers[layer];
    double bound = 1 / sqrt(settings->frequencies);
    fill_normal(plan_tensor(plan, layer, "frequency"), settings->spread, key, parameters);
    fill_uniform(plan_tensor(plan, layer, "phase"), M_PI, key, parameters);
    fill_uniform(plan_tensor(plan, layer, "kernel"), bound, key, parameters);
    fill_uniform(plan_tensor(plan, layer, "bias"), bound, key, parameters);
}

static struct wave_weights waves_in(const struct compiler *compiler, enum space space,
                                    const struct node *node)
{
    return (struct wave_weights){tensor_in(compiler, space, node, "frequency"),
                                 tensor_in(compiler, space, node, "phase"),
                                 tensor_in(compiler, space, node, "kernel")};
}

static void periodic_forward(struct compiler *compiler, struct node *node)
{
    node->saved = (struct op){
        OP_PERIODIC,
        node->layer->units,
        .periodic.x = pick_numbers(compiler, node, PICK_SQUASHED),
        .periodic.bias = tensor_in(compiler, SPACE_PARAMETERS, node, "bias"),
        .periodic.values = node->value,
        .periodic.weights = waves_in(compiler, SPACE_PARAMETERS, node),
        .periodic.feature_count = node->shape->feature_count,
        .periodic.frequencies = node->layer->frequencies,
    };
    emit(compiler, node->saved);
}

static void periodic_backward(struct compiler *compiler, struct node *node)
{
    struct op *op = &node->saved;
    op->kind = OP_PERIODIC_GRADIENT;
    op->periodic.values = node->gradient;
    op->periodic.gradients = waves_in(compiler, SPACE_GRADIENTS, node);
    emit(compiler, *op);
    emit_column_sum(compiler, node, (struct operand){0}, "bias");
}

const struct layer_rules periodic_rules = {
    .arity = READS_NO_LAYER,
    .keys = keys,
    .defaults = {.units = 4, .frequencies = 8, .spread = 0.3},
    .word = "periodic",
    .shape = periodic_shape,
    .initialize = periodic_initialize,
    .forward = periodic_forward,
    .backward = periodic_backward,
};
