/* What the CPU's kernels have in common. */
#pragma once

#include "adanet/base/memory.h"
#include "adanet/compute/formulas.h"

/* One step of one network. */
struct call {
    float *const *spaces;
    size_t capacity;
    const struct training_step *step;
    int row_count;
    const uint32_t *rows;
    size_t first_row; /* stands in for `rows` if that is NULL */
    uint64_t key;
    float *loss;
    int part, part_count; /* which share of the operation to do */
};

typedef void kernel(const struct op *op, const struct call *call);

struct kernels {
    kernel *run[OP_KIND_COUNT];
    bool in_parts; /* whether OP_PRODUCT and OP_UPDATE heed the call's part */
};

void install_plain_inputs(struct kernels *kernels);
void install_plain_layers(struct kernels *kernels);
void install_plain_losses(struct kernels *kernels);
void install_plain_updates(struct kernels *kernels);
void install_blas(struct kernels *kernels);
void install_avx2(struct kernels *kernels);
void install_avx512(struct kernels *kernels);

/* ---- Operands ---- */

struct matrix {
    float *data; /* NULL if left out or unbound */
    size_t stride;
};

static inline struct matrix matrix_at(const struct call *call, struct operand operand)
{
    float *base = call->spaces[operand.space];
    return (struct matrix){base ? base + operand.block * call->capacity + operand.offset : NULL,
                           operand.stride};
}

static inline float *floats_at(const struct call *call, struct operand operand)
{
    return matrix_at(call, operand).data;
}

static inline uint32_t *integers_at(const struct call *call, struct operand operand)
{
    return (uint32_t *)floats_at(call, operand);
}

static inline float *row_of(struct matrix matrix, size_t row)
{
    return matrix.data + row * matrix.stride;
}

/* The matrix from that element on. */
static inline struct matrix corner(struct matrix matrix, int row, int column)
{
    return (struct matrix){matrix.data ? row_of(matrix, row) + column : NULL, matrix.stride};
}

struct range {
    size_t first, end;
};

/* One of `part_count` even shares of `count` items, cut at multiples of `grain`. */
static inline struct range share_of(size_t count, size_t grain, int part, int part_count)
{
    size_t grains = (count + grain - 1) / grain;
    return (struct range){MIN(count, grains * part / part_count * grain),
                          MIN(count, grains * (part + 1) / part_count * grain)};
}

/* Where a row of the batch lies in the table. */
static inline size_t table_row(const struct call *call, int row)
{
    return call->rows ? call->rows[row] : call->first_row + (size_t)row;
}

/* A batch's rows lie anywhere in a table that may be far larger than the caches. */
static inline void prefetch_ahead(const struct call *call, struct matrix table, int row)
{
    enum { ROWS_AHEAD = 12, MOST_WORDS = 8 * LINE_WORDS };
    if (row + ROWS_AHEAD >= call->row_count)
        return;
    const float *words = row_of(table, table_row(call, row + ROWS_AHEAD));
    for (size_t i = 0; i < MIN(table.stride, MOST_WORDS); i += LINE_WORDS)
        __builtin_prefetch(words + i);
    __builtin_prefetch(words + table.stride - 1);
}

struct level_reader {
    const uint32_t *codes, *features, *starts;
    size_t stride;
};

static inline struct level_reader levels_at(const struct call *call, const struct levels *levels)
{
    return (struct level_reader){integers_at(call, levels->codes),
                                 integers_at(call, levels->features),
                                 integers_at(call, levels->starts), levels->codes.stride};
}

static inline size_t level_of(const struct level_reader *reader, size_t row, int feature)
{
    return reader->starts[feature] +
           reader->codes[row * reader->stride + reader->features[feature]];
}

/* ---- Products ---- */

/* Element (i, k) of the left factor is a[i * a_row + k * a_depth], and (k, j) of the right one is
 * b[k * b_depth + j * b_column]. */
struct factors {
    const float *a, *b;
    size_t a_row, a_depth, b_depth, b_column;
    int rows, columns, depth;
};

static inline struct factors factors_at(const struct call *call, const struct op *op)
{
    const struct product_op *product = &op->product;
    bool at = product->form == PRODUCT_ATB;
    bool bt = product->form == PRODUCT_ABT;
    return (struct factors){
        .a = floats_at(call, product->a),
        .b = floats_at(call, product->b),
        .a_row = at ? 1 : product->a.stride,
        .a_depth = at ? product->a.stride : 1,
        .b_depth = bt ? 1 : product->b.stride,
        .b_column = bt ? product->b.stride : 1,
        .rows = at ? product->a_columns : call->row_count,
        .columns = op->columns,
        .depth = at ? call->row_count : product->a_columns,
    };
}

/* A struct finish, ready for one call. */
struct finisher {
    struct matrix out, factor, slope;
    const float *bias;
    bool accumulate, linear, drops;
    enum activation activation;
    struct dropout dropout;
};

static inline struct finisher finisher_at(const struct call *call, const struct finish *finish)
{
    struct finisher finisher = {
        .out = matrix_at(call, finish->out),
        .factor = matrix_at(call, finish->factor),
        .slope = matrix_at(call, finish->slope),
        .bias = floats_at(call, finish->bias),
        .accumulate = finish->accumulate,
        .linear = finish_is_linear(finish),
        .drops = finish->dropout > 0,
        .activation = finish->activation,
    };
    if (finisher.drops)
        finisher.dropout = dropout_for(finish, call->key, call->step->number);
    return finisher;
}

/* A rectangle of an output. */
struct block {
    int row, rows, column, columns;
};

/* `values` holds just that block. */
void plain_finish(const struct finisher *finisher, struct matrix values, struct block block);

/* ---- Losses ---- */

/* A struct loss_op, ready for one call. */
struct loss_view {
    struct matrix logits, offset, truth, gradient;
    const float *weights, *class_weights, *class_shifts;
    float scale;
};

static inline struct loss_view loss_at(const struct call *call, const struct loss_op *loss)
{
    struct matrix classes = matrix_at(call, loss->class_weights);
    return (struct loss_view){
        .logits = matrix_at(call, loss->logits),
        .offset = matrix_at(call, loss->offset),
        .truth = matrix_at(call, loss->truth),
        .gradient = matrix_at(call, loss->gradient),
        .weights = floats_at(call, loss->weights),
        .class_weights = classes.data,
        .class_shifts = classes.data ? row_of(classes, 1) : NULL,
        .scale = loss->mean ? loss->scale / (float)call->row_count : loss->scale,
    };
}

static inline float loss_weight(const struct loss_view *view, size_t source)
{
    return view->weights ? view->scale * view->weights[source] : view->scale;
}

/* `source` is the row's place in the table. */
static inline float loss_logit(const struct loss_view *view, int row, size_t source, int column)
{
    float logit = row_of(view->logits, row)[column];
    return view->offset.data ? logit + row_of(view->offset, source)[column] : logit;
}

static inline void put_gradient(const struct op *op, float *gradient, float value)
{
    *gradient = op->loss.distill ? *gradient + value : value;
}

/* ---- Updates ---- */

static inline double sum_of_squares(const float *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)values[i] * values[i];
    return sum;
}

/* A struct update_op, ready for one call. */
struct updater {
    float *weights, *gradients, *momenta, *squares;
    struct update_rule rule;
};

static inline struct updater updater_at(const struct call *call, const struct update_op *update)
{
    const float *clip = floats_at(call, update->clip);
    return (struct updater){
        .weights = floats_at(call, update->weights),
        .gradients = floats_at(call, update->gradients),
        .momenta = floats_at(call, update->momenta),
        .squares = floats_at(call, update->squares),
        .rule = update_rule_for(update, call->step, clip ? *clip : 1),
    };
}
