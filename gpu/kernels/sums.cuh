/* Sums over the batch, which give parameters their gradients. */
#pragma once

#include "adanet/compute/bags.h"
#include "adanet/compute/plain.h"
#include "gpu/kernels/threads.cuh"

/* A block takes a tile of columns, and as many rows at once as its threads cover. */
ROUTINE(column_sum)
{
    struct matrix in = matrix_at(call, op->column_sum.in);
    struct matrix factor = optional_at(call, op->column_sum.factor);
    int columns = op->columns, width = tile_width(columns), thread = (int)threadIdx.x;
    EACH_BY_BLOCK (tile, tile_count(columns)) {
        int c = (int)tile * WARP_THREADS + thread % width;
        float sum = 0;
        for (int r = thread / width; c < columns && r < call->row_count; r += BLOCK_THREADS / width)
            sum += row_of(in, r)[c] * (factor.data ? row_of(factor, r)[c] : 1);
        sum = (float)block_sum(sum, width);
        if (thread < width && c < columns)
            floats_at(call, op->column_sum.out)[c] = sum;
    }
}

/* A warp takes one unit of one feature. */
ROUTINE(embed_gradient)
{
    struct level_reader levels = levels_at(call, &op->embed.levels);
    struct matrix table = matrix_at(call, op->embed.table);
    struct matrix pulls = matrix_at(call, op->embed.values);
    float *used = floats_at(call, op->embed.used);
    int features = op->embed.levels.feature_count;
    EACH_BY_WARP (column, cell_count(1, features, op->columns)) {
        struct cell at = cell_of(column, features, op->columns);
        for (int first = 0; first < call->row_count; first += WARP_THREADS) {
            int r = first + lane();
            bool has_row = r < call->row_count;
            size_t level = has_row ? level_of(&levels, table_row(call, r), at.feature) : 0;
            warp_add(has_row ? row_of(table, level) + at.unit : NULL,
                     has_row ? row_of(pulls, r)[column] : 0, warp_peers(has_row, (uint32_t)level));
            if (has_row && at.unit == 0)
                used[level] = 1;
        }
    }
}

/* ---- Bags ---- */

enum { LISTED_TERMS = 4 * BLOCK_THREADS };

struct listed_term {
    struct term term;
    int row;
};

/* Counts the row's terms that are the owner's. Given a list, it writes them there from `place` on,
 * as far as they fall inside it. */
DEVICE int list_terms(const struct bag_reader *reader, const struct op_call *call, int row,
                      size_t owner, struct listed_term *list, int place)
{
    int first = place;
    for (int f = 0; row < call->row_count && f < reader->feature_count; f++) {
        struct bag_view terms = bag_of(reader, call, row, f);
        struct term term;
        for (uint32_t i = terms.first; i < terms.end; i++) {
            if (!bag_term(reader, &terms, i, &term) || term.index % BAG_OWNERS != owner)
                continue;
            if (list && place >= 0 && place < LISTED_TERMS)
                list[place] = (struct listed_term){term, row};
            place++;
        }
    }
    return place - first;
}

/* A warp takes one unit. */
DEVICE void add_terms(const struct op *op, const struct op_call *call,
                      const struct listed_term *list, int count)
{
    struct matrix table = matrix_at(call, op->bag.table), pulls = matrix_at(call, op->bag.values);
    float *used = floats_at(call, op->bag.used);
    for (int first = 0; warp() < op->columns && first < count; first += WARP_THREADS) {
        bool has_term = first + lane() < count;
        struct listed_term own = list[has_term ? first + lane() : 0];
        unsigned peers = warp_peers(has_term, own.term.index);
        for (int unit = warp(); unit < op->columns; unit += BLOCK_WARPS)
            warp_add(has_term ? row_of(table, own.term.index) + unit : NULL,
                     own.term.value * row_of(pulls, own.row)[unit], peers);
        if (warp() == 0)
            used[own.term.index] = 1;
    }
}

/* A block owns some rows of the table. Its threads list the batch's terms that select those, in the
 * batch's order, and then add them. */
ROUTINE(bag_gradient)
{
    __shared__ struct listed_term list[LISTED_TERMS];
    struct bag_reader reader = bags_at(call, op);
    EACH_BY_BLOCK (owner, BAG_OWNERS) {
        for (int first = 0; first < call->row_count; first += BLOCK_THREADS) {
            int row = first + (int)threadIdx.x, total = 0;
            int count = list_terms(&reader, call, row, owner, NULL, 0);
            int before = block_scan(count, &total);
            for (int done = 0; done < total; done += LISTED_TERMS) {
                if (before + count > done && before < done + LISTED_TERMS)
                    list_terms(&reader, call, row, owner, list, before - done);
                __syncthreads();
                add_terms(op, call, list, MIN(total - done, (int)LISTED_TERMS));
                __syncthreads();
            }
        }
    }
}

/* ---- Numbers ---- */

/* This lane's run of a feature's bins, for a scan over them all. */
struct bin_run {
    int first, end;
};

DEVICE struct bin_run bin_run_of(int bin_count)
{
    int each = tile_count(bin_count);
    return (struct bin_run){MIN(lane() * each, bin_count), MIN((lane() + 1) * each, bin_count)};
}

/* In this and the next, a warp takes one unit of one feature. */
ROUTINE(running_sums)
{
    const struct piecewise_op *curves = &op->piecewise;
    const uint32_t *starts = integers_at(call, curves->starts);
    EACH_BY_WARP (column, cell_count(1, curves->feature_count, op->columns)) {
        struct cell at = cell_of(column, curves->feature_count, op->columns);
        int start = (int)starts[at.feature];
        struct matrix slopes = corner(matrix_at(call, curves->slopes), start, at.unit);
        struct matrix sums = corner(matrix_at(call, curves->sums), start, at.unit);
        struct bin_run run = bin_run_of((int)starts[at.feature + 1] - start);
        float own = 0;
        for (int bin = run.first; bin < run.end; bin++)
            own += *row_of(slopes, bin);
        float sum =
            (float)warp_scan(own) + row_of(matrix_at(call, curves->bias), at.feature)[at.unit];
        for (int bin = run.first; bin < run.end; bin++) {
            *row_of(sums, bin) = sum;
            sum += *row_of(slopes, bin);
        }
    }
}

/* For each bin, the sum of its rows' pulls, and that of each pull times its row's share. */
struct histogram {
    float whole[MAX_BINS], partial[MAX_BINS];
};

DEVICE void fill_histogram(struct histogram *histogram, const struct op *op,
                           const struct op_call *call, struct cell at, uint32_t start)
{
    const struct piecewise_op *curves = &op->piecewise;
    struct matrix bins = corner(matrix_at(call, curves->bins), 0, at.feature);
    struct matrix shares = corner(matrix_at(call, curves->shares), 0, at.feature);
    struct matrix pulls =
        corner(matrix_at(call, curves->values), 0, at.feature * op->columns + at.unit);
    for (int first = 0; first < call->row_count; first += WARP_THREADS) {
        bool has_row = first + lane() < call->row_count;
        int r = has_row ? first + lane() : first;
        uint32_t bin = *(const uint32_t *)row_of(bins, r) - start;
        float pull = *row_of(pulls, r), share = *row_of(shares, r);
        unsigned peers = warp_peers(has_row, bin);
        warp_add(has_row ? &histogram->whole[bin] : NULL, pull, peers);
        warp_add(has_row ? &histogram->partial[bin] : NULL, share * pull, peers);
    }
}

/* A slope lifts the rows in later bins in full and those in its own by their share, so the scan
 * runs from the last bin back. The bias lifts them all. */
ROUTINE(piecewise_gradient)
{
    __shared__ struct histogram histograms[BLOCK_WARPS];
    struct histogram *histogram = &histograms[warp()];
    const struct piecewise_op *curves = &op->piecewise;
    const uint32_t *starts = integers_at(call, curves->starts);
    EACH_BY_WARP (column, cell_count(1, curves->feature_count, op->columns)) {
        struct cell at = cell_of(column, curves->feature_count, op->columns);
        int start = (int)starts[at.feature], count = (int)starts[at.feature + 1] - start;
        ACROSS (bin, count)
            histogram->whole[bin] = histogram->partial[bin] = 0;
        fill_histogram(histogram, op, call, at, (uint32_t)start);
        __syncwarp();

        struct matrix slopes = corner(matrix_at(call, curves->slopes), start, at.unit);
        struct bin_run run = bin_run_of(count);
        float own = 0;
        for (int bin = count - 1 - run.first; bin >= count - run.end; bin--)
            own += histogram->whole[bin];
        float later = (float)warp_scan(own);
        for (int bin = count - 1 - run.first; bin >= count - run.end; bin--) {
            *row_of(slopes, bin) = later + histogram->partial[bin];
            later += histogram->whole[bin];
        }
        if (lane() == WARP_THREADS - 1)
            row_of(matrix_at(call, curves->bias), at.feature)[at.unit] = later;
        __syncwarp();
    }
}

/* One wave of one feature, over the batch. */
struct wave {
    struct matrix x, pulls; /* from the feature's first column */
    float frequency, phase;
    size_t index;
};

DEVICE void mix_gradient(const struct op *op, const struct op_call *call, const struct wave *wave,
                         int unit)
{
    float sum = 0;
    ACROSS (r, call->row_count)
        sum += row_of(wave->pulls, r)[unit] *
               cosf(TWO_PI * wave->frequency * *row_of(wave->x, r) + wave->phase);
    sum = warp_sum(sum, 1, tile_width(call->row_count));
    if (lane() == 0)
        row_of(matrix_at(call, op->periodic.gradients.kernel), wave->index)[unit] = sum;
}

DEVICE void angle_gradient(const struct op *op, const struct op_call *call, const struct wave *wave)
{
    const float *mix = row_of(matrix_at(call, op->periodic.weights.kernel), wave->index);
    float by_frequency = 0, by_phase = 0;
    ACROSS (r, call->row_count) {
        float x = *row_of(wave->x, r), by_wave = 0;
        for (int u = 0; u < op->columns; u++)
            by_wave += row_of(wave->pulls, r)[u] * mix[u];
        float by_angle = -sinf(TWO_PI * wave->frequency * x + wave->phase) * by_wave;
        by_phase += by_angle;
        by_frequency += by_angle * TWO_PI * x;
    }
    by_frequency = warp_sum(by_frequency, 1, tile_width(call->row_count));
    by_phase = warp_sum(by_phase, 1, tile_width(call->row_count));
    if (lane() == 0) {
        floats_at(call, op->periodic.gradients.frequency)[wave->index] = by_frequency;
        floats_at(call, op->periodic.gradients.phase)[wave->index] = by_phase;
    }
}

/* For each wave, a warp per unit and one more for its frequency and phase. */
ROUTINE(periodic_gradient)
{
    const struct periodic_op *waves = &op->periodic;
    EACH_BY_WARP (i, cell_count(op->columns + 1, waves->feature_count, waves->frequencies)) {
        struct cell at = cell_of(i, waves->feature_count, waves->frequencies);
        size_t w = (size_t)at.feature * waves->frequencies + at.unit;
        struct wave wave = {
            .x = corner(matrix_at(call, waves->x), 0, at.feature),
            .pulls = corner(matrix_at(call, waves->values), 0, at.feature * op->columns),
            .frequency = floats_at(call, waves->weights.frequency)[w],
            .phase = floats_at(call, waves->weights.phase)[w],
            .index = w,
        };
        if (at.row < op->columns)
            mix_gradient(op, call, &wave, at.row);
        else
            angle_gradient(op, call, &wave);
    }
}
