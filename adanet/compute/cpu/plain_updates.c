/* The definitions of the operations that change weights. */
#include <string.h>

#include "adanet/compute/cpu/kernels.h"

static void clip(const struct op *op, const struct call *call)
{
    double squares = sum_of_squares(floats_at(call, op->clip.gradients), op->clip.count);
    *floats_at(call, op->clip.out) = clip_factor(squares, op->clip.limit);
}

static void update_range(const struct updater *updater, size_t first, size_t end)
{
    const struct update_rule rule = updater->rule;
    for (size_t i = first; i < end; i++) {
        float weight = updater->weights[i];
        float sign = (float)((weight > 0) - (weight < 0));
        float gradient =
            rule.clip * updater->gradients[i] + rule.l1 * sign + rule.coupled_decay * weight;
        float move = gradient;
        if (updater->momenta) {
            move = rule.momentum_kept * updater->momenta[i] + rule.momentum_added * gradient;
            updater->momenta[i] = move;
        }
        if (updater->squares) {
            float *square = &updater->squares[i];
            *square = rule.square_kept * *square + rule.square_added * gradient * gradient;
            move /= sqrtf(*square) + rule.epsilon;
        }
        updater->weights[i] = rule.shrink * weight - rule.rate * move;
    }
}

static void update(const struct op *op, const struct call *call)
{
    struct updater updater = updater_at(call, &op->update);
    update_range(&updater, 0, op->update.count);
}

static void update_levels(const struct op *op, const struct call *call)
{
    struct updater updater = updater_at(call, &op->update);
    struct level_reader levels = levels_at(call, &op->update.levels);
    float *used = floats_at(call, op->update.used);
    size_t units = (size_t)op->columns;
    for (int r = 0; r < call->row_count; r++) {
        for (int f = 0; f < op->update.levels.feature_count; f++) {
            size_t level = level_of(&levels, table_row(call, r), f);
            if (used[level] == 0)
                continue;
            update_range(&updater, level * units, (level + 1) * units);
            memset(updater.gradients + level * units, 0, units * sizeof(float));
            used[level] = 0;
        }
    }
}

static void average(const struct op *op, const struct call *call)
{
    const float *weights = floats_at(call, op->average.weights);
    float *averaged = floats_at(call, op->average.average);
    float rate = call->step->averaging_rate;
    for (size_t i = 0; rate != 0 && i < op->average.count; i++)
        averaged[i] += rate * (weights[i] - averaged[i]);
}

void install_plain_updates(struct kernels *kernels)
{
    kernels->run[OP_CLIP] = clip;
    kernels->run[OP_UPDATE] = update;
    kernels->run[OP_UPDATE_LEVELS] = update_levels;
    kernels->run[OP_AVERAGE] = average;
}
