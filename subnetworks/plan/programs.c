#include "subnetworks/plan/programs.h"

#include "subnetworks/layers/rules.h"
#include "subnetworks/plan/training.h"

/* From the last layer back, so that a layer can choose where its inputs lie. */
static void place_values(struct compiler *compiler)
{
    for (int i = compiler->plan->spec->layer_count - 1; i >= 0; i--) {
        struct node *node = &compiler->nodes[i];
        if (!node->value.space)
            node->value = add_scratch(compiler, node->shape->width);
        compiler->plan->code.values[i] = node->value;
        if (rules_of(node->layer)->place_inputs)
            rules_of(node->layer)->place_inputs(compiler, node);
    }
}

static struct node *enter_layer(struct compiler *compiler, int layer)
{
    compiler->layer = layer;
    return &compiler->nodes[layer];
}

static void emit_preparation(struct compiler *compiler)
{
    for (int i = 0; i < compiler->plan->spec->layer_count; i++) {
        struct node *node = enter_layer(compiler, i);
        if (node->shape->width > 0 && rules_of(node->layer)->prepare)
            rules_of(node->layer)->prepare(compiler, node);
    }
}

static void emit_forward(struct compiler *compiler)
{
    for (int i = 0; i < compiler->plan->spec->layer_count; i++) {
        struct node *node = enter_layer(compiler, i);
        if (node->shape->width > 0)
            rules_of(node->layer)->forward(compiler, node);
    }
}

static void emit_backward(struct compiler *compiler)
{
    for (int i = compiler->plan->spec->layer_count - 1; i >= 0; i--) {
        struct node *node = enter_layer(compiler, i);
        if (span_width(node->learned) == 0)
            continue;
        apply_slope(compiler, node);
        rules_of(node->layer)->backward(compiler, node);
    }
}

static struct program take_program(struct compiler *compiler)
{
    size_t count = compiler->op_count;
    compiler->op_count = 0;
    return (struct program){
        arena_copy(&compiler->plan->arena, compiler->ops, count, sizeof(struct op)), count};
}

void write_programs(struct compiler *compiler)
{
    struct plan *plan = compiler->plan;
    struct plan_code *code = &plan->code;
    place_values(compiler);
    size_t value_width = compiler->scratch_width;

    emit_preparation(compiler);
    code->prepare = take_program(compiler);

    emit_forward(compiler);
    code->predict = take_program(compiler);
    code->predict_width = compiler->scratch_width;

    compiler->training = true;
    compiler->scratch_width = value_width;
    code->gradient_size = plan->parameter_span;
    emit_forward(compiler);
    emit_losses(compiler, enter_layer(compiler, plan->spec->layer_count - 1));
    emit_backward(compiler);
    code->gradient = take_program(compiler);

    emit_updates(compiler);
    code->update = take_program(compiler);
    code->train_width = compiler->scratch_width;

    code->constants =
        arena_copy(&plan->arena, compiler->constants, code->constant_size, sizeof(uint32_t));
}
