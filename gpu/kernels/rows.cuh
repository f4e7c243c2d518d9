/* Operations in which a row of the batch depends on no other. A warp takes the same rows in each,
 * with its lanes across the columns. */
#pragma once

#include "adanet/compute/bags.h"
#include "adanet/compute/plain.h"
#include "gpu/kernels/threads.cuh"

#define EACH_ROW(r)                                                                 \
    for (int32_t r = (int)crew.block * BLOCK_WARPS + warp(); (r) < call->row_count; \
         (r) += (int)crew.blocks * BLOCK_WARPS)

/* ---- Inputs ---- */

ROUTINE(pick)
{
    struct matrix table = matrix_at(call, op->pick.table);
    struct matrix out = matrix_at(call, op->pick.out);
    const uint32_t *features = (const uint32_t *)optional_at(call, op->pick.features).data;
    EACH_ROW (r) {
        const float *in = row_of(table, table_row(call, r));
        ACROSS (c, op->columns)
            row_of(out, r)[c] = picked(in[features ? (int)features[c] : c], op->pick.mode);
    }
}

ROUTINE(indicate)
{
    struct level_reader levels = levels_at(call, &op->indicate.levels);
    struct matrix out = matrix_at(call, op->indicate.out);
    int features = op->indicate.levels.feature_count;
    EACH_ROW (r)
        ACROSS (level, (int)levels.starts[features])
            row_of(out, r)[level] = 0;
    __syncwarp();
    EACH_ROW (r)
        ACROSS (f, features)
            row_of(out, r)[level_of(&levels, table_row(call, r), f)] = 1;
}

ROUTINE(embed)
{
    struct level_reader levels = levels_at(call, &op->embed.levels);
    struct matrix table = matrix_at(call, op->embed.table);
    struct matrix values = matrix_at(call, op->embed.values);
    int units = op->columns;
    EACH_ROW (r)
        ACROSS (c, op->embed.levels.feature_count * units)
            row_of(values, r)[c] =
                row_of(table, level_of(&levels, table_row(call, r), c / units))[c % units];
}

/* With few units, the warp takes several terms at once. */
ROUTINE(bag)
{
    struct bag_reader reader = bags_at(call, op);
    struct matrix table = matrix_at(call, op->bag.table);
    struct matrix values = matrix_at(call, op->bag.values);
    int units = op->columns, width = tile_width(units);
    EACH_ROW (r) {
        for (int tile = 0; tile < tile_count(units); tile++) {
            int unit = tile * WARP_THREADS + lane() % width;
            float sum = 0;
            for (int f = 0; unit < units && f < reader.feature_count; f++) {
                struct bag_view terms = bag_of(&reader, call, r, f);
                struct term term;
                for (uint32_t i = terms.first + lane() / width; i < terms.end;
                     i += WARP_THREADS / width)
                    if (bag_term(&reader, &terms, i, &term))
                        sum += term.value * row_of(table, term.index)[unit];
            }
            sum = warp_sum(sum, width, WARP_THREADS);
            if (lane() < width && unit < units)
                row_of(values, r)[unit] = sum;
        }
    }
}

ROUTINE(piecewise)
{
    const struct piecewise_op *curves = &op->piecewise;
    const uint32_t *starts = integers_at(call, curves->starts);
    const float *edges = floats_at(call, curves->edges);
    struct matrix numbers = matrix_at(call, curves->x), values = matrix_at(call, curves->values);
    struct matrix slopes = matrix_at(call, curves->slopes), sums = matrix_at(call, curves->sums);
    struct matrix bins = matrix_at(call, curves->bins), shares = matrix_at(call, curves->shares);
    int units = op->columns;
    EACH_ROW (r) {
        ACROSS (f, curves->feature_count) {
            float x = row_of(numbers, r)[f];
            uint32_t bin = find_bin(edges + f, starts[f], starts[f + 1], x);
            ((uint32_t *)row_of(bins, r))[f] = bin;
            row_of(shares, r)[f] = bin_share(edges + f + bin, x);
        }
    }
    __syncwarp();
    EACH_ROW (r) {
        ACROSS (c, curves->feature_count * units) {
            uint32_t bin = ((const uint32_t *)row_of(bins, r))[c / units];
            row_of(values, r)[c] = row_of(sums, bin)[c % units] +
                                   row_of(shares, r)[c / units] * row_of(slopes, bin)[c % units];
        }
    }
}

ROUTINE(periodic)
{
    const struct periodic_op *waves = &op->periodic;
    const float *frequency = floats_at(call, waves->weights.frequency);
    const float *phase = floats_at(call, waves->weights.phase);
    struct matrix mix = matrix_at(call, waves->weights.kernel), bias = matrix_at(call, waves->bias);
    struct matrix numbers = matrix_at(call, waves->x), values = matrix_at(call, waves->values);
    int units = op->columns, count = waves->frequencies;
    EACH_ROW (r) {
        ACROSS (c, waves->feature_count * units) {
            int f = c / units, unit = c % units;
            float x = row_of(numbers, r)[f], sum = row_of(bias, f)[unit];
            for (size_t w = (size_t)f * count; w < (size_t)(f + 1) * count; w++)
                sum += cosf(TWO_PI * frequency[w] * x + phase[w]) * row_of(mix, w)[unit];
            row_of(values, r)[c] = sum;
        }
    }
}

/* ---- Layers ---- */

/* What a map or a product sends through its epilogue. Without data, `in` is all zeros. */
struct mapping {
    struct matrix in;
    struct epilogue_view epilogue;
};

DEVICE struct mapping mapping_at(const struct op *op, const struct op_call *call, struct crew crew)
{
    bool is_map = op->kind == OP_MAP;
    struct matrix in = {NULL, product_stride(op)};
    if (is_map)
        in = matrix_at(call, op->map.in);
    else if (product_depth(op, call->row_count) > 0)
        in.data = crew.cursor->temporary;
    return (struct mapping){in,
                            epilogue_at(call, is_map ? &op->map.epilogue : &op->product.epilogue)};
}

DEVICE void map_value(const struct mapping *mapping, int row, int column)
{
    float x = mapping->in.data ? row_of(mapping->in, row)[column] : 0;
    epilogue_value(&mapping->epilogue, x, row, column);
}

ROUTINE(map_rows)
{
    struct mapping mapping = mapping_at(op, call, crew);
    EACH_ROW (r)
        ACROSS (c, op->columns)
            map_value(&mapping, r, c);
}

ROUTINE(normalize)
{
    int columns = op->columns, width = tile_width(columns);
    EACH_ROW (r) {
        const float *values = row_of(matrix_at(call, op->normalize.values), r);
        float *normalized = row_of(matrix_at(call, op->normalize.normalized), r);
        float sum = 0, squares = 0;
        ACROSS (c, columns)
            sum += values[c];
        float mean = warp_sum(sum, 1, width) / (float)columns;
        ACROSS (c, columns)
            squares += (values[c] - mean) * (values[c] - mean);
        float scale = 1 / sqrtf(warp_sum(squares, 1, width) / (float)columns + NORM_EPSILON);
        ACROSS (c, columns)
            normalized[c] = (values[c] - mean) * scale;
        if (lane() == 0)
            *row_of(matrix_at(call, op->normalize.scale), r) = scale;
    }
}

ROUTINE(normalize_gradient)
{
    int columns = op->columns, width = tile_width(columns);
    EACH_ROW (r) {
        float *pulls = row_of(matrix_at(call, op->normalize.values), r);
        const float *normalized = row_of(matrix_at(call, op->normalize.normalized), r);
        float scale = *row_of(matrix_at(call, op->normalize.scale), r), sum = 0, along = 0;
        ACROSS (c, columns) {
            sum += pulls[c];
            along += pulls[c] * normalized[c];
        }
        sum = warp_sum(sum, 1, width);
        along = warp_sum(along, 1, width);
        ACROSS (c, columns)
            pulls[c] = scale * (pulls[c] - (sum + along * normalized[c]) / (float)columns);
    }
}

ROUTINE(read_out)
{
    for (int k = 0; k < crew.cursor->readout_count; k++) {
        struct readout readout = crew.cursor->readouts[k];
        struct matrix from = matrix_at(call, readout.from);
        float *to = readout.values + crew.cursor->rows_before * readout.columns;
        EACH_ROW (r)
            ACROSS (c, readout.columns)
                to[(size_t)r * readout.columns + c] = row_of(from, r)[c];
    }
}
