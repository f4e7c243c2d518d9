/* One step of one network, and how a kernel on any device finds its operands in it. */
#pragma once

#include "adanet/base/memory.h"
#include "adanet/compute/formulas.h"

/* One step of one network. */
struct op_call {
    float *const *spaces;
    size_t capacity;
    const struct training_step *step;
    int row_count;
    const uint32_t *rows;
    size_t first_row; /* stands in for `rows` if that is NULL */
    struct share share;
    uint64_t key;
    float *loss;
    int part, part_count; /* which share of the operation to do */
    bool has_bf16;        /* whether the device rounds what may be rounded */
};

/* ---- Operands ---- */

struct matrix {
    float *data;
    size_t stride;
};

PORTABLE struct matrix matrix_at(const struct op_call *call, struct operand operand)
{
    float *start = call->spaces[operand.space] + operand.block * call->capacity + operand.offset;
    return (struct matrix){start, operand.stride};
}

/* For an operand that may be left out or unbound. Its data is then NULL. */
PORTABLE struct matrix optional_at(const struct op_call *call, struct operand operand)
{
    return call->spaces[operand.space] ? matrix_at(call, operand) : (struct matrix){NULL, 0};
}

PORTABLE float *floats_at(const struct op_call *call, struct operand operand)
{
    return matrix_at(call, operand).data;
}

PORTABLE uint32_t *integers_at(const struct op_call *call, struct operand operand)
{
    return (uint32_t *)floats_at(call, operand);
}

PORTABLE float *row_of(struct matrix matrix, size_t row)
{
    return matrix.data + row * matrix.stride;
}

/* The matrix from that element on. */
PORTABLE struct matrix corner(struct matrix matrix, int row, int column)
{
    return (struct matrix){row_of(matrix, row) + column, matrix.stride};
}

PORTABLE struct matrix optional_corner(struct matrix matrix, int row, int column)
{
    return matrix.data ? corner(matrix, row, column) : matrix;
}

/* Where a row of the batch lies in the table. */
PORTABLE size_t table_row(const struct op_call *call, int row)
{
    return call->rows ? call->rows[row] : call->first_row + (size_t)row;
}

struct level_reader {
    const uint32_t *codes, *features, *starts;
    size_t stride;
};

PORTABLE struct level_reader levels_at(const struct op_call *call,
                                       const struct level_lookup *levels)
{
    return (struct level_reader){integers_at(call, levels->codes),
                                 integers_at(call, levels->features),
                                 integers_at(call, levels->starts), levels->codes.stride};
}

PORTABLE size_t level_of(const struct level_reader *reader, size_t row, int feature)
{
    return reader->starts[feature] +
           reader->codes[row * reader->stride + reader->features[feature]];
}

/* ---- Products and maps ---- */

/* An epilogue with its operands found in memory, for one call. */
struct epilogue_view {
    struct matrix out, factor, slope;
    const float *bias;
    bool accumulate, linear, drops;
    enum activation activation;
    struct dropout dropout;
};

PORTABLE struct epilogue_view epilogue_at(const struct op_call *call,
                                          const struct epilogue *epilogue)
{
    struct epilogue_view bound = {
        .out = matrix_at(call, epilogue->out),
        .factor = optional_at(call, epilogue->factor),
        .slope = optional_at(call, epilogue->slope),
        .bias = optional_at(call, epilogue->bias).data,
        .accumulate = epilogue->accumulate,
        .linear = epilogue_is_linear(epilogue),
        .drops = epilogue->dropout > 0,
        .activation = epilogue->activation,
    };
    if (bound.drops) {
        bound.dropout =
            dropout_for(epilogue->dropout, epilogue->layer, call->key, call->step->number);
        bound.dropout.row_seed += (uint32_t)call->share.before;
    }
    return bound;
}

/* ---- Losses ---- */

/* A struct loss_op, ready for one call. */
struct loss_view {
    struct matrix logits, offset, truth, gradient;
    const float *weights, *class_weights, *class_shifts, *levels;
    float scale;
};

PORTABLE struct loss_view loss_at(const struct op_call *call, const struct loss_op *loss)
{
    struct matrix classes = optional_at(call, loss->class_weights);
    int batch_rows = call->share.before + call->row_count + call->share.after;
    return (struct loss_view){
        .logits = matrix_at(call, loss->logits),
        .offset = optional_at(call, loss->offset),
        .truth = optional_at(call, loss->truth),
        .gradient = matrix_at(call, loss->gradient),
        .weights = optional_at(call, loss->weights).data,
        .class_weights = classes.data,
        .class_shifts = classes.data ? row_of(classes, 1) : NULL,
        .levels = optional_at(call, loss->levels).data,
        .scale = loss->mean ? loss->scale / (float)batch_rows : loss->scale,
    };
}

PORTABLE float loss_weight(const struct loss_view *view, size_t source)
{
    return view->weights ? view->scale * view->weights[source] : view->scale;
}

/* `source` is the row's place in the table. */
PORTABLE float loss_logit(const struct loss_view *view, int row, size_t source, int column)
{
    float logit = row_of(view->logits, row)[column];
    return view->offset.data ? logit + row_of(view->offset, source)[column] : logit;
}

PORTABLE void put_gradient(const struct op *op, float *gradient, float value)
{
    *gradient = op->loss.distill ? *gradient + value : value;
}

/* ---- Updates ---- */

/* A struct update_op, ready for one call. */
struct updater {
    float *weights, *gradients, *momenta, *squares;
    struct update_rule rule;
};

PORTABLE struct updater updater_at(const struct op_call *call, const struct update_op *update)
{
    const float *clip = optional_at(call, update->clip).data;
    return (struct updater){
        .weights = floats_at(call, update->weights),
        .gradients = floats_at(call, update->gradients),
        .momenta = optional_at(call, update->momenta).data,
        .squares = optional_at(call, update->squares).data,
        .rule = update_rule_for(update, call->step, clip ? *clip : 1),
    };
}
