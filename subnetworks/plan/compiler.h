/* What the parts of the plan compiler share. */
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
    struct op recalled;                     /* what its backward pass needs from the forward one */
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

/* All that is known about one kind of layer. Any but `shape` and `forward` may be NULL, and only
 * `shape` sees a layer of no width. */
struct layer_rules {
    /* Sets the width and declares the tensors. */
    adanet_status (*shape)(struct compiler *compiler, struct node *node, adanet_error *err);
    void (*initialize)(const struct plan *plan, int layer, uint64_t key, float *parameters);
    void (*prepare)(struct compiler *compiler, struct node *node);
    void (*forward)(struct compiler *compiler, struct node *node);
    /* From the node's gradient, gives those of its tensors and of its inputs. */
    void (*backward)(struct compiler *compiler, struct node *node);
};

extern const struct layer_rules numeric_rules, indicator_rules, embedding_rules, piecewise_rules,
    periodic_rules, link_rules, dense_rules, gain_rules, elementwise_rules, norm_rules, add_rules,
    concat_rules;

const struct layer_rules *rules_of(const struct layer *layer);

/* ---- Shapes ---- */

enum { MAX_TENSORS_PER_LAYER = 4 };

adanet_status set_width(struct node *node, size_t width, adanet_error *err);
void declare_tensor(struct compiler *compiler, struct node *node, const char *role, size_t rows,
                    size_t columns);
const char *tensor_role(const struct tensor *tensor);

/* Fills the shape's features with those that the layer's kind and settings ask for. */
adanet_status select_features(struct compiler *compiler, struct node *node, adanet_error *err);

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
void emit_map(struct compiler *compiler, int columns, struct operand in, struct finish finish);

/* Sums the node's gradient over the batch, times `factor` if given, into a tensor's gradient. */
void emit_column_sum(struct compiler *compiler, const struct node *node, struct operand factor,
                     const char *role);

/* The finish that adds a reader's values to the gradient of the node's learned columns, after
 * multiplying them by `factor` if that is given. */
struct finish into_gradient(struct compiler *compiler, struct node *node, struct operand factor);

/* Hands the node a gradient that is complete as it lies. */
void pass_gradient(struct compiler *compiler, struct node *node, struct operand gradient);

void emit_losses(struct compiler *compiler, struct node *logits);
void emit_updates(struct compiler *compiler);

/* Fills the plan's code, once every shape is known. */
void write_programs(struct compiler *compiler);

/* ---- First weights ---- */

adanet_status check_initial_weights(const struct plan *plan, adanet_error *err);

void fill_normal(const struct tensor *tensor, double deviation, uint64_t key, float *parameters);
void fill_uniform(const struct tensor *tensor, double bound, uint64_t key, float *parameters);
