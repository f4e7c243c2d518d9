/* Clipping, the optimizers' steps, and averages of weights. */
#pragma once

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

/* Tells whether the candidate's level is this thread's to update. Of several rows that select one
 * level any may win, as each would do the same. */
DEVICE bool claim_level(const struct op *op, const struct op_call *call, size_t candidate,
                        uint32_t *level)
{
    *level = (uint32_t)candidate;
    if (op->kind == OP_UPDATE_LEVELS) {
        struct level_reader levels = levels_at(call, &op->update.levels);
        struct cell at = cell_of(candidate, op->update.levels.feature_count, 1);
        *level = (uint32_t)level_of(&levels, table_row(call, at.row), at.feature);
    }
    float *mark = floats_at(call, op->update.used) + *level;
    return (op->kind == OP_UPDATE_LEVELS || *mark != 0) && atomicExch(mark, 0.0f) != 0;
}

/* Each lane tries for a level, and then the warp shares the words of those that it has won. */
ROUTINE(update_levels)
{
    __shared__ uint32_t won[BLOCK_WARPS][WARP_THREADS];
    struct updater updater = block_updater(op, call);
    size_t count = update_candidates(op, (size_t)call->row_count);
    int units = op->columns;
    EACH_BY_WARP (tile, (count + WARP_THREADS - 1) / WARP_THREADS) {
        size_t candidate = tile * WARP_THREADS + lane();
        uint32_t level = 0;
        bool wins = candidate < count && claim_level(op, call, candidate, &level);
        unsigned winners = __ballot_sync(WHOLE_WARP, wins);
        if (wins)
            won[warp()][__popc(winners & ((1U << lane()) - 1))] = level;
        __syncwarp();
        ACROSS (i, __popc(winners) * units) {
            size_t word = (size_t)won[warp()][i / units] * units + i % units;
            update_range(&updater, word, word + 1);
            updater.gradients[word] = 0;
        }
        __syncwarp();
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
