/* The operations that change weights. */
#include "adanet/compute/cpu/simd/vector.h"

INLINE int lanes_left(size_t position, size_t end)
{
    return (int)MIN(end - position, LANES);
}

static void clip(const struct op *op, const struct op_call *call)
{
    enum { CHAINS = 8, RUN = CHAINS * LANES };
    const float *gradients = floats_at(call, op->clip.gradients);
    size_t count = op->clip.count;
    vec sums[CHAINS] = {0};
    size_t i = 0;
    for (; i + RUN <= count; i += RUN) {
        UNROLLED
        for (int chain = 0; chain < CHAINS; chain++) {
            vec x = vec_load(gradients + i + chain * LANES, LANES);
            sums[chain] = vec_fma(x, x, sums[chain]);
        }
    }
    double squares = sum_of_squares(gradients + i, count - i);
    UNROLLED
    for (int chain = 0; chain < CHAINS; chain++)
        squares += vec_sum(sums[chain]);
    /* The gradients that most need clipping are those whose squares overflow a float. */
    if (isinf(squares))
        squares = sum_of_squares(gradients, count);
    *floats_at(call, op->clip.out) = clip_factor(squares, op->clip.limit);
}

/* Exact roots and quotients, as the processors' estimates differ from maker to maker. */
INLINE void update_vector(const struct updater *updater, size_t i, int count)
{
    const struct update_rule *rule = &updater->rule;
    vec weight = vec_load(updater->weights + i, count);
    vec gradient = vec_fma(weight, vec_set(rule->coupled_decay),
                           vec_load(updater->gradients + i, count) * rule->clip);
    if (rule->l1 != 0)
        gradient += vec_if_less(vec_zero(), weight, vec_set(rule->l1),
                                vec_if_less(weight, vec_zero(), vec_set(-rule->l1), vec_zero()));
    vec move = gradient;
    if (updater->momenta) {
        move = vec_fma(vec_load(updater->momenta + i, count), vec_set(rule->momentum_kept),
                       gradient * rule->momentum_added);
        vec_store(updater->momenta + i, move, count);
    }
    if (updater->squares) {
        vec square = vec_fma(gradient * rule->square_added, gradient,
                             vec_load(updater->squares + i, count) * rule->square_kept);
        vec_store(updater->squares + i, square, count);
        move /= vec_sqrt(square) + rule->epsilon;
    }
    weight = vec_fma(move, vec_set(-rule->rate), weight * rule->shrink);
    if (rule->sign != 0)
        weight = vec_if_less(weight * rule->sign, vec_zero(), vec_zero(), weight);
    vec_store(updater->weights + i, weight, count);
}

INLINE void update_range(const struct updater *updater, size_t first, size_t end)
{
    for (; first + LANES <= end; first += LANES)
        update_vector(updater, first, LANES);
    if (first < end)
        update_vector(updater, first, (int)(end - first));
}

static void update(const struct op *op, const struct op_call *call)
{
    const struct updater updater = updater_at(call, &op->update);
    struct range own = share_of(op->update.count, LINE_WORDS, call->part, call->part_count);
    update_range(&updater, own.first, own.end);
}

INLINE void update_and_clear(const struct updater *updater, size_t first, size_t end)
{
    update_range(updater, first, end);
    for (size_t word = first; word < end; word += LANES)
        vec_store(updater->gradients + word, vec_zero(), lanes_left(word, end));
}

static void update_levels(const struct op *op, const struct op_call *call)
{
    const struct updater updater = updater_at(call, &op->update);
    float *used = floats_at(call, op->update.used);
    size_t units = (size_t)op->columns;
    size_t levels[LEVEL_LIST_SIZE] = {0};
    for (int first = 0; first < call->row_count; first += LEVEL_LIST_SIZE) {
        for (int f = 0; f < op->update.levels.feature_count; f++) {
            /* Repeats cannot be predicted, so they are dropped without a branch. */
            int count = list_levels(call, &op->update.levels, f, first, levels);
            int distinct = 0;
            for (int r = 0; r < count; r++) {
                size_t level = levels[distinct] = levels[r];
                distinct += used[level] != 0;
                used[level] = 0;
            }
            for (int i = 0; i < distinct; i++)
                update_and_clear(&updater, levels[i] * units, (levels[i] + 1) * units);
        }
    }
}

/* Where rows are single words, a vector of them takes the step, and the unmarked are put back. */
INLINE void update_marked_words(const struct updater *updater, size_t first, vec marks)
{
    float *const arrays[] = {updater->weights, updater->momenta, updater->squares};
    vec before[COUNT_OF(arrays)];
    UNROLLED
    for (size_t a = 0; a < COUNT_OF(arrays); a++)
        before[a] = a == 0 || arrays[a] ? vec_load(arrays[a] + first, LANES) : marks;
    update_and_clear(updater, first, first + LANES);
    UNROLLED
    for (size_t a = 0; a < COUNT_OF(arrays); a++)
        if (arrays[a])
            vec_store(arrays[a] + first,
                      vec_if_less(vec_zero(), marks, vec_load(arrays[a] + first, LANES), before[a]),
                      LANES);
}

static void update_marked(const struct op *op, const struct op_call *call)
{
    const struct updater updater = updater_at(call, &op->update);
    float *used = floats_at(call, op->update.used);
    size_t units = (size_t)op->columns, rows = op->update.count / units;
    for (size_t first = 0; first < rows; first += LANES) {
        int lanes = lanes_left(first, rows);
        vec marks = vec_load(used + first, lanes);
        unsigned bits = vec_at_most(vec_set(1), marks);
        if (bits == 0)
            continue;
        vec_store(used + first, vec_zero(), lanes);
        if (units == 1 && lanes == LANES) {
            update_marked_words(&updater, first, marks);
            continue;
        }
        /* Neighbouring rows go as one. */
        for (; bits != 0; bits &= bits + (bits & -bits)) {
            size_t start = first + (size_t)__builtin_ctz(bits);
            size_t end = first + (size_t)__builtin_ctz(bits + (bits & -bits));
            update_and_clear(&updater, start * units, end * units);
        }
    }
}

static void average(const struct op *op, const struct op_call *call)
{
    const float *weights = floats_at(call, op->average.weights);
    float *averaged = floats_at(call, op->average.average);
    float rate = average_rate(&op->average, call->step);
    for (size_t i = 0, end = op->average.count; rate != 0 && i < end; i += LANES) {
        int count = lanes_left(i, end);
        vec before = vec_load(averaged + i, count);
        vec_store(averaged + i,
                  vec_fma(vec_set(rate), vec_load(weights + i, count) - before, before), count);
    }
}

void PER_ISA(install_updates)(struct kernels *kernels)
{
    kernels->run[OP_CLIP] = clip;
    kernels->run[OP_UPDATE] = update;
    kernels->run[OP_UPDATE_LEVELS] = update_levels;
    kernels->run[OP_UPDATE_MARKED] = update_marked;
    kernels->run[OP_AVERAGE] = average;
}
