/* The definitions of the operations that read the table, and of their gradients. */
#include <string.h>

#include "adanet/compute/bags.h"
#include "adanet/compute/cpu/kernels.h"
#include "adanet/compute/plain.h"

static void pick(const struct op *op, const struct op_call *call)
{
    struct matrix table = matrix_at(call, op->pick.table);
    struct matrix out = matrix_at(call, op->pick.out);
    const uint32_t *features = (const uint32_t *)optional_at(call, op->pick.features).data;
    for (int r = 0; r < call->row_count; r++) {
        const float *source = row_of(table, table_row(call, r));
        for (int c = 0; c < op->columns; c++)
            row_of(out, r)[c] = picked(source[features ? (int)features[c] : c], op->pick.mode);
    }
}

static void indicate(const struct op *op, const struct op_call *call)
{
    struct level_reader levels = levels_at(call, &op->indicate.levels);
    struct matrix out = matrix_at(call, op->indicate.out);
    int feature_count = op->indicate.levels.feature_count;
    for (int r = 0; r < call->row_count; r++) {
        size_t source = table_row(call, r);
        memset(row_of(out, r), 0, levels.starts[feature_count] * sizeof(float));
        for (int f = 0; f < feature_count; f++)
            row_of(out, r)[level_of(&levels, source, f)] = 1;
    }
}

static void embed(const struct op *op, const struct op_call *call)
{
    struct level_reader levels = levels_at(call, &op->embed.levels);
    struct matrix table = matrix_at(call, op->embed.table);
    struct matrix values = matrix_at(call, op->embed.values);
    size_t units = (size_t)op->columns;
    for (int r = 0; r < call->row_count; r++)
        for (int f = 0; f < op->embed.levels.feature_count; f++)
            memcpy(row_of(values, r) + f * units,
                   row_of(table, level_of(&levels, table_row(call, r), f)), units * sizeof(float));
}

static void embed_gradient(const struct op *op, const struct op_call *call)
{
    struct level_reader levels = levels_at(call, &op->embed.levels);
    struct matrix table = matrix_at(call, op->embed.table);
    struct matrix values = matrix_at(call, op->embed.values);
    float *used = floats_at(call, op->embed.used);
    for (int r = 0; r < call->row_count; r++) {
        for (int f = 0; f < op->embed.levels.feature_count; f++) {
            size_t level = level_of(&levels, table_row(call, r), f);
            for (int u = 0; u < op->columns; u++)
                row_of(table, level)[u] += row_of(values, r)[f * op->columns + u];
            used[level] = 1;
        }
    }
}

static void bag_value(const struct op *op, const struct op_call *call,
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

static void bag(const struct op *op, const struct op_call *call)
{
    struct bag_reader reader = bags_at(call, op);
    for (int r = 0; r < call->row_count; r++)
        for (int u = 0; u < op->columns; u++)
            bag_value(op, call, &reader, r, u);
}

static void bag_gradient(const struct op *op, const struct op_call *call)
{
    struct bag_reader reader = bags_at(call, op);
    struct matrix table = matrix_at(call, op->bag.table), pulls = matrix_at(call, op->bag.values);
    struct term term;
    for (int r = 0; r < call->row_count; r++) {
        for (int f = 0; f < reader.feature_count; f++) {
            struct bag_view terms = bag_of(&reader, call, r, f);
            for (uint32_t i = terms.first; i < terms.end; i++) {
                if (!bag_term(&reader, &terms, i, &term))
                    continue;
                for (int u = 0; u < op->columns; u++)
                    row_of(table, term.index)[u] += term.value * row_of(pulls, r)[u];
                floats_at(call, op->bag.used)[term.index] = 1;
            }
        }
    }
}

static void sum_slopes(const struct piecewise_op *curves, const struct op_call *call, int feature,
                       int unit)
{
    const uint32_t *starts = integers_at(call, curves->starts);
    struct matrix slopes = matrix_at(call, curves->slopes);
    struct matrix sums = matrix_at(call, curves->sums);
    float sum = row_of(matrix_at(call, curves->bias), feature)[unit];
    for (uint32_t bin = starts[feature], end = starts[feature + 1]; bin < end; bin++) {
        row_of(sums, bin)[unit] = sum;
        sum += row_of(slopes, bin)[unit];
    }
}

static void running_sums(const struct op *op, const struct op_call *call)
{
    for (int f = 0; f < op->piecewise.feature_count; f++)
        for (int u = 0; u < op->columns; u++)
            sum_slopes(&op->piecewise, call, f, u);
}

static void piecewise(const struct op *op, const struct op_call *call)
{
    const struct piecewise_op *curves = &op->piecewise;
    const uint32_t *starts = integers_at(call, curves->starts);
    const float *edges = floats_at(call, curves->edges);
    struct matrix slopes = matrix_at(call, curves->slopes);
    struct matrix sums = matrix_at(call, curves->sums);
    for (int r = 0; r < call->row_count; r++) {
        const float *x = row_of(matrix_at(call, curves->x), r);
        uint32_t *bins = (uint32_t *)row_of(matrix_at(call, curves->bins), r);
        float *shares = row_of(matrix_at(call, curves->shares), r);
        float *values = row_of(matrix_at(call, curves->values), r);
        for (int f = 0; f < curves->feature_count; f++) {
            bins[f] = find_bin(edges + f, starts[f], starts[f + 1], x[f]);
            shares[f] = bin_share(edges + f + bins[f], x[f]);
            for (int u = 0; u < op->columns; u++)
                *values++ = row_of(sums, bins[f])[u] + shares[f] * row_of(slopes, bins[f])[u];
        }
    }
}

static void piecewise_gradient(const struct op *op, const struct op_call *call)
{
    const struct piecewise_op *curves = &op->piecewise;
    const uint32_t *starts = integers_at(call, curves->starts);
    struct matrix bins = matrix_at(call, curves->bins);
    struct matrix shares = matrix_at(call, curves->shares);
    struct matrix values = matrix_at(call, curves->values);
    for (int f = 0; f < curves->feature_count; f++) {
        for (int u = 0; u < op->columns; u++) {
            /* A row pulls on the curve at its bin's two edges, and a slope lifts all later edges.
             */
            float pulls[MAX_BINS + 1] = {0};
            for (int r = 0; r < call->row_count; r++) {
                uint32_t edge = ((const uint32_t *)row_of(bins, r))[f] - starts[f];
                float pull = row_of(values, r)[f * op->columns + u];
                pulls[edge] += pull * (1 - row_of(shares, r)[f]);
                pulls[edge + 1] += pull * row_of(shares, r)[f];
            }
            float sum = 0;
            for (uint32_t edge = starts[f + 1] - starts[f]; edge > 0; edge--) {
                sum += pulls[edge];
                row_of(matrix_at(call, curves->slopes), starts[f] + edge - 1)[u] = sum;
            }
            row_of(matrix_at(call, curves->bias), f)[u] = sum + pulls[0];
        }
    }
}

static void periodic(const struct op *op, const struct op_call *call)
{
    const struct periodic_op *waves = &op->periodic;
    const float *frequency = floats_at(call, waves->weights.frequency);
    const float *phase = floats_at(call, waves->weights.phase);
    struct matrix mix = matrix_at(call, waves->weights.kernel);
    struct matrix bias = matrix_at(call, waves->bias);
    size_t units = (size_t)op->columns;
    size_t count = (size_t)waves->frequencies;
    for (int r = 0; r < call->row_count; r++) {
        for (int f = 0; f < waves->feature_count; f++) {
            float x = row_of(matrix_at(call, waves->x), r)[f];
            float *values = row_of(matrix_at(call, waves->values), r) + f * units;
            memcpy(values, row_of(bias, f), units * sizeof(float));
            for (size_t w = f * count; w < (f + 1) * count; w++) {
                float wave = cosf(TWO_PI * frequency[w] * x + phase[w]);
                for (size_t u = 0; u < units; u++)
                    values[u] += wave * row_of(mix, w)[u];
            }
        }
    }
}

static void wave_gradient(const struct op *op, const struct op_call *call, int feature, size_t w)
{
    const struct periodic_op *waves = &op->periodic;
    size_t units = (size_t)op->columns;
    const float *mix = row_of(matrix_at(call, waves->weights.kernel), w);
    float *by_mix = row_of(matrix_at(call, waves->gradients.kernel), w);
    float frequency = floats_at(call, waves->weights.frequency)[w];
    float phase = floats_at(call, waves->weights.phase)[w];
    float by_frequency = 0;
    float by_phase = 0;
    memset(by_mix, 0, units * sizeof(float));
    for (int r = 0; r < call->row_count; r++) {
        float x = row_of(matrix_at(call, waves->x), r)[feature];
        const float *pulls = row_of(matrix_at(call, waves->values), r) + feature * units;
        float angle = TWO_PI * frequency * x + phase;
        float wave = cosf(angle);
        float by_wave = 0;
        for (size_t u = 0; u < units; u++) {
            by_mix[u] += pulls[u] * wave;
            by_wave += pulls[u] * mix[u];
        }
        float by_angle = -sinf(angle) * by_wave;
        by_phase += by_angle;
        by_frequency += by_angle * TWO_PI * x;
    }
    floats_at(call, waves->gradients.frequency)[w] = by_frequency;
    floats_at(call, waves->gradients.phase)[w] = by_phase;
}

static void periodic_gradient(const struct op *op, const struct op_call *call)
{
    size_t count = (size_t)op->periodic.frequencies;
    for (int f = 0; f < op->periodic.feature_count; f++)
        for (size_t w = f * count; w < (f + 1) * count; w++)
            wave_gradient(op, call, f, w);
}

void install_plain_inputs(struct kernels *kernels)
{
    kernels->run[OP_PICK] = pick;
    kernels->run[OP_INDICATE] = indicate;
    kernels->run[OP_EMBED] = embed;
    kernels->run[OP_EMBED_GRADIENT] = embed_gradient;
    kernels->run[OP_BAG] = bag;
    kernels->run[OP_BAG_GRADIENT] = bag_gradient;
    kernels->run[OP_RUNNING_SUMS] = running_sums;
    kernels->run[OP_PIECEWISE] = piecewise;
    kernels->run[OP_PIECEWISE_GRADIENT] = piecewise_gradient;
    kernels->run[OP_PERIODIC] = periodic;
    kernels->run[OP_PERIODIC_GRADIENT] = periodic_gradient;
}
