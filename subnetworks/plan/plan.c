/* From a spec to shapes and tensors. */
#include <stdlib.h>
#include <string.h>

#include "subnetworks/plan/compiler.h"

enum { MAX_WIDTH = 1 << 26 };

/* About what a product could do in the time taken to make and move one value of a layer, and to
 * embed one column. */
enum { FLOPS_PER_VALUE = 90, FLOPS_PER_EMBEDDING = 800 };

const struct layer_rules *rules_of(const struct layer *layer)
{
    static const struct layer_rules *const rules[] = {
        [LAYER_NUMERIC] = &numeric_rules,
        [LAYER_INDICATOR] = &indicator_rules,
        [LAYER_EMBEDDING] = &embedding_rules,
        [LAYER_PIECEWISE] = &piecewise_rules,
        [LAYER_PERIODIC] = &periodic_rules,
        [LAYER_LINK] = &link_rules,
        [LAYER_DENSE] = &dense_rules,
        [LAYER_GAIN] = &gain_rules,
        [LAYER_ACTIVATION] = &elementwise_rules,
        [LAYER_DROPOUT] = &elementwise_rules,
        [LAYER_NORM] = &norm_rules,
        [LAYER_ADD] = &add_rules,
        [LAYER_CONCAT] = &concat_rules,
    };
    return rules[layer->kind];
}

adanet_status set_width(struct node *node, size_t width, adanet_error *err)
{
    if (width > MAX_WIDTH)
        return fail(err, ADANET_ERR_USAGE, "it would be %zu wide, and the most is %d", width,
                    MAX_WIDTH);
    node->shape->width = (int)width;
    return ADANET_OK;
}

void declare_tensor(struct compiler *compiler, struct node *node, const char *role, size_t rows,
                    size_t columns)
{
    struct plan *plan = compiler->plan;
    plan->tensors[plan->tensor_count++] = (struct tensor){
        .name = arena_printf(&plan->arena, "%s.%s", node->layer->name, role),
        .layer = node->index,
        .offset = plan->parameter_span,
        .rows = rows,
        .columns = columns,
    };
    plan->parameter_count += rows * columns;
    plan->parameter_span += (rows * columns + LINE_WORDS - 1) / LINE_WORDS * LINE_WORDS;
    node->learned = (struct column_span){0, node->shape->width};
}

double plan_effort(const struct plan *plan)
{
    double effort = plan->train_flops;
    for (int i = 0; i < plan->spec->layer_count; i++) {
        enum layer_kind kind = plan->spec->layers[i].kind;
        effort += FLOPS_PER_VALUE * (double)plan->shapes[i].width;
        if (kind == LAYER_EMBEDDING || kind == LAYER_PIECEWISE || kind == LAYER_PERIODIC)
            effort += FLOPS_PER_EMBEDDING * (double)plan->shapes[i].feature_count;
    }
    return effort;
}

const char *tensor_role(const struct tensor *tensor)
{
    return strrchr(tensor->name, '.') + 1;
}

const struct tensor *plan_tensor(const struct plan *plan, int layer, const char *role)
{
    for (int i = 0; i < plan->tensor_count; i++)
        if (plan->tensors[i].layer == layer && strcmp(tensor_role(&plan->tensors[i]), role) == 0)
            return &plan->tensors[i];
    return NULL;
}

static adanet_status shape_layers(struct compiler *compiler, adanet_error *err)
{
    struct plan *plan = compiler->plan;
    bool has_input = false;
    for (int i = 0; i < plan->spec->layer_count; i++) {
        const struct layer *layer = &plan->spec->layers[i];
        struct node *node = &compiler->nodes[i];
        *node = (struct node){.layer = layer, .shape = &plan->shapes[i], .index = i};
        for (int k = 0; k < layer->input_count; k++)
            input_of(compiler, node, k)->readers++;

        adanet_status status = rules_of(layer)->shape(compiler, node, err);
        if (plan->arena.failed)
            return fail_memory(err);
        if (status != ADANET_OK) {
            error_prefix(err, "layer '%s'", layer->name);
            return status;
        }
        has_input |= layer->input_count == 0 && node->shape->width > 0;
    }
    if (!has_input)
        return fail(err, ADANET_ERR_USAGE,
                    "layer '%s' and the other inputs read nothing: no column of the table suits "
                    "their type and settings",
                    plan->spec->layers[0].name);
    return ADANET_OK;
}

static adanet_status compile(struct compiler *compiler, adanet_error *err)
{
    struct plan *plan = compiler->plan;
    size_t count = (size_t)plan->spec->layer_count;
    plan->shapes = ARENA_NEW(&plan->arena, struct layer_shape, count);
    plan->tensors = ARENA_NEW(&plan->arena, struct tensor, count * MAX_TENSORS_PER_LAYER);
    plan->code.values = ARENA_NEW(&plan->arena, struct operand, count);
    compiler->nodes = NEW(struct node, count);
    if (plan->arena.failed || !compiler->nodes)
        return fail_memory(err);

    TRY(shape_layers(compiler, err));
    TRY(check_initial_weights(plan, err));
    write_programs(compiler);
    return plan->arena.failed ? fail_memory(err) : ADANET_OK;
}

adanet_status plan_compile(const struct spec *spec, const struct encoder *encoder,
                           const struct objective *objective, const int *link_widths,
                           struct plan **out, adanet_error *err)
{
    *out = NULL;
    struct plan *plan = NEW(struct plan, 1);
    if (!plan)
        return fail_memory(err);
    plan->spec = spec;
    plan->objective = objective;

    struct compiler compiler = {.plan = plan, .encoder = encoder, .link_widths = link_widths};
    adanet_status status = compile(&compiler, err);
    free(compiler.nodes);
    free(compiler.ops);
    free(compiler.constants);
    if (status == ADANET_OK)
        *out = plan;
    else
        plan_free(plan);
    return status;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    arena_free(&plan->arena);
    free(plan);
}
