/* The definitions of the operations that change weights. */
#include "adanet/compute/cpu/kernels.h"
#include "adanet/compute/plain.h"

static void clip(const struct op *op, const struct op_call *call)
{
    double squares = sum_of_squares(floats_at(call, op->clip.gradients), op->clip.count);
    *floats_at(call, op->clip.out) = clip_factor(squares, op->clip.limit);
}

static void update(const struct op *op, const struct op_call *call)
{
    struct updater updater = updater_at(call, &op->update);
    update_range(&updater, 0, op->update.count);
}

/* Does nothing unless the level is marked in `used`. */
static void update_level(const struct updater *updater, float *used, size_t level, size_t units)
{
    if (used[level] == 0)
        return;
    update_range(updater, level * units, (level + 1) * units);
    for (size_t i = level * units; i < (level + 1) * units; i++)
        updater->gradients[i] = 0;
    used[level] = 0;
}

static void update_levels(const struct op *op, const struct op_call *call)
{
    struct updater updater = updater_at(call, &op->update);
    struct level_reader levels = levels_at(call, &op->update.levels);
    float *used = floats_at(call, op->update.used);
    for (int r = 0; r < call->row_count; r++)
        for (int f = 0; f < op->update.levels.feature_count; f++)
            update_level(&updater, used, level_of(&levels, table_row(call, r), f),
                         (size_t)op->columns);
}

static void update_marked(const struct op *op, const struct op_call *call)
{
    struct updater updater = updater_at(call, &op->update);
    size_t units = (size_t)op->columns;
    for (size_t level = 0; level < op->update.count / units; level++)
        update_level(&updater, floats_at(call, op->update.used), level, units);
}

static void average(const struct op *op, const struct op_call *call)
{
    const float *weights = floats_at(call, op->average.weights);
    float *averaged = floats_at(call, op->average.average);
    float rate = average_rate(&op->average, call->step);
    for (size_t i = 0; rate != 0 && i < op->average.count; i++)
        averaged[i] += rate * (weights[i] - averaged[i]);
}

void install_plain_updates(struct kernels *kernels)
{
    kernels->run[OP_CLIP] = clip;
    kernels->run[OP_UPDATE] = update;
    kernels->run[OP_UPDATE_LEVELS] = update_levels;
    kernels->run[OP_UPDATE_MARKED] = update_marked;
    kernels->run[OP_AVERAGE] = average;
}
