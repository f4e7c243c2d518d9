#include "subnetworks/plan/compiler.h"

enum { MAX_WIDTH = 1 << 26 };

/* ---- Shapes ---- */

adanet_status set_width(struct node *node, size_t width, adanet_error *err)
{
    if (width > MAX_WIDTH)
        return fail(err, ADANET_ERR_USAGE, "it would be %zu wide, and the most is %d", width,
                    MAX_WIDTH);
    node->shape->width = (int)width;
    return ADANET_OK;
}

void declare_tensor(struct compiler *compiler, struct node *node, const char *role, unsigned flags,
                    size_t rows, size_t columns)
{
    struct plan *plan = compiler->plan;
    plan->tensors[plan->tensor_count++] = (struct tensor){
        .name = arena_printf(&plan->arena, "%s.%s", node->layer->name, role),
        .role = role,
        .layer = node->index,
        .flags = flags,
        .offset = plan->parameter_span,
        .rows = rows,
        .columns = columns,
    };
    plan->parameter_count += rows * columns;
    plan->parameter_span += (rows * columns + LINE_WORDS - 1) / LINE_WORDS * LINE_WORDS;
    if (flags & TENSOR_TRAINED)
        node->learned = (struct column_span){0, node->shape->width};
}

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

/* A narrow product gains too little to pay for rounding its factors. */
static bool repays_rounding(const struct op *op)
{
    enum { LEAST_WIDTH = 16 };
    const struct window *window = &op->convolution.window;
    switch (op->kind) {
    case OP_PRODUCT:
        return MIN(op->product.a_columns, op->columns) >= LEAST_WIDTH;
    case OP_CONVOLVE:
    case OP_CONVOLVE_GRADIENT:
    case OP_KERNEL_GRADIENT:
        return MIN(window->in.channels, window->out.channels) >= 2 * LEAST_WIDTH;
    default:
        return false;
    }
}

void emit(struct compiler *compiler, struct op op)
{
    if (op.columns == 0)
        return;
    op.layer = compiler->layer;
    op.may_round =
        compiler->training && compiler->plan->spec->recipe.mixed_precision && repays_rounding(&op);
    if (RESERVE(compiler->ops, compiler->op_capacity, compiler->op_count + 1))
        compiler->ops[compiler->op_count++] = op;
    else
        compiler->plan->arena.failed = true;
}

void emit_map(struct compiler *compiler, int columns, struct operand in, struct epilogue epilogue)
{
    emit(compiler, (struct op){OP_MAP, columns, .map = {in, epilogue}});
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
static struct epilogue through_slope(struct node *node)
{
    struct operand slope = from_column(node->slope, node->learned.first);
    node->gradient = node->slope;
    node->slope = (struct operand){0};
    return (struct epilogue){.out = slope, .factor = slope};
}

struct epilogue into_gradient(struct compiler *compiler, struct node *node, struct operand factor)
{
    if (node->readers == 1 && node->slope.space && !factor.space)
        return through_slope(node);
    bool accumulate = node->gradient.space != SPACE_NONE;
    if (!accumulate)
        node->gradient = add_scratch(compiler, node->shape->width);
    return (struct epilogue){.out = from_column(node->gradient, node->learned.first),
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

void apply_slope(struct compiler *compiler, struct node *node)
{
    if (!node->slope.space)
        return;
    struct operand gradient = from_column(node->gradient, node->learned.first);
    emit_map(compiler, span_width(node->learned), gradient, through_slope(node));
}
