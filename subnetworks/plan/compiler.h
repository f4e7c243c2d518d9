/* A plan while it is compiled, and the calls with which a layer adds itself to it. */
#pragma once

#include "subnetworks/plan/plan.h"

/* The columns from `first` up to `end`. */
struct column_span {
    int first, end;
};

static inline int span_width(struct column_span span)
{
    return span.end - span.first;
}

static inline struct column_span span_join(struct column_span a, struct column_span b)
{
    if (span_width(a) == 0 || span_width(b) == 0)
        return span_width(a) == 0 ? b : a;
    return (struct column_span){MIN(a.first, b.first), MAX(a.end, b.end)};
}

/* A layer, while it is compiled. */
struct node {
    const struct layer *layer;
    struct layer_shape *shape;
    int index, readers;
    struct column_span learned; /* the columns that depend on parameters, and so need a gradient */
    struct operand value;
    struct operand gradient; /* left out until a reader has written it */
    struct operand slope;    /* of its activation and dropout, until `gradient` includes it */
    struct operand features, starts, edges; /* among the constants */
    struct op saved;                        /* what its backward pass needs from the forward one */
};

/* After memory runs out the plan's arena is marked as failed, and additions do nothing. */
struct compiler {
    struct plan *plan;
    const struct encoder *encoder;
    const int *link_widths;
    struct node *nodes;
    bool training;
    int layer; /* whose operations are being written */
    size_t scratch_width;
    struct op *ops; /* of the program being written */
    size_t op_count, op_capacity;
    uint32_t *constants;
    size_t constant_capacity;
};

/* ---- Shapes ---- */

enum { MAX_TENSORS_PER_LAYER = 5 };

adanet_status set_width(struct node *node, size_t width, adanet_error *err);

/* `role` must outlive the plan. A trained tensor makes all the layer's columns learned, so the
 * width is set first. */
void declare_tensor(struct compiler *compiler, struct node *node, const char *role, unsigned flags,
                    size_t rows, size_t columns);

static inline struct node *input_of(const struct compiler *compiler, const struct node *node, int i)
{
    return &compiler->nodes[node->layer->inputs[i]];
}

/* ---- Operands ---- */

struct operand add_constants(struct compiler *compiler, const void *words, size_t count);
struct operand add_scratch(struct compiler *compiler, int width);

/* A tensor of the layer, among the parameters or the gradients. */
struct operand tensor_in(const struct compiler *compiler, enum space space, const struct node *node,
                         const char *role);

static inline struct operand from_column(struct operand operand, int column)
{
    operand.offset += (size_t)column;
    return operand;
}

static inline struct operand repeated_row(struct operand operand)
{
    operand.stride = 0;
    return operand;
}

/* ---- Programs ---- */

void emit(struct compiler *compiler, struct op op);
void emit_map(struct compiler *compiler, int columns, struct operand in, struct epilogue epilogue);

/* Sums the node's gradient over the batch, times `factor` if given, into a tensor's gradient. */
void emit_column_sum(struct compiler *compiler, const struct node *node, struct operand factor,
                     const char *role);

/* The epilogue that adds a reader's values to the gradient of the node's learned columns, after
 * multiplying them by `factor` if that is given. */
struct epilogue into_gradient(struct compiler *compiler, struct node *node, struct operand factor);

/* Hands the node a gradient that is complete as it lies. */
void pass_gradient(struct compiler *compiler, struct node *node, struct operand gradient);

/* Takes the node's gradient back through its activation and dropout, unless a reader has. */
void apply_slope(struct compiler *compiler, struct node *node);
