/* How a kernel on any device walks a batch's terms, and the plain loops over them. */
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
        levels_at(call, &op->bag.bags), (const struct term *)optional_at(call, op->bag.terms).data,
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

PORTABLE void bag_value(const struct op *op, const struct op_call *call,
                        const struct bag_reader *reader, int row, int unit)
{
    struct matrix table = matrix_at(call, op->bag.table);
    struct term term;
    float sum = 0;
    for (int f = 0; f < reader->feature_count; f++) {
        struct bag_view bag = bag_of(reader, call, row, f);
        for (uint32_t i = bag.first; i < bag.end; i++)
            if (bag_term(reader, &bag, i, &term))
                sum += term.value * row_of(table, term.index)[unit];
    }
    row_of(matrix_at(call, op->bag.values), row)[unit] = sum;
}

/* For the rows of the table that leave `part` when divided by `part_count`, a power of two. No two
 * parts write to one place. */
PORTABLE void bag_gradient_part(const struct op *op, const struct op_call *call,
                                const struct bag_reader *reader, int unit, uint32_t part,
                                uint32_t part_count)
{
    struct matrix table = matrix_at(call, op->bag.table);
    struct term term;
    for (int r = 0; r < call->row_count; r++) {
        float pull = row_of(matrix_at(call, op->bag.values), r)[unit];
        for (int f = 0; f < reader->feature_count; f++) {
            struct bag_view bag = bag_of(reader, call, r, f);
            for (uint32_t i = bag.first; i < bag.end; i++) {
                if (!bag_term(reader, &bag, i, &term) || (term.index & (part_count - 1)) != part)
                    continue;
                row_of(table, term.index)[unit] += term.value * pull;
                if (unit == 0)
                    floats_at(call, op->bag.used)[term.index] = 1;
            }
        }
    }
}
