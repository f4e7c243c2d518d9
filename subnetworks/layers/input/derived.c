/* Columns that each fold chooses for itself before it trains. Their values come from the CPU, in
 * the rows that are fed; derived/derived.h gives the tensors. */
#include "subnetworks/derived/derived.h"

#include "subnetworks/layers/input/features.h"
#include "subnetworks/layers/keys.h"

enum { MAX_DERIVED = 4096 };

static const char *const source_names[] = {"ensemble", "own", NULL};

#define SETTING(member, type) FIELD(struct derived_settings, member, type)

static const struct field setting_keys[] = {
    {SETTING(keep, INT), 0, MAX_DERIVED},
    {SETTING(gradients, CHOICE), .choices = source_names},
    {SETTING(budget, NUMBER), 0, 1e9},
    {SETTING(cells, INT), 0, 1 << 23},
    {0},
};

static const struct field keys[] = {
    {LAYER_KEY(units, INT), 0, MAX_DERIVED},
    {LAYER_KEY(derived, INLINE), .fields = setting_keys},
    {LAYER_KEYS(number_keys)},
    {LAYER_KEY(codes, BOOL)},
    {0},
};

static adanet_status derived_layer_check(const struct layer *layer, const char *where,
                                         adanet_error *err)
{
    if (layer->units + layer->derived.keep == 0)
        return fail(err, ADANET_ERR_USAGE, "%s needs 'units' or 'keep' above 0", where);
    return ADANET_OK;
}

/* Room for every column to be the largest cross that there is. */
static size_t count_statistics(const struct derived *derived)
{
    double most = 0, next = 1;
    for (int i = 0; i < derived->categories.count; i++) {
        double levels = derived->encoder->categories[derived->categories.items[i]].level_count;
        next = fmax(next, fmin(most, levels));
        most = fmax(most, levels);
    }
    int keep = derived->settings.keep;
    double cells =
        keep * fmin(most, MAX_CELLS) + (derived->width - keep) * fmin(most * next, MAX_CELLS);
    return (size_t)fmin(cells, derived->settings.cells);
}

static adanet_status derived_shape(struct compiler *compiler, struct node *node, adanet_error *err)
{
    struct plan *plan = compiler->plan;
    const struct layer *layer = node->layer;
    if (plan->derived)
        return fail(err, ADANET_ERR_USAGE, "a spec may have only one derived layer");
    struct derived *derived = ARENA_NEW(&plan->arena, struct derived, 1);
    if (!derived)
        return fail_memory(err);
    *derived = (struct derived){
        .settings = layer->derived,
        .encoder = compiler->encoder,
        .width = layer->derived.keep + layer->units,
        .sketch_count = MIN(plan->objective->logit_count, MAX_DERIVED_SKETCHES),
        /* Trees can set it apart at no cost, where a network would take it for an extreme. */
        .fill = spec_is_forest(plan->spec) ? -DERIVED_LIMIT - 1 : 0,
    };
    TRY(select_numbers(compiler, node, 1, err));
    derived->numbers = (struct feature_list){node->shape->features, node->shape->feature_count};
    TRY(select_categories(compiler, node, err));
    derived->categories = (struct feature_list){node->shape->features, node->shape->feature_count};
    derived->statistic_count = count_statistics(derived);
    plan->predict_nanoseconds += 2.5 * derived->width;

    *node->shape = (struct layer_shape){.width = derived->width};
    derived->columns_offset = plan->parameter_span;
    declare_tensor(compiler, node, "columns", 0, (size_t)derived->width, DERIVED_ENTRIES);
    derived->statistics_offset = plan->parameter_span;
    declare_tensor(compiler, node, "statistics", 0, derived->statistic_count, 1);
    plan->derived = derived;
    return ADANET_OK;
}

static void derived_forward(struct compiler *compiler, struct node *node)
{
    struct operand values = {SPACE_DERIVED, .stride = (size_t)node->shape->width};
    emit(compiler,
         (struct op){OP_PICK, node->shape->width, .pick = {.table = values, .out = node->value}});
}

const struct layer_rules derived_rules = {
    .arity = READS_NO_LAYER,
    .keys = keys,
    .defaults = {.units = 16, .derived = {.cells = 1 << 16, .budget = 3e7}},
    .check = derived_layer_check,
    .word = "derived",
    .shape = derived_shape,
    .forward = derived_forward,
};
