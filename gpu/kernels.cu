/* Every kernel. Threads share out items that do not depend on each other, with no barriers and no
 * atomics, and each sum is taken in a fixed order: results repeat to the bit. The file is also C,
 * so that the tests can run it without a GPU. */
#include "gpu/kernels.h"

#include "adanet/compute/bags.h"
#include "adanet/compute/plain.h"
#include "adanet/compute/plain_losses.h"

/* A grid constant is read in place, where another parameter would be copied for every thread. */
#define KERNEL(name)                                                                               \
    static __device__ __forceinline__ void name##_body(const struct op *op, struct cursor *cursor, \
                                                       const struct op_call *call);                \
    static __global__ void __launch_bounds__(BLOCK_THREADS)                                        \
        name(const __grid_constant__ struct op op, struct cursor *cursors)                         \
    {                                                                                              \
        struct op_call call = cursors[blockIdx.y].call;                                            \
        name##_body(&op, &cursors[blockIdx.y], &call);                                             \
    }                                                                                              \
    static __device__ __forceinline__ void name##_body(                                            \
        const struct op *op __attribute__((unused)),                                               \
        struct cursor *cursor __attribute__((unused)),                                             \
        const struct op_call *call __attribute__((unused)))

/* This thread's share of `count` items. Neighbouring threads take neighbouring items. */
#define EACH(i, count)                                                                         \
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x, end_ = (count); (i) < end_; \
         (i) += (size_t)gridDim.x * blockDim.x)

/* An item's place among rows of `features` times `units` items. */
struct cell {
    int row, feature, unit;
};

static __device__ struct cell cell_of(size_t item, int features, int units)
{
    size_t rest = item / units;
    return (struct cell){(int)(rest / features), (int)(rest % features), (int)(item % units)};
}

static __device__ size_t cell_count(int rows, int features, int units)
{
    return (size_t)rows * features * units;
}

/* ---- Inputs ---- */

KERNEL(pick)
{
    struct matrix table = matrix_at(call, op->pick.table);
    struct matrix out = matrix_at(call, op->pick.out);
    const uint32_t *features = (const uint32_t *)optional_at(call, op->pick.features).data;
    EACH (i, cell_count(call->row_count, 1, op->columns)) {
        struct cell at = cell_of(i, 1, op->columns);
        float x =
            row_of(table, table_row(call, at.row))[features ? (int)features[at.unit] : at.unit];
        row_of(out, at.row)[at.unit] = picked(x, op->pick.mode);
    }
}

KERNEL(indicate)
{
    struct level_reader levels = levels_at(call, &op->indicate.levels);
    struct matrix out = matrix_at(call, op->indicate.out);
    int features = op->indicate.levels.feature_count;
    EACH (i, cell_count(call->row_count, features, 1)) {
        struct cell at = cell_of(i, features, 1);
        size_t selected = level_of(&levels, table_row(call, at.row), at.feature);
        size_t end = levels.starts[at.feature + 1];
        for (size_t level = levels.starts[at.feature]; level < end; level++)
            row_of(out, at.row)[level] = level == selected ? 1 : 0;
    }
}

KERNEL(embed)
{
    struct level_reader levels = levels_at(call, &op->embed.levels);
    struct matrix table = matrix_at(call, op->embed.table);
    struct matrix values = matrix_at(call, op->embed.values);
    int features = op->embed.levels.feature_count;
    EACH (i, cell_count(call->row_count, features, op->columns)) {
        struct cell at = cell_of(i, features, op->columns);
        size_t level = level_of(&levels, table_row(call, at.row), at.feature);
        row_of(values, at.row)[at.feature * op->columns + at.unit] = row_of(table, level)[at.unit];
    }
}

/* The first row to select a level adds up all the rows that do. */
KERNEL(embed_gradient)
{
    struct level_reader levels = levels_at(call, &op->embed.levels);
    struct matrix table = matrix_at(call, op->embed.table);
    struct matrix values = matrix_at(call, op->embed.values);
    int features = op->embed.levels.feature_count;
    EACH (i, cell_count(call->row_count, features, op->columns)) {
        struct cell at = cell_of(i, features, op->columns);
        size_t level = level_of(&levels, table_row(call, at.row), at.feature);
        int first = 0;
        while (level_of(&levels, table_row(call, first), at.feature) != level)
            first++;
        if (first != at.row)
            continue;
        float sum = row_of(table, level)[at.unit];
        for (int r = first; r < call->row_count; r++)
            if (level_of(&levels, table_row(call, r), at.feature) == level)
                sum += row_of(values, r)[at.feature * op->columns + at.unit];
        row_of(table, level)[at.unit] = sum;
        if (at.unit == 0)
            floats_at(call, op->embed.used)[level] = 1;
    }
}

KERNEL(bag)
{
    struct bag_reader reader = bags_at(call, op);
    EACH (i, cell_count(call->row_count, 1, op->columns)) {
        struct cell at = cell_of(i, 1, op->columns);
        bag_value(op, call, &reader, at.row, at.unit);
    }
}

KERNEL(bag_gradient)
{
    struct bag_reader reader = bags_at(call, op);
    EACH (i, cell_count(BAG_THREADS, 1, op->columns)) {
        struct cell at = cell_of(i, 1, op->columns);
        bag_gradient_part(op, call, &reader, at.unit, (uint32_t)at.row, BAG_THREADS);
    }
}

KERNEL(running_sums)
{
    EACH (i, cell_count(1, op->piecewise.feature_count, op->columns)) {
        struct cell at = cell_of(i, op->piecewise.feature_count, op->columns);
        sum_slopes(&op->piecewise, call, at.feature, at.unit);
    }
}

KERNEL(piecewise)
{
    const struct piecewise_op *curves = &op->piecewise;
    const uint32_t *starts = integers_at(call, curves->starts);
    struct matrix slopes = matrix_at(call, curves->slopes);
    struct matrix sums = matrix_at(call, curves->sums);
    EACH (i, cell_count(call->row_count, curves->feature_count, op->columns)) {
        struct cell at = cell_of(i, curves->feature_count, op->columns);
        const float *edges = floats_at(call, curves->edges) + at.feature;
        float x = row_of(matrix_at(call, curves->x), at.row)[at.feature];
        uint32_t bin = find_bin(edges, starts[at.feature], starts[at.feature + 1], x);
        float share = bin_share(edges + bin, x);
        row_of(matrix_at(call, curves->values), at.row)[at.feature * op->columns + at.unit] =
            row_of(sums, bin)[at.unit] + share * row_of(slopes, bin)[at.unit];
        if (at.unit == 0) {
            ((uint32_t *)row_of(matrix_at(call, curves->bins), at.row))[at.feature] = bin;
            row_of(matrix_at(call, curves->shares), at.row)[at.feature] = share;
        }
    }
}

/* A slope lifts the rows in later bins in full and those in its own by their share. The bias is the
 * slope of a bin before the first. */
KERNEL(piecewise_gradient)
{
    const struct piecewise_op *curves = &op->piecewise;
    const uint32_t *starts = integers_at(call, curves->starts);
    struct matrix bins = matrix_at(call, curves->bins);
    struct matrix shares = matrix_at(call, curves->shares);
    struct matrix values = matrix_at(call, curves->values);
    EACH (i, cell_count(BIN_THREADS, curves->feature_count, op->columns)) {
        struct cell at = cell_of(i, curves->feature_count, op->columns);
        int first = (int)starts[at.feature], end = (int)starts[at.feature + 1];
        for (int bin = first - 1 + at.row; bin < end; bin += BIN_THREADS) {
            float sum = 0;
            for (int r = 0; r < call->row_count; r++) {
                int found = (int)((const uint32_t *)row_of(bins, r))[at.feature];
                float share = row_of(shares, r)[at.feature];
                float lift = found == bin ? share : (float)(found > bin);
                sum += lift * row_of(values, r)[at.feature * op->columns + at.unit];
            }
            if (bin < first)
                row_of(matrix_at(call, curves->bias), at.feature)[at.unit] = sum;
            else
                row_of(matrix_at(call, curves->slopes), bin)[at.unit] = sum;
        }
    }
}

KERNEL(periodic)
{
    const struct periodic_op *waves = &op->periodic;
    const float *frequency = floats_at(call, waves->weights.frequency);
    const float *phase = floats_at(call, waves->weights.phase);
    struct matrix mix = matrix_at(call, waves->weights.kernel);
    EACH (i, cell_count(call->row_count, waves->feature_count, op->columns)) {
        struct cell at = cell_of(i, waves->feature_count, op->columns);
        float x = row_of(matrix_at(call, waves->x), at.row)[at.feature];
        float sum = row_of(matrix_at(call, waves->bias), at.feature)[at.unit];
        size_t first = (size_t)at.feature * waves->frequencies;
        for (size_t w = first; w < first + waves->frequencies; w++)
            sum += cosf(TWO_PI * frequency[w] * x + phase[w]) * row_of(mix, w)[at.unit];
        row_of(matrix_at(call, waves->values), at.row)[at.feature * op->columns + at.unit] = sum;
    }
}

/* One wave of one feature, over the batch. */
struct wave {
    struct matrix x, pulls; /* from the feature's first column */
    float frequency, phase;
    size_t index;
};

static __device__ void mix_gradient(const struct op *op, const struct op_call *call,
                                    const struct wave *wave, int unit)
{
    float sum = 0;
    for (int r = 0; r < call->row_count; r++)
        sum += row_of(wave->pulls, r)[unit] *
               cosf(TWO_PI * wave->frequency * *row_of(wave->x, r) + wave->phase);
    row_of(matrix_at(call, op->periodic.gradients.kernel), wave->index)[unit] = sum;
}

static __device__ void angle_gradient(const struct op *op, const struct op_call *call,
                                      const struct wave *wave)
{
    const float *mix = row_of(matrix_at(call, op->periodic.weights.kernel), wave->index);
    float by_frequency = 0, by_phase = 0;
    for (int r = 0; r < call->row_count; r++) {
        float x = *row_of(wave->x, r);
        float by_wave = 0;
        for (int u = 0; u < op->columns; u++)
            by_wave += row_of(wave->pulls, r)[u] * mix[u];
        float by_angle = -sinf(TWO_PI * wave->frequency * x + wave->phase) * by_wave;
        by_phase += by_angle;
        by_frequency += by_angle * TWO_PI * x;
    }
    floats_at(call, op->periodic.gradients.frequency)[wave->index] = by_frequency;
    floats_at(call, op->periodic.gradients.phase)[wave->index] = by_phase;
}

/* For each wave, an item per unit and one more for its frequency and phase. */
KERNEL(periodic_gradient)
{
    const struct periodic_op *waves = &op->periodic;
    EACH (i, cell_count(op->columns + 1, waves->feature_count, waves->frequencies)) {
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

/* ---- Layers ---- */

/* Bias, activation, dropout and slope in one pass. Without data, `in` is all zeros. */
static __device__ __forceinline__ void epilogue_all(const struct op_call *call,
                                                    const struct epilogue *epilogue,
                                                    struct matrix in, int rows, int columns)
{
    struct epilogue_view bound = epilogue_at(call, epilogue);
    EACH (i, cell_count(rows, 1, columns)) {
        struct cell at = cell_of(i, 1, columns);
        epilogue_value(&bound, in.data ? row_of(in, at.row)[at.unit] : 0, at.row, at.unit);
    }
}

KERNEL(epilogue_product)
{
    bool empty = product_depth(op, call->row_count) == 0;
    struct matrix in = {empty ? NULL : (float *)cursor->temporary, product_stride(op)};
    epilogue_all(call, &op->product.epilogue, in, product_rows(op, call->row_count), op->columns);
}

KERNEL(map)
{
    epilogue_all(call, &op->map.epilogue, matrix_at(call, op->map.in), call->row_count,
                 op->columns);
}

KERNEL(column_sum)
{
    struct matrix in = matrix_at(call, op->column_sum.in);
    struct matrix factor = optional_at(call, op->column_sum.factor);
    EACH (c, op->columns) {
        float sum = 0;
        for (int r = 0; r < call->row_count; r++)
            sum += row_of(in, r)[c] * (factor.data ? row_of(factor, r)[c] : 1);
        floats_at(call, op->column_sum.out)[c] = sum;
    }
}

KERNEL(normalize)
{
    EACH (r, call->row_count)
        normalize_row(op, call, (int)r);
}

KERNEL(normalize_gradient)
{
    EACH (r, call->row_count)
        normalize_gradient_row(op, call, (int)r);
}

#include "gpu/images.cuh"

/* ---- Losses ---- */

static __device__ double sum_of_parts(const struct cursor *cursor, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += ((const double *)cursor->temporary)[i];
    return sum;
}

KERNEL(row_losses)
{
    EACH (r, call->row_count) {
        struct loss_view view = loss_at(call, &op->loss);
        ((double *)cursor->temporary)[r] = view.truth.data ? loss_row(op, call, &view, (int)r) : 0;
    }
}

KERNEL(add_losses)
{
    EACH (i, 1)
        *call->loss += (float)sum_of_parts(cursor, call->row_count);
}

/* ---- Updates ---- */

KERNEL(sum_squares)
{
    const float *gradients = floats_at(call, op->clip.gradients);
    size_t parts = clip_parts(op);
    EACH (part, parts) {
        double sum = 0;
        for (size_t i = part; i < op->clip.count; i += parts)
            sum += (double)gradients[i] * gradients[i];
        ((double *)cursor->temporary)[part] = sum;
    }
}

KERNEL(clip)
{
    EACH (i, 1)
        *floats_at(call, op->clip.out) =
            clip_factor(sum_of_parts(cursor, clip_parts(op)), op->clip.limit);
}

KERNEL(update)
{
    struct updater updater = updater_at(call, &op->update);
    EACH (i, op->update.count)
        update_range(&updater, i, i + 1);
}

KERNEL(update_levels)
{
    struct updater updater = updater_at(call, &op->update);
    EACH (level, op->update.count / op->columns)
        update_level(&updater, floats_at(call, op->update.used), level, op->columns);
}

KERNEL(average)
{
    const float *weights = floats_at(call, op->average.weights);
    float *averaged = floats_at(call, op->average.average);
    float rate = average_rate(&op->average, call->step);
    EACH (i, rate != 0 ? op->average.count : 0)
        averaged[i] += rate * (weights[i] - averaged[i]);
}

/* ---- Between steps ---- */

KERNEL(read_out)
{
    for (int k = 0; k < cursor->readout_count; k++) {
        struct readout readout = cursor->readouts[k];
        struct matrix from = matrix_at(call, readout.from);
        float *to = readout.values + cursor->rows_before * readout.columns;
        EACH (i, cell_count(call->row_count, 1, readout.columns)) {
            struct cell at = cell_of(i, 1, readout.columns);
            to[i] = row_of(from, at.row)[at.unit];
        }
    }
}

/* Runs on one thread per network, as any other would be reading the cursor that it writes. */
KERNEL(end_step)
{
    cursor->rows_before += call->row_count;
    cursor->call.rows = call->rows ? call->rows + call->row_count : NULL;
    cursor->call.first_row += call->row_count;
    cursor->call.loss++;
    cursor->call.step++;
    cursor->call.row_count = cursor->call.step->row_count;
}

#define ENTRY(name) .name = (const void *)(name)

const struct gpu_kernels gpu_kernels = {
    ENTRY(pick),
    ENTRY(indicate),
    ENTRY(embed),
    ENTRY(embed_gradient),
    ENTRY(bag),
    ENTRY(bag_gradient),
    ENTRY(running_sums),
    ENTRY(piecewise),
    ENTRY(piecewise_gradient),
    ENTRY(periodic),
    ENTRY(periodic_gradient),
    ENTRY(epilogue_product),
    ENTRY(map),
    ENTRY(column_sum),
    ENTRY(normalize),
    ENTRY(normalize_gradient),
    ENTRY(pixels),
    ENTRY(unfold),
    ENTRY(gather_pulls),
    ENTRY(epilogue_convolution),
    ENTRY(fold),
    ENTRY(pool_windows),
    ENTRY(channel_sums),
    ENTRY(batch_norm),
    ENTRY(rescale),
    ENTRY(row_losses),
    ENTRY(add_losses),
    ENTRY(sum_squares),
    ENTRY(clip),
    ENTRY(update),
    ENTRY(update_levels),
    ENTRY(average),
    ENTRY(read_out),
    ENTRY(end_step),
};
