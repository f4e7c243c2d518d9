/* `units` values in all: each term's row of "table" [terms, units] times its value, summed over the
 * text and sparse columns. Training leaves out a share `dropout` of the terms. */
#include "subnetworks/layers/fill.h"
#include "subnetworks/layers/input/features.h"
#include "subnetworks/layers/keys.h"

/* About what a product could do in the time that a term takes, and each of its units. */
enum { FLOPS_PER_TERM = 800, FLOPS_PER_TERM_UNIT = 40 };

static const struct field keys[] = {
    {LAYER_KEY(columns, TEXTS)},
    {LAYER_KEY(terms, INT), 0, 1e9},
    {LAYER_KEYS(units_key)},
    {LAYER_KEYS(spread_key)},
    {LAYER_KEYS(dropout_key)},
    {LAYER_KEYS(training_keys)},
    {0},
};

static adanet_status bag_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    struct plan *plan = compiler->plan;
    size_t units = (size_t)node->layer->units;
    TRY(select_bags(compiler, node, err));
    TRY(set_width(node, run_rows(node) > 0 ? units : 0, err));
    declare_tensor(compiler, node, "table", TENSOR_WEIGHTS, run_rows(node), units);
    double terms = 0;
    for (int i = 0; i < node->shape->feature_count; i++)
        terms += compiler->encoder->bags[node->shape->features[i]].mean_terms;
    /* Generators and budgets plan in flops, of which a bag has too few to stand for its time. */
    double effort = terms * (FLOPS_PER_TERM + FLOPS_PER_TERM_UNIT * (double)units);
    plan->predict_flops += effort / 12;
    plan->predict_nanoseconds += effort / 4 / EFFORT_PER_NANOSECOND;
    plan->train_flops += effort / 3;
    plan->overhead_flops += 2 * effort / 3;
    return ADANET_OK;
}

static void bag_initialize(const struct plan *plan, int layer, uint64_t key, float *parameters)
{
    double spread = plan->spec->layers[layer].spread;
    if (spread > 0)
        fill_normal(plan_tensor(plan, layer, "table"), spread, key, parameters);
}

static void bag_forward(struct compiler *compiler, struct node *node)
{
    struct operand bags = {SPACE_BAGS, .stride = (size_t)compiler->encoder->bag_count * BAG_WORDS};
    node->saved = (struct op){
        OP_BAG,
        node->layer->units,
        .bag.bags = {bags, node->features, node->starts, node->shape->feature_count},
        .bag.terms = {.space = SPACE_TERMS},
        .bag.table = tensor_in(compiler, SPACE_PARAMETERS, node, "table"),
        .bag.values = node->value,
        .bag.dropout = compiler->training ? (float)node->layer->dropout : 0,
    };
    emit(compiler, node->saved);
}

static void bag_backward(struct compiler *compiler, struct node *node)
{
    struct op *op = &node->saved;
    op->kind = OP_BAG_GRADIENT;
    op->bag.table.space = SPACE_GRADIENTS;
    op->bag.values = node->gradient;
    op->bag.used = add_marks(compiler, node);
    emit(compiler, *op);
}

/* Only the rows of the terms in the batch take a step. */
static void bag_adjust_update(const struct node *node, struct op *update)
{
    update->kind = OP_UPDATE_MARKED;
    update->update.levels = node->saved.bag.bags;
    update->update.used = node->saved.bag.used;
}

const struct layer_rules bag_rules = {
    .arity = READS_NO_LAYER,
    .keys = keys,
    .defaults = {.units = 16},
    .word = "bag",
    .shape = bag_shape,
    .initialize = bag_initialize,
    .forward = bag_forward,
    .backward = bag_backward,
    .adjust_update = bag_adjust_update,
};
