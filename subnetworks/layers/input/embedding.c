/* `units` values for each category: its code's row of "table" [levels, units]. */
#include "subnetworks/layers/fill.h"
#include "subnetworks/layers/input/features.h"
#include "subnetworks/layers/keys.h"

static const struct field keys[] = {
    {LAYER_KEYS(category_keys)},
    {LAYER_KEYS(units_key)},
    {LAYER_KEYS(spread_key)},
    {LAYER_KEYS(training_keys)},
    {0},
};

static adanet_status embedding_shape(struct compiler *compiler, struct node *node,
                                     adanet_error *err)
{
    TRY(select_categories(compiler, node, err));
    TRY(set_units_per_feature(compiler, node, err));
    declare_tensor(compiler, node, "table", TENSOR_WEIGHTS, run_rows(node),
                   (size_t)node->layer->units);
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
    node->saved = (struct op){
        OP_EMBED,
        node->layer->units,
        .embed.levels = selected_levels(compiler, node),
        .embed.table = tensor_in(compiler, SPACE_PARAMETERS, node, "table"),
        .embed.values = node->value,
    };
    emit(compiler, node->saved);
}

static void embedding_backward(struct compiler *compiler, struct node *node)
{
    struct op *op = &node->saved;
    op->kind = OP_EMBED_GRADIENT;
    op->embed.table.space = SPACE_GRADIENTS;
    op->embed.values = node->gradient;
    op->embed.used = add_marks(compiler, node);
    emit(compiler, *op);
}

/* Only the rows of the levels in the batch take a step. */
static void embedding_adjust_update(const struct node *node, struct op *update)
{
    update->kind = OP_UPDATE_LEVELS;
    update->update.levels = node->saved.embed.levels;
    update->update.used = node->saved.embed.used;
}

const struct layer_rules embedding_rules = {
    .arity = READS_NO_LAYER,
    .keys = keys,
    .defaults = {.units = 8, .spread = 0.1},
    .word = "codes",
    .shows_word = reads_codes,
    .shape = embedding_shape,
    .initialize = embedding_initialize,
    .forward = embedding_forward,
    .backward = embedding_backward,
    .adjust_update = embedding_adjust_update,
};
