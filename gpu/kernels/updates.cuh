/* Clipping, the optimizers' steps, and averages of weights. */
#pragma once

#include "adanet/compute/bags.h"
#include "adanet/compute/plain.h"
#include "gpu/kernels/threads.cuh"

ROUTINE(sum_squares)
{
    const float *gradients = floats_at(call, op->clip.gradients);
    size_t parts = clip_parts(op), count = op->clip.count;
    EACH_BY_BLOCK (part, parts) {
        double sum = 0;
        for (size_t i = part * BLOCK_THREADS + threadIdx.x; i < count; i += parts * BLOCK_THREADS)
            sum += (double)gradients[i] * gradients[i];
        sum = block_sum(sum, 1);
        if (threadIdx.x == 0)
            ((double *)crew.cursor->temporary)[part] = sum;
    }
}

/* For one block. */
ROUTINE(clip)
{
    double sum = 0;
    EACH (part, clip_parts(op))
        sum += ((const double *)crew.cursor->temporary)[part];
    sum = block_sum(sum, 1);
    if (threadIdx.x == 0)
        *floats_at(call, op->clip.out) = clip_factor(sum, op->clip.limit);
}

/* Adam's corrections take powers and a root in double precision, so one thread works them out. */
DEVICE struct updater block_updater(const struct op *op, const struct op_call *call)
{
    __shared__ struct updater updater;
    if (threadIdx.x == 0)
        updater = updater_at(call, &op->update);
    __syncthreads();
    return updater;
}

ROUTINE(update)
{
    struct updater updater = block_updater(op, call);
    EACH (i, op->update.count)
        update_range(&updater, i, i + 1);
}

/* Each lane with a level tries for its mark, and then the warp shares the words of those that it
 * has won. Of several lanes in the grid that bring one level any may win, as each would do the
 * same. */
DEVICE void warp_update(const struct op *op, const struct op_call *call,
                        const struct updater *updater, bool has_level, uint32_t level)
{
    __shared__ uint32_t won[BLOCK_WARPS][WARP_THREADS];
    bool wins = has_level && atomicExch(floats_at(call, op->update.used) + level, 0.0f) != 0;
    unsigned winners = __ballot_sync(WHOLE_WARP, wins);
    if (wins)
        won[warp()][__popc(winners & ((1U << lane()) - 1))] = level;
    __syncwarp();
    int units = op->columns;
    ACROSS (i, __popc(winners) * units) {
        size_t word = (size_t)won[warp()][i / units] * units + i % units;
        update_range(updater, word, word + 1);
        updater->gradients[word] = 0;
    }
    __syncwarp();
}

ROUTINE(update_levels)
{
    struct updater updater = block_updater(op, call);
    struct level_reader levels = levels_at(call, &op->update.levels);
    int features = op->update.levels.feature_count;
    size_t count = cell_count(call->row_count, features, 1);
    EACH_BY_WARP (tile, (count + WARP_THREADS - 1) / WARP_THREADS) {
        size_t i = tile * WARP_THREADS + lane();
        struct cell at = cell_of(i, features, 1);
        size_t level = i < count ? level_of(&levels, table_row(call, at.row), at.feature) : 0;
        warp_update(op, call, &updater, i < count, (uint32_t)level);
    }
}

/* A block takes a bag. Dropout needs no heed, as the terms that it left out have no mark. */
ROUTINE(update_terms)
{
    struct updater updater = block_updater(op, call);
    struct bag_reader reader = {levels_at(call, &op->update.levels),
                                (const struct term *)call->spaces[SPACE_TERMS],
                                op->update.levels.feature_count, 0, dropout_for(0, 0, 0, 0)};
    EACH_BY_BLOCK (i, cell_count(call->row_count, reader.feature_count, 1)) {
        struct cell at = cell_of(i, reader.feature_count, 1);
        struct bag_view terms = bag_of(&reader, call, at.row, at.feature);
        for (uint32_t first = terms.first + warp() * WARP_THREADS; first < terms.end;
             first += BLOCK_THREADS) {
            struct term term = {0, 0};
            bool has_term =
                first + lane() < terms.end && bag_term(&reader, &terms, first + lane(), &term);
            warp_update(op, call, &updater, has_term, term.index);
        }
    }
}

ROUTINE(average)
{
    const float *weights = floats_at(call, op->average.weights);
    float *averaged = floats_at(call, op->average.average);
    float rate = average_rate(&op->average, call->step);
    EACH (i, rate != 0 ? op->average.count : 0)
        averaged[i] += rate * (weights[i] - averaged[i]);
}
