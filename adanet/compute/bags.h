/* How a kernel on any device walks a batch's terms. */
#pragma once

#include "adanet/compute/call.h"
#include "adanet/data/terms/bag.h"

/* A struct bag_op, ready for one call. */
struct bag_reader {
    struct level_reader bags;
    const struct term *terms;
    int feature_count, rows_before;
    struct dropout dropout;
};

PORTABLE struct bag_reader bags_at(const struct op_call *call, const struct op *op)
{
    return (struct bag_reader){
        levels_at(call, &op->bag.bags), (const struct term *)call->spaces[op->bag.terms.space],
        op->bag.bags.feature_count, call->share.before,
        dropout_for(op->bag.dropout, op->layer, call->key, call->step->number)};
}

/* The terms of one row's bag, and its feature's run of the table. */
struct bag_view {
    uint32_t first, end;
    uint32_t first_level, level_count;
    uint32_t row_key;
};

PORTABLE struct bag_view bag_of(const struct bag_reader *reader, const struct op_call *call,
                                int row, int feature)
{
    const struct level_reader *bags = &reader->bags;
    const struct bag *bag =
        (const struct bag *)(bags->codes + table_row(call, row) * bags->stride) +
        bags->features[feature];
    return (struct bag_view){bag->first, bag->first + bag->count, bags->starts[feature],
                             bags->starts[feature + 1] - bags->starts[feature],
                             dropout_key(reader->dropout.row_seed, reader->rows_before + row)};
}

/* Gives the term at `position` with its row of the table as its index, and tells whether it counts:
 * it may lie beyond the table, or be dropped out. */
PORTABLE bool bag_term(const struct bag_reader *reader, const struct bag_view *bag,
                       uint32_t position, struct term *out)
{
    struct term term = reader->terms[position];
    out->index = bag->first_level + term.index;
    out->value = term.value * reader->dropout.scale;
    uint32_t keys = bag->row_key ^ (out->index + reader->dropout.column_seed) * DROPOUT_MIXER;
    return (term.index < bag->level_count) &
           ((int32_t)(keys * DROPOUT_MIXER) >= reader->dropout.threshold);
}
