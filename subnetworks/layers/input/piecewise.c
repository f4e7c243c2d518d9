/* `units` values for each number: its row of "bias" [numbers, units], plus the sum over its bins of
 * the bin's row of "slopes" [bins, units] times the share of the bin that lies below x. */
#include <math.h>

#include "subnetworks/layers/fill.h"
#include "subnetworks/layers/input/features.h"
#include "subnetworks/layers/keys.h"

static const struct field keys[] = {
    {LAYER_KEYS(number_keys)},
    {LAYER_KEY(bins, INT), 1, 256},
    {LAYER_KEYS(units_key)},
    {LAYER_KEYS(training_keys)},
    {0},
};

/* With fewer, a number has one bin at most, and the layer would only scale it. */
enum { MIN_KNOTS = 3 };

_Static_assert(MAX_KNOTS <= MAX_BINS + 1, "the kernels must have room for every knot");

static int count_bins(const struct encoder *encoder, const struct layer *layer, int feature)
{
    return MIN(layer->bins, encoder->numbers[feature].knot_count - 1);
}

static adanet_status piecewise_shape(struct compiler *compiler, struct node *node,
                                     adanet_error *err)
{
    TRY(select_numbers(compiler, node, MIN_KNOTS, err));
    TRY(lay_out_runs(compiler, node, count_bins, err));
    TRY(set_units_per_feature(compiler, node, err));
    struct layer_shape *shape = node->shape;
    size_t count = (size_t)shape->feature_count;
    size_t padded = run_rows(node) + count + EDGE_PADDING;
    float *edges = ARENA_NEW(&compiler->plan->arena, float, padded);
    if (!edges)
        return fail_memory(err);
    for (size_t f = 0; f < count; f++) {
        const struct number_feature *number = &compiler->encoder->numbers[shape->features[f]];
        size_t bins = shape->starts[f + 1] - shape->starts[f];
        size_t gaps = (size_t)number->knot_count - 1;
        for (size_t e = 0; e <= bins; e++)
            edges[shape->starts[f] + f + e] = number->knots[(e * gaps + bins / 2) / bins];
    }
    shape->edges = edges;
    compiler->plan->predict_nanoseconds += 5.6 * (double)count;
    node->edges = add_constants(compiler, edges, padded);
    declare_tensor(compiler, node, "slopes", TENSOR_WEIGHTS, run_rows(node),
                   (size_t)node->layer->units);
    declare_tensor(compiler, node, "bias", TENSOR_TRAINED, count, (size_t)node->layer->units);
    return ADANET_OK;
}

/* Each unit starts as a normal multiple of the number's rank, which, spread evenly over
 * +-sqrt(3), has variance 1. One that must rise starts below 0, so that it too is centred. */
static void piecewise_initialize(const struct plan *plan, int layer, uint64_t key,
                                 float *parameters)
{
    const struct layer_shape *shape = &plan->shapes[layer];
    const struct tensor *bias = plan_tensor(plan, layer, "bias");
    const struct tensor *rises = plan_tensor(plan, layer, "slopes");
    float *slopes = parameters + rises->offset;
    fill_normal(bias, sqrt(3), key, parameters);
    for (size_t f = 0; f < bias->rows; f++) {
        float *start = parameters + bias->offset + f * bias->columns;
        for (size_t u = 0; rises->signs && rises->signs[shape->starts[f]] && u < bias->columns; u++)
            start[u] = -fabsf(start[u]);
        float bins = (float)(shape->starts[f + 1] - shape->starts[f]);
        for (size_t bin = shape->starts[f]; bin < shape->starts[f + 1]; bin++)
            for (size_t u = 0; u < bias->columns; u++)
                slopes[bin * bias->columns + u] = -2 * start[u] / bins;
    }
}

static void piecewise_prepare(struct compiler *compiler, struct node *node)
{
    struct plan_code *code = &compiler->plan->code;
    size_t units = (size_t)node->layer->units;
    node->saved = (struct op){
        OP_RUNNING_SUMS,
        node->layer->units,
        .piecewise.starts = node->starts,
        .piecewise.edges = node->edges,
        .piecewise.slopes = tensor_in(compiler, SPACE_PARAMETERS, node, "slopes"),
        .piecewise.bias = tensor_in(compiler, SPACE_PARAMETERS, node, "bias"),
        .piecewise.sums = {SPACE_PREPARED, .offset = code->prepared_size, .stride = units},
        .piecewise.feature_count = node->shape->feature_count,
    };
    code->prepared_size += run_rows(node) * units;
    emit(compiler, node->saved);
}

static void piecewise_forward(struct compiler *compiler, struct node *node)
{
    struct op *op = &node->saved;
    op->kind = OP_PIECEWISE;
    op->piecewise.x = pick_numbers(compiler, node, PICK_VALUE);
    op->piecewise.bins = add_scratch(compiler, node->shape->feature_count);
    op->piecewise.shares = add_scratch(compiler, node->shape->feature_count);
    op->piecewise.values = node->value;
    emit(compiler, *op);
}

static void piecewise_backward(struct compiler *compiler, struct node *node)
{
    struct op *op = &node->saved;
    op->kind = OP_PIECEWISE_GRADIENT;
    op->piecewise.slopes.space = SPACE_GRADIENTS;
    op->piecewise.bias.space = SPACE_GRADIENTS;
    op->piecewise.values = node->gradient;
    emit(compiler, *op);
}

const struct layer_rules piecewise_rules = {
    .arity = READS_NO_LAYER,
    .keys = keys,
    .defaults = {.units = 4, .bins = 32},
    .word = "bins",
    .shape = piecewise_shape,
    .initialize = piecewise_initialize,
    .prepare = piecewise_prepare,
    .forward = piecewise_forward,
    .backward = piecewise_backward,
};
