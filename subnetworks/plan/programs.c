/* From shapes to programs: where values lie, and the order of the passes. */
#include <string.h>

#include "subnetworks/plan/compiler.h"

/* ---- Operands ---- */

struct operand add_constants(struct compiler *compiler, const void *words, size_t count)
{
    size_t *size = &compiler->plan->code.constant_size;
    struct operand operand = {SPACE_CONSTANTS, .offset = *size, .stride = count};
    if (count == 0)
        return operand;
    if (RESERVE(compiler->constants, compiler->constant_capacity, *size + count)) {
        memcpy(compiler->constants + *size, words, count * sizeof(uint32_t));
        *size += count;
    } else {
        compiler->plan->arena.failed = true;
    }
    return operand;
}

/* Rows take an odd number of cache lines, so that a column spreads over all of a cache's sets. */
struct operand add_scratch(struct compiler *compiler, int width)
{
    size_t room = (((size_t)width + LINE_WORDS - 1) / LINE_WORDS | 1) * LINE_WORDS;
    struct operand operand = {SPACE_SCRATCH, .block = compiler->scratch_width, .stride = room};
    compiler->scratch_width += room;
    return operand;
}

struct operand tensor_in(const struct compiler *compiler, enum space space, const struct node *node,
                         const char *role)
{
    const struct tensor *tensor = plan_tensor(compiler->plan, node->index, role);
    return (struct operand){(int)space, .offset = tensor->offset, .stride = tensor->columns};
}

/* ---- Operations ---- */

void emit(struct compiler *compiler, struct op op)
{
    if (op.columns == 0)
        return;
    op.layer = compiler->layer;
    if (RESERVE(compiler->ops, compiler->op_capacity, compiler->op_count + 1))
        compiler->ops[compiler->op_count++] = op;
    else
        compiler->plan->arena.failed = true;
}

void emit_map(struct compiler *compiler, int columns, struct operand in, struct finish finish)
{
    emit(compiler, (struct op){OP_MAP, columns, .map = {in, finish}});
}

void emit_column_sum(struct compiler *compiler, const struct node *node, struct operand factor,
                     const char *role)
{
    struct operand out = tensor_in(compiler, SPACE_GRADIENTS, node, role);
    emit(compiler, (struct op){OP_COLUMN_SUM, node->shape->width,
                               .column_sum = {node->gradient, factor, out}});
}

/* ---- Gradients ---- */

/* The gradient before the activation takes the place of the slope, which nothing reads again. */
static struct finish through_slope(struct node *node)
{
    struct operand slope = from_column(node->slope, node->learned.first);
    node->gradient = node->slope;
    node->slope = (struct operand){0};
    return (struct finish){.out = slope, .factor = slope};
}

struct finish into_gradient(struct compiler *compiler, struct node *node, struct operand factor)
{
    if (node->readers == 1 && node->slope.space && !factor.space)
        return through_slope(node);
    bool accumulate = node->gradient.space != SPACE_NONE;
    if (!accumulate)
        node->gradient = add_scratch(compiler, node->shape->width);
    return (struct finish){.out = from_column(node->gradient, node->learned.first),
                           .factor = factor,
                           .accumulate = accumulate};
}

void pass_gradient(struct compiler *compiler, struct node *node, struct operand gradient)
{
    if (node->readers == 1)
        node->gradient = gradient;
    else if (span_width(node->learned) > 0)
        emit_map(compiler, span_width(node->learned), from_column(gradient, node->learned.first),
                 into_gradient(compiler, node, (struct operand){0}));
}

/* ---- Passes ---- */

/* From the last layer back, so that a concat's inputs can be placed within it. */
static void place_values(struct compiler *compiler)
{
    for (int i = compiler->plan->spec->layer_count - 1; i >= 0; i--) {
        struct node *node = &compiler->nodes[i];
        if (!node->value.space)
            node->value = add_scratch(compiler, node->shape->width);
        compiler->plan->code.values[i] = node->value;

        struct operand slot = node->value;
        for (int k = 0; node->layer->kind == LAYER_CONCAT && k < node->layer->input_count; k++) {
            struct node *input = input_of(compiler, node, k);
            if (!input->value.space)
                input->value = slot;
            slot = from_column(slot, input->shape->width);
        }
    }
}

static struct node *turn_to(struct compiler *compiler, int layer)
{
    compiler->layer = layer;
    return &compiler->nodes[layer];
}

static void emit_preparation(struct compiler *compiler)
{
    for (int i = 0; i < compiler->plan->spec->layer_count; i++) {
        struct node *node = turn_to(compiler, i);
        if (node->shape->width > 0 && rules_of(node->layer)->prepare)
            rules_of(node->layer)->prepare(compiler, node);
    }
}

static void emit_forward(struct compiler *compiler)
{
    for (int i = 0; i < compiler->plan->spec->layer_count; i++) {
        struct node *node = turn_to(compiler, i);
        if (node->shape->width > 0)
            rules_of(node->layer)->forward(compiler, node);
    }
}

static void emit_backward(struct compiler *compiler)
{
    for (int i = compiler->plan->spec->layer_count - 1; i >= 0; i--) {
        struct node *node = turn_to(compiler, i);
        if (span_width(node->learned) == 0)
            continue;
        if (node->slope.space) {
            struct operand gradient = from_column(node->gradient, node->learned.first);
            emit_map(compiler, span_width(node->learned), gradient, through_slope(node));
        }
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
    emit_losses(compiler, turn_to(compiler, plan->spec->layer_count - 1));
    emit_backward(compiler);
    code->gradient = take_program(compiler);

    emit_updates(compiler);
    code->update = take_program(compiler);
    code->train_width = compiler->scratch_width;

    code->constants =
        arena_copy(&plan->arena, compiler->constants, code->constant_size, sizeof(uint32_t));
}
