/* Learned cosines. Lanes are rows, which fills them however few the frequencies and units are, and
 * the gradient computes the waves again rather than storing them. */
#include <string.h>

#include "adanet/compute/cpu/simd/functions.h"

enum { CHUNK_ROWS = 256, CHUNK_UNITS = 4 };

/* Some rows of one feature, and some of its units. */
struct chunk {
    _Alignas(CACHE_LINE) float x[CHUNK_ROWS], values[CHUNK_UNITS][CHUNK_ROWS];
    int row, rows, feature, unit, units;
};

typedef void chunk_kernel(const struct op *op, const struct op_call *call, struct chunk *chunk);

static void for_each_chunk(const struct op *op, const struct op_call *call, chunk_kernel *run)
{
    struct chunk chunk;
    for (chunk.row = 0; chunk.row < call->row_count; chunk.row += CHUNK_ROWS) {
        chunk.rows = MIN(CHUNK_ROWS, call->row_count - chunk.row);
        int last = (chunk.rows - 1) / LANES * LANES;
        vec_store(chunk.x + last, vec_zero(), LANES);
        for (chunk.feature = 0; chunk.feature < op->periodic.feature_count; chunk.feature++) {
            struct matrix x = corner(matrix_at(call, op->periodic.x), chunk.row, chunk.feature);
            for (int r = 0; r < chunk.rows; r++)
                chunk.x[r] = *row_of(x, r);
            for (chunk.unit = 0; chunk.unit < op->columns; chunk.unit += CHUNK_UNITS) {
                chunk.units = MIN(CHUNK_UNITS, op->columns - chunk.unit);
                run(op, call, &chunk);
            }
        }
    }
}

/* A chunk's share of the weights, or of their gradients. */
struct waves {
    float *frequency, *phase;
    struct matrix mix;
};

INLINE struct waves waves_at(const struct op *op, const struct op_call *call,
                             const struct wave_weights *weights, const struct chunk *chunk)
{
    size_t first = (size_t)chunk->feature * (size_t)op->periodic.frequencies;
    struct matrix mix = matrix_at(call, weights->kernel);
    return (struct waves){floats_at(call, weights->frequency) + first,
                          floats_at(call, weights->phase) + first,
                          {row_of(mix, first) + chunk->unit, mix.stride}};
}

INLINE struct matrix values_at(const struct op *op, const struct op_call *call,
                               const struct chunk *chunk)
{
    return corner(matrix_at(call, op->periodic.values), chunk->row,
                  chunk->feature * op->columns + chunk->unit);
}

INLINE vec turns_of(const struct waves *waves, int wave, vec x)
{
    return vec_fma(vec_set(waves->frequency[wave]), x, vec_set(waves->phase[wave]) * (1 / TWO_PI));
}

/* Units past the chunk's own repeat its last. */
INLINE vec unit_weight(const float *row, int unit, const struct chunk *chunk)
{
    return vec_set(row[MIN(unit, chunk->units - 1)]);
}

static void mix_waves(const struct op *op, const struct op_call *call, struct chunk *chunk)
{
    struct waves waves = waves_at(op, call, &op->periodic.weights, chunk);
    const float *bias = row_of(matrix_at(call, op->periodic.bias), chunk->feature) + chunk->unit;
    for (int r = 0; r < chunk->rows; r += LANES) {
        vec sums[CHUNK_UNITS];
        UNROLLED
        for (int u = 0; u < CHUNK_UNITS; u++)
            sums[u] = unit_weight(bias, u, chunk);
        for (int w = 0; w < op->periodic.frequencies; w++) {
            vec wave = vec_cos(turns_of(&waves, w, vec_load(chunk->x + r, LANES)));
            UNROLLED
            for (int u = 0; u < CHUNK_UNITS; u++)
                sums[u] = vec_fma(wave, unit_weight(row_of(waves.mix, w), u, chunk), sums[u]);
        }
        UNROLLED
        for (int u = 0; u < CHUNK_UNITS; u++)
            vec_store(chunk->values[u] + r, sums[u], LANES);
    }

    struct matrix values = values_at(op, call, chunk);
    for (int r = 0; r < chunk->rows; r++) {
        UNROLLED
        for (int u = 0; u < CHUNK_UNITS; u++)
            if (u < chunk->units)
                row_of(values, r)[u] = chunk->values[u][r];
    }
}

static void periodic(const struct op *op, const struct op_call *call)
{
    for_each_chunk(op, call, mix_waves);
}

/* Rows and units past the chunk's own pull with zeros. */
static void gather_pulls(struct matrix values, struct chunk *chunk)
{
    int r = 0;
    for (; chunk->units == CHUNK_UNITS && r + 8 <= chunk->rows; r += 8)
        transpose_8x4(row_of(values, r), values.stride, chunk->values[0] + r, CHUNK_ROWS);
    for (; r < chunk->rows || r % LANES; r++)
        for (int u = 0; u < CHUNK_UNITS; u++)
            chunk->values[u][r] = r < chunk->rows && u < chunk->units ? row_of(values, r)[u] : 0;
}

static void add_wave_gradients(const struct op *op, const struct op_call *call, struct chunk *chunk)
{
    struct waves waves = waves_at(op, call, &op->periodic.weights, chunk);
    struct waves gradients = waves_at(op, call, &op->periodic.gradients, chunk);
    gather_pulls(values_at(op, call, chunk), chunk);
    for (int w = 0; w < op->periodic.frequencies; w++) {
        vec by_mix[CHUNK_UNITS] = {0};
        vec by_frequency = vec_zero();
        vec by_phase = vec_zero();
        for (int r = 0; r < chunk->rows; r += LANES) {
            vec x = vec_load(chunk->x + r, LANES);
            vec turns = turns_of(&waves, w, x);
            vec wave = vec_cos(turns);
            vec by_wave = vec_zero();
            UNROLLED
            for (int u = 0; u < CHUNK_UNITS; u++) {
                vec pull = vec_load(chunk->values[u] + r, LANES);
                by_mix[u] = vec_fma(pull, wave, by_mix[u]);
                by_wave = vec_fma(pull, unit_weight(row_of(waves.mix, w), u, chunk), by_wave);
            }
            vec against_angle = vec_sin(turns) * by_wave;
            by_phase += against_angle;
            by_frequency = vec_fma(against_angle, x, by_frequency);
        }
        gradients.frequency[w] -= TWO_PI * vec_sum(by_frequency);
        gradients.phase[w] -= vec_sum(by_phase);
        UNROLLED
        for (int u = 0; u < CHUNK_UNITS; u++)
            if (u < chunk->units)
                row_of(gradients.mix, w)[u] += vec_sum(by_mix[u]);
    }
}

static void periodic_gradient(const struct op *op, const struct op_call *call)
{
    const struct periodic_op *waves = &op->periodic;
    size_t size = (size_t)waves->feature_count * (size_t)waves->frequencies * sizeof(float);
    memset(floats_at(call, waves->gradients.frequency), 0, size);
    memset(floats_at(call, waves->gradients.phase), 0, size);
    memset(floats_at(call, waves->gradients.kernel), 0, size * (size_t)op->columns);
    for_each_chunk(op, call, add_wave_gradients);
}

void PER_ISA(install_periodic)(struct kernels *kernels)
{
    kernels->run[OP_PERIODIC] = periodic;
    kernels->run[OP_PERIODIC_GRADIENT] = periodic_gradient;
}
