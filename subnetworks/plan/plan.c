/* From a spec to shapes and tensors. */
#include "subnetworks/plan/plan.h"

#include <stdlib.h>

#include "subnetworks/derived/screen.h"
#include "subnetworks/layers/rules.h"
#include "subnetworks/plan/initial_weights.h"
#include "subnetworks/plan/monotone.h"
#include "subnetworks/plan/programs.h"

/* About what a product could do in the time that it takes to make and move one value of a layer. */
enum { FLOPS_PER_VALUE = 90 };

/* In predicting. */
#define NANOSECONDS_PER_FLOP 0.0114
#define NANOSECONDS_PER_VALUE 0.3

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
        plan->overhead_flops += FLOPS_PER_VALUE * (double)node->shape->width;
        plan->predict_nanoseconds += NANOSECONDS_PER_VALUE * (double)node->shape->width;
        has_input |= layer->input_count == 0 && node->shape->width > 0;
    }
    if (!plan->forest)
        plan->predict_nanoseconds += NANOSECONDS_PER_FLOP * plan->predict_flops;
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
    TRY(monotone_sign_tensors(compiler, err));
    TRY(initial_weights_check(plan, err));
    if (plan->forest)
        plan->code.state_size = plan->parameter_span;
    else
        write_programs(compiler);
    return plan->arena.failed ? fail_memory(err) : ADANET_OK;
}

adanet_status plan_compile(const struct spec *spec, const struct encoder *encoder,
                           const struct objective *objective, const int *link_widths,
                           struct plan **out, adanet_error *err)
{
    *out = NULL;
    OWNED(plan_free) struct plan *plan = NEW(struct plan, 1);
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
        *out = TAKE(plan);
    return status;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    arena_free(&plan->arena);
    free(plan);
}

double plan_effort(const struct plan *plan)
{
    return plan->train_flops + plan->overhead_flops;
}

double plan_start_flops(const struct plan *plan, size_t training_rows)
{
    if (!plan->derived)
        return 0;
    return EFFORT_PER_NANOSECOND * plan->train_flops / plan_effort(plan) *
           derived_nanoseconds(plan->derived, training_rows);
}

double plan_step_rows(const struct plan *plan, size_t training_rows)
{
    /* Few rows cannot fill every leaf of a large tree. */
    if (plan->forest)
        return (double)training_rows +
               plan->fixed_step_rows *
                   fmin(1, (double)training_rows / 4 / plan->forest->leaf_count);
    return recipe_batch_rows(&plan->spec->recipe, training_rows);
}

void plan_initialize(const struct plan *plan, uint64_t key, float *parameters)
{
    memset(parameters, 0, plan->parameter_span * sizeof *parameters);
    for (int i = 0; i < plan->spec->layer_count; i++) {
        const struct layer_rules *rules = rules_of(&plan->spec->layers[i]);
        if (rules->initialize)
            rules->initialize(plan, i, key, parameters);
    }
    initial_weights_copy(plan, parameters);
    monotone_initialize(plan, parameters);
}
