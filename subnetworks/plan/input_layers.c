/* The layers that read the table or a link. */
#include <math.h>

#include "adanet/base/random.h"
#include "subnetworks/plan/compiler.h"

static void emit_pick(struct compiler *compiler, int count, struct operand features,
                      enum pick_mode mode, struct operand out)
{
    struct operand numbers = {SPACE_NUMBERS, .stride = (size_t)compiler->encoder->number_count};
    emit(compiler, (struct op){OP_PICK, count, .pick = {numbers, features, out, mode}});
}

/* The layer's numbers, side by side in scratch. */
static struct operand pick_numbers(struct compiler *compiler, const struct node *node,
                                   enum pick_mode mode)
{
    struct operand x = add_scratch(compiler, node->shape->feature_count);
    emit_pick(compiler, node->shape->feature_count, node->features, mode, x);
    return x;
}

static adanet_status set_units_per_feature(struct node *node, adanet_error *err)
{
    return set_width(node, (size_t)node->shape->feature_count * (size_t)node->layer->units, err);
}

/* Selects the features, and gives each a run of `length(feature)` rows. */
static adanet_status lay_out_runs(struct compiler *compiler, struct node *node,
                                  int (*length)(const struct encoder *, const struct layer *, int),
                                  size_t *total, adanet_error *err)
{
    TRY(select_features(compiler, node, err));
    struct layer_shape *shape = node->shape;
    size_t count = (size_t)shape->feature_count;
    size_t *starts = ARENA_NEW(&compiler->plan->arena, size_t, count + 1);
    if (!starts)
        return fail_memory(err);
    node->starts = add_constants(compiler, &(uint32_t){0}, 1);
    for (size_t f = 0; f < count; f++) {
        starts[f + 1] =
            starts[f] + (size_t)length(compiler->encoder, node->layer, shape->features[f]);
        if (starts[f + 1] > INT32_MAX)
            return fail(err, ADANET_ERR_USAGE, "its columns have too many levels; read fewer");
        add_constants(compiler, &(uint32_t){(uint32_t)starts[f + 1]}, 1);
    }
    shape->starts = starts;
    *total = starts[count];
    return ADANET_OK;
}

/* ---- Numeric ---- */

static adanet_status numeric_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    TRY(select_features(compiler, node, err));
    size_t width = (size_t)node->shape->feature_count;
    struct operand flagged = add_constants(compiler, NULL, 0);
    for (int f = 0; f < node->shape->feature_count; f++) {
        const int *feature = &node->shape->features[f];
        if (compiler->encoder->numbers[*feature].has_missing) {
            add_constants(compiler, feature, 1);
            width++;
        }
    }
    node->recalled.pick.features = flagged;
    return set_width(node, width, err);
}

static void numeric_forward(struct compiler *compiler, struct node *node)
{
    int count = node->shape->feature_count;
    emit_pick(compiler, count, node->features, node->layer->squash ? PICK_SQUASHED : PICK_VALUE,
              node->value);
    emit_pick(compiler, node->shape->width - count, node->recalled.pick.features, PICK_MISSING,
              from_column(node->value, count));
}

const struct layer_rules numeric_rules = {.shape = numeric_shape, .forward = numeric_forward};

/* ---- Indicator ---- */

static int count_levels(const struct encoder *encoder, const struct layer *layer, int feature)
{
    (void)layer;
    return encoder->categories[feature].level_count;
}

static struct levels levels_of(const struct compiler *compiler, const struct node *node)
{
    struct operand codes = {SPACE_CODES, .stride = (size_t)compiler->encoder->category_count};
    return (struct levels){codes, node->features, node->starts, node->shape->feature_count};
}

static adanet_status indicator_shape(struct compiler *compiler, struct node *node,
                                     adanet_error *err)
{
    size_t levels = 0;
    TRY(lay_out_runs(compiler, node, count_levels, &levels, err));
    return set_width(node, levels, err);
}

static void indicator_forward(struct compiler *compiler, struct node *node)
{
    emit(compiler, (struct op){OP_INDICATE, node->shape->width,
                               .indicate = {levels_of(compiler, node), node->value}});
}

const struct layer_rules indicator_rules = {.shape = indicator_shape, .forward = indicator_forward};

/* ---- Embedding ---- */

static adanet_status embedding_shape(struct compiler *compiler, struct node *node,
                                     adanet_error *err)
{
    size_t levels = 0;
    TRY(lay_out_runs(compiler, node, count_levels, &levels, err));
    TRY(set_units_per_feature(node, err));
    declare_tensor(compiler, node, "table", levels, (size_t)node->layer->units);
    return ADANET_OK;
}

static void embedding_initialize(const struct plan *plan, int layer, uint64_t key,
                                 float *parameters)
{
    fill_normal(plan_tensor(plan, layer, "table"), plan->spec->layers[layer].spread, key,
                parameters);
}

static void embedding_forward(struct compiler *compiler, struct node *node)
{
    node->recalled = (struct op){
        OP_EMBED,
        node->layer->units,
        .embed.levels = levels_of(compiler, node),
        .embed.table = tensor_in(compiler, SPACE_PARAMETERS, node, "table"),
        .embed.values = node->value,
    };
    emit(compiler, node->recalled);
}

static void embedding_backward(struct compiler *compiler, struct node *node)
{
    struct plan_code *code = &compiler->plan->code;
    struct op *op = &node->recalled;
    op->kind = OP_EMBED_GRADIENT;
    op->embed.table.space = SPACE_GRADIENTS;
    op->embed.values = node->gradient;
    /* Among the gradients, so that one sum over replicas merges the marks too. */
    op->embed.used = (struct operand){SPACE_GRADIENTS, .offset = code->gradient_size};
    code->gradient_size += node->shape->starts[node->shape->feature_count];
    emit(compiler, *op);
}

const struct layer_rules embedding_rules = {
    .shape = embedding_shape,
    .initialize = embedding_initialize,
    .forward = embedding_forward,
    .backward = embedding_backward,
};

/* ---- Piecewise ---- */

_Static_assert(MAX_KNOTS <= MAX_BINS + 1, "the kernels must have room for every knot");

static int count_bins(const struct encoder *encoder, const struct layer *layer, int feature)
{
    return MIN(layer->bins, encoder->numbers[feature].knot_count - 1);
}

static adanet_status piecewise_shape(struct compiler *compiler, struct node *node,
                                     adanet_error *err)
{
    size_t all_bins = 0;
    TRY(lay_out_runs(compiler, node, count_bins, &all_bins, err));
    TRY(set_units_per_feature(node, err));
    struct layer_shape *shape = node->shape;
    size_t count = (size_t)shape->feature_count;
    size_t padded = all_bins + count + EDGE_PADDING;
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
    node->edges = add_constants(compiler, edges, padded);
    declare_tensor(compiler, node, "slopes", all_bins, (size_t)node->layer->units);
    declare_tensor(compiler, node, "bias", count, (size_t)node->layer->units);
    return ADANET_OK;
}

/* Each unit starts as a normal multiple of the number's rank, which, spread evenly over
 * +-sqrt(3), has variance 1. */
static void piecewise_initialize(const struct plan *plan, int layer, uint64_t key,
                                 float *parameters)
{
    const struct layer_shape *shape = &plan->shapes[layer];
    const struct tensor *bias = plan_tensor(plan, layer, "bias");
    float *slopes = parameters + plan_tensor(plan, layer, "slopes")->offset;
    fill_normal(bias, sqrt(3), key, parameters);
    for (size_t f = 0; f < bias->rows; f++) {
        const float *start = parameters + bias->offset + f * bias->columns;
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
    node->recalled = (struct op){
        OP_RUNNING_SUMS,
        node->layer->units,
        .piecewise.starts = node->starts,
        .piecewise.edges = node->edges,
        .piecewise.slopes = tensor_in(compiler, SPACE_PARAMETERS, node, "slopes"),
        .piecewise.bias = tensor_in(compiler, SPACE_PARAMETERS, node, "bias"),
        .piecewise.sums = {SPACE_DERIVED, .offset = code->derived_size, .stride = units},
        .piecewise.feature_count = node->shape->feature_count,
    };
    code->derived_size += node->shape->starts[node->shape->feature_count] * units;
    emit(compiler, node->recalled);
}

static void piecewise_forward(struct compiler *compiler, struct node *node)
{
    struct op *op = &node->recalled;
    op->kind = OP_PIECEWISE;
    op->piecewise.x = pick_numbers(compiler, node, PICK_VALUE);
    op->piecewise.bins = add_scratch(compiler, node->shape->feature_count);
    op->piecewise.shares = add_scratch(compiler, node->shape->feature_count);
    op->piecewise.values = node->value;
    emit(compiler, *op);
}

static void piecewise_backward(struct compiler *compiler, struct node *node)
{
    struct op *op = &node->recalled;
    op->kind = OP_PIECEWISE_GRADIENT;
    op->piecewise.slopes.space = SPACE_GRADIENTS;
    op->piecewise.bias.space = SPACE_GRADIENTS;
    op->piecewise.values = node->gradient;
    emit(compiler, *op);
}

const struct layer_rules piecewise_rules = {
    .shape = piecewise_shape,
    .initialize = piecewise_initialize,
    .prepare = piecewise_prepare,
    .forward = piecewise_forward,
    .backward = piecewise_backward,
};

/* ---- Periodic ---- */

static adanet_status periodic_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    TRY(select_features(compiler, node, err));
    TRY(set_units_per_feature(node, err));
    size_t count = (size_t)node->shape->feature_count;
    size_t frequencies = (size_t)node->layer->frequencies;
    declare_tensor(compiler, node, "frequency", count, frequencies);
    declare_tensor(compiler, node, "phase", count, frequencies);
    declare_tensor(compiler, node, "kernel", count * frequencies, (size_t)node->layer->units);
    declare_tensor(compiler, node, "bias", count, (size_t)node->layer->units);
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
    node->recalled = (struct op){
        OP_PERIODIC,
        node->layer->units,
        .periodic.x = pick_numbers(compiler, node, PICK_SQUASHED),
        .periodic.bias = tensor_in(compiler, SPACE_PARAMETERS, node, "bias"),
        .periodic.values = node->value,
        .periodic.weights = waves_in(compiler, SPACE_PARAMETERS, node),
        .periodic.feature_count = node->shape->feature_count,
        .periodic.frequencies = node->layer->frequencies,
    };
    emit(compiler, node->recalled);
}

static void periodic_backward(struct compiler *compiler, struct node *node)
{
    struct op *op = &node->recalled;
    op->kind = OP_PERIODIC_GRADIENT;
    op->periodic.values = node->gradient;
    op->periodic.gradients = waves_in(compiler, SPACE_GRADIENTS, node);
    emit(compiler, *op);
    emit_column_sum(compiler, node, (struct operand){0}, "bias");
}

const struct layer_rules periodic_rules = {
    .shape = periodic_shape,
    .initialize = periodic_initialize,
    .forward = periodic_forward,
    .backward = periodic_backward,
};

/* ---- Link ---- */

static adanet_status link_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    node->shape->link = compiler->plan->link_count++;
    return set_width(node, (size_t)compiler->link_widths[node->shape->link], err);
}

static void link_forward(struct compiler *compiler, struct node *node)
{
    struct operand link = {SPACE_LINKS + node->shape->link, .stride = (size_t)node->shape->width};
    emit(compiler,
         (struct op){OP_PICK, node->shape->width, .pick = {.table = link, .out = node->value}});
}

const struct layer_rules link_rules = {.shape = link_shape, .forward = link_forward};
