#include "subnetworks/plan/monotone.h"

#include <math.h>

/* One layer's part in the pass. A value's direction is 1 if the logits must rise with it, -1 if
 * they must fall, and 0 if it depends on no number that has a direction. */
struct pass {
    struct compiler *compiler;
    int8_t **directions; /* of each layer's values */
    struct node *node;
    int8_t *own;
};

static bool has_any(const int8_t *directions, int width)
{
    for (int i = 0; i < width; i++)
        if (directions[i] != 0)
            return true;
    return false;
}

/* Gives room for a sign for each `span` words. */
static int8_t *sign_tensor(const struct pass *pass, const char *role, size_t span)
{
    struct plan *plan = pass->compiler->plan;
    struct tensor *tensor =
        &plan->tensors[plan_tensor(plan, pass->node->index, role) - plan->tensors];
    int8_t *signs = ARENA_NEW(&plan->arena, int8_t, tensor->rows * tensor->columns / span);
    tensor->signs = signs;
    tensor->sign_span = span;
    return signs;
}

/* Other layers that read the table leave these numbers out: see select_numbers(). */
static adanet_status read_table(const struct pass *pass, adanet_error *err)
{
    const struct layer *layer = pass->node->layer;
    const struct layer_shape *shape = pass->node->shape;
    if (layer->kind == LAYER_LINK)
        return fail(err, ADANET_ERR_USAGE, "a link to a member; use fit 'residual' instead");
    bool has_curves = layer->kind == LAYER_PIECEWISE;
    if (!has_curves && layer->kind != LAYER_NUMERIC)
        return ADANET_OK;
    size_t units = has_curves ? (size_t)layer->units : 1;
    for (size_t f = 0; f < (size_t)shape->feature_count; f++)
        memset(pass->own + f * units,
               pass->compiler->encoder->numbers[shape->features[f]].direction, units);
    int8_t *signs =
        has_curves && has_any(pass->own, shape->width) ? sign_tensor(pass, "slopes", units) : NULL;
    for (size_t f = 0; signs && f < (size_t)shape->feature_count; f++)
        memset(signs + shape->starts[f], pass->own[f * units] != 0,
               shape->starts[f + 1] - shape->starts[f]);
    return ADANET_OK;
}

static adanet_status add_inputs(const struct pass *pass, adanet_error *err)
{
    const struct layer *layer = pass->node->layer;
    for (int k = 0; k < layer->input_count; k++) {
        const int8_t *input = pass->directions[layer->inputs[k]];
        for (int i = 0; i < pass->node->shape->width; i++) {
            if (pass->own[i] * input[i] < 0)
                return fail(err, ADANET_ERR_USAGE,
                            "a sum of values that rise and values that fall");
            pass->own[i] = (int8_t)(input[i] ? input[i] : pass->own[i]);
        }
    }
    return ADANET_OK;
}

static void join_inputs(const struct pass *pass)
{
    int8_t *next = pass->own;
    for (int k = 0; k < pass->node->layer->input_count; k++) {
        const struct node *input = input_of(pass->compiler, pass->node, k);
        memcpy(next, pass->directions[input->index], (size_t)input->shape->width);
        next += input->shape->width;
    }
}

/* Any kind that is not named here is refused, so a new one is safe. */
static adanet_status read_layers(const struct pass *pass, adanet_error *err)
{
    const struct layer *layer = pass->node->layer;
    const struct node *first = input_of(pass->compiler, pass->node, 0);
    size_t width = (size_t)pass->node->shape->width;
    int8_t *signs;
    if (layer->activation == ACTIVATION_SILU)
        return fail(err, ADANET_ERR_USAGE, "silu, which dips; use relu, selu or tanh");
    switch (layer->kind) {
    case LAYER_DENSE:
        if ((signs = sign_tensor(pass, "kernel", width)))
            memcpy(signs, pass->directions[first->index], (size_t)first->shape->width);
        memset(pass->own, 1, width);
        return ADANET_OK;
    case LAYER_GAIN:
        join_inputs(pass);
        signs = sign_tensor(pass, "gain", 1);
        for (size_t i = 0; signs && i < width; i++)
            signs[i] = (int8_t)(pass->own[i] != 0);
        return ADANET_OK;
    case LAYER_ACTIVATION:
    case LAYER_DROPOUT:
    case LAYER_CONCAT:
        join_inputs(pass);
        return ADANET_OK;
    case LAYER_ADD:
        return add_inputs(pass, err);
    default:
        return fail(err, ADANET_ERR_USAGE, "%s; let those columns pass it by",
                    layer_kind_names[layer->kind]);
    }
}

static adanet_status pass_layer(const struct pass *pass, adanet_error *err)
{
    const struct layer *layer = pass->node->layer;
    if (layer->input_count == 0)
        return read_table(pass, err);
    for (int k = 0; k < layer->input_count; k++)
        if (has_any(pass->directions[layer->inputs[k]],
                    input_of(pass->compiler, pass->node, k)->shape->width))
            return read_layers(pass, err);
    return ADANET_OK;
}

adanet_status monotone_sign_tensors(struct compiler *compiler, adanet_error *err)
{
    const struct spec *spec = compiler->plan->spec;
    if (compiler->plan->forest || !encoder_has_directions(compiler->encoder))
        return ADANET_OK;
    SCOPED(arena_free) struct arena arena = {0};
    int8_t **directions = ARENA_NEW(&arena, int8_t *, spec->layer_count);
    for (int i = 0; directions && i < spec->layer_count; i++)
        directions[i] = ARENA_NEW(&arena, int8_t, compiler->nodes[i].shape->width);
    if (!directions || arena.failed)
        return fail_memory(err);
    for (int i = 0; i < spec->layer_count; i++) {
        struct pass pass = {compiler, directions, &compiler->nodes[i], directions[i]};
        if (pass_layer(&pass, err) != ADANET_OK) {
            error_prefix(err, "layer '%s' cannot keep the increasing and decreasing columns so",
                         spec->layers[i].name);
            return ADANET_ERR_USAGE;
        }
    }
    return compiler->plan->arena.failed ? fail_memory(err) : ADANET_OK;
}

/* ---- Training ---- */

/* Weights of one sign do not cancel, so they start smaller than random ones. Otherwise each layer
 * multiplies the mean, and the steps that mend it leave every ReLU dead. */
static float first_scale(const struct plan *plan, const struct tensor *tensor)
{
    double count = 0;
    for (size_t row = 0;
         plan->spec->layers[tensor->layer].kind == LAYER_DENSE && row < tensor->rows; row++)
        count += tensor->signs[row] != 0;
    return (float)(1 / sqrt(fmax(count, 1)));
}

void monotone_initialize(const struct plan *plan, float *parameters)
{
    for (const struct tensor *tensor = plan->tensors; tensor < plan->tensors + plan->tensor_count;
         tensor++) {
        float scale = tensor->signs ? first_scale(plan, tensor) : 1;
        for (size_t i = 0; tensor->signs && i < tensor->rows * tensor->columns; i++) {
            float *weight = &parameters[tensor->offset + i];
            size_t span = i / tensor->sign_span;
            float sign = tensor->signs[span];
            *weight = sign != 0 ? sign * scale * fabsf(*weight) : *weight;
        }
    }
}

void emit_signed_update(struct compiler *compiler, const struct tensor *tensor, struct op op)
{
    if (!tensor->signs) {
        emit(compiler, op);
        return;
    }
    size_t count = op.update.count / tensor->sign_span;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && tensor->signs[end] == tensor->signs[first])
            end++;
        op.update.sign = tensor->signs[first];
        op.update.count = (end - first) * tensor->sign_span;
        emit(compiler, op);
        op.update.weights.offset += op.update.count;
        op.update.gradients.offset += op.update.count;
        op.update.momenta.offset += op.update.count;
        op.update.squares.offset += op.update.count;
    }
}
