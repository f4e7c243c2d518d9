/* Numbers, embeddings and piecewise-linear curves. */
#include "adanet/compute/cpu/simd/vector.h"

/* A batch's rows lie anywhere in a table that may be far larger than the caches. */
INLINE void prefetch_ahead(const struct op_call *call, struct matrix table, int row)
{
    enum { ROWS_AHEAD = 16, MOST_WORDS = 8 * LINE_WORDS };
    if (row + ROWS_AHEAD >= call->row_count)
        return;
    const float *words = row_of(table, table_row(call, row + ROWS_AHEAD));
    for (size_t i = 0; i < MIN(table.stride, MOST_WORDS); i += LINE_WORDS)
        __builtin_prefetch(words + i);
    __builtin_prefetch(words +
                       ((table.stride - 1) | (LANES - 1))); /* a short load touches it too */
}

INLINE vec picked(vec x, enum pick_mode mode)
{
    if (mode == PICK_MISSING)
        return vec_if_nan(x, vec_set(1), vec_zero());
    x = vec_if_nan(x, vec_zero(), x);
    if (mode == PICK_VALUE)
        return x;
    x = vec_max(vec_set(-SQUASH_LIMIT), vec_min(vec_set(SQUASH_LIMIT), x));
    return x / vec_sqrt(vec_fma(x * (1.0f / 9), x, vec_set(1)));
}

static void pick(const struct op *op, const struct op_call *call)
{
    struct matrix table = matrix_at(call, op->pick.table);
    struct matrix out = matrix_at(call, op->pick.out);
    const float *features = optional_at(call, op->pick.features).data;
    enum pick_mode mode = op->pick.mode;
    int width = op->columns;
    for (int r = 0; r < call->row_count; r++) {
        prefetch_ahead(call, table, r);
        const float *source = row_of(table, table_row(call, r));
        for (int c = 0; c < width; c += LANES) {
            vec x = features ? vec_gather(source, (uvec)vec_load(features + c, width - c))
                             : vec_load(source + c, width - c);
            vec_store(row_of(out, r) + c, picked(x, mode), width - c);
        }
    }
}

static void indicate(const struct op *op, const struct op_call *call)
{
    struct matrix codes = matrix_at(call, op->indicate.levels.codes);
    int width = op->columns;
    size_t levels[LEVEL_LIST_SIZE];
    for (int first = 0; first < call->row_count; first += LEVEL_LIST_SIZE) {
        struct matrix out = corner(matrix_at(call, op->indicate.out), first, 0);
        for (int r = 0, rows = MIN(LEVEL_LIST_SIZE, call->row_count - first); r < rows; r++) {
            __builtin_prefetch(row_of(codes, table_row(call, first + r)));
            for (int c = 0; c < width; c += LANES)
                vec_store(row_of(out, r) + c, vec_zero(), width - c);
        }
        for (int f = 0; f < op->indicate.levels.feature_count; f++) {
            int count = list_levels(call, &op->indicate.levels, f, first, levels);
            for (int r = 0; r < count; r++)
                row_of(out, r)[levels[r]] = 1;
        }
    }
}

static void embed(const struct op *op, const struct op_call *call)
{
    struct level_reader levels = levels_at(call, &op->embed.levels);
    struct matrix table = matrix_at(call, op->embed.table);
    struct matrix values = matrix_at(call, op->embed.values);
    int feature_count = op->embed.levels.feature_count;
    int units = op->columns;
    for (int r = 0; r < call->row_count; r++) {
        size_t source = table_row(call, r);
        float *to = row_of(values, r);
        for (int f = 0; f < feature_count; f++, to += units) {
            const float *from = row_of(table, level_of(&levels, source, f));
            for (int u = 0; u < units; u += LANES)
                vec_store(to + u, vec_load(from + u, units - u), units - u);
        }
    }
}

static void embed_gradient(const struct op *op, const struct op_call *call)
{
    struct matrix table = matrix_at(call, op->embed.table);
    float *used = floats_at(call, op->embed.used);
    int units = op->columns;
    size_t levels[LEVEL_LIST_SIZE];
    for (int first = 0; first < call->row_count; first += LEVEL_LIST_SIZE) {
        for (int f = 0; f < op->embed.levels.feature_count; f++) {
            struct matrix pulls = corner(matrix_at(call, op->embed.values), first, f * units);
            int count = list_levels(call, &op->embed.levels, f, first, levels);
            for (int r = 0; r < count; r++) {
                float *sums = row_of(table, levels[r]);
                for (int u = 0; u < units; u += LANES) {
                    vec pull = vec_load(row_of(pulls, r) + u, units - u);
                    vec_store(sums + u, vec_load(sums + u, units - u) + pull, units - u);
                }
                used[levels[r]] = 1;
            }
        }
    }
}

static void running_sums(const struct op *op, const struct op_call *call)
{
    const struct piecewise_op *curves = &op->piecewise;
    const uint32_t *starts = integers_at(call, curves->starts);
    struct matrix slopes = matrix_at(call, curves->slopes);
    struct matrix bias = matrix_at(call, curves->bias);
    struct matrix sums = matrix_at(call, curves->sums);
    for (int f = 0; f < curves->feature_count; f++) {
        for (int u = 0; u < op->columns; u += LANES) {
            int count = op->columns - u;
            vec sum = vec_load(row_of(bias, f) + u, count);
            for (size_t bin = starts[f], end = starts[f + 1]; bin < end; bin++) {
                vec_store(row_of(sums, bin) + u, sum, count);
                sum += vec_load(row_of(slopes, bin) + u, count);
            }
        }
    }
}

/* A search takes two rounds of GROUP comparisons: among groups of edges, then within one. */
enum { GROUP = EDGE_PADDING };
_Static_assert(MAX_BINS <= GROUP * GROUP, "two rounds must reach every bin");

/* How many of GROUP edges, from the first on, are at most x. */
INLINE int count_passed(const float *edges, vec x)
{
    unsigned passed = 0;
    UNROLLED
    for (int i = 0; i < GROUP; i += LANES)
        passed |= vec_at_most(vec_load(edges + i, LANES), x) << i;
    return __builtin_ctz(~passed);
}

/* Rows that stay in the first cache while each feature passes over them. */
enum { CURVE_ROWS = 64 };

static void find_bins(const struct piecewise_op *curves, const struct op_call *call, int feature,
                      int first, int rows)
{
    const uint32_t *starts = integers_at(call, curves->starts);
    uint32_t start = starts[feature];
    int bin_count = (int)(starts[feature + 1] - start);
    const float *edges = floats_at(call, curves->edges) + start + feature;
    float group_ends[GROUP];
    for (int g = 0; g < GROUP; g++)
        group_ends[g] = (g + 1) * GROUP < bin_count ? edges[(g + 1) * GROUP] : NAN;

    struct matrix numbers = corner(matrix_at(call, curves->x), first, feature);
    struct matrix bins = corner(matrix_at(call, curves->bins), first, feature);
    float parts[CURVE_ROWS], widths[CURVE_ROWS];
    for (int r = 0; r < rows; r++) {
        float x = *row_of(numbers, r);
        int bin = GROUP * count_passed(group_ends, vec_set(x));
        bin += count_passed(edges + bin + 1, vec_set(x));
        bin = MIN(bin, bin_count - 1);
        *(uint32_t *)row_of(bins, r) = start + (uint32_t)bin;
        parts[r] = x - edges[bin];
        widths[r] = edges[bin + 1] - edges[bin];
    }
    /* bin_share() without its branch, which a column of repeated values makes unpredictable. */
    for (int r = 0; r < rows; r += LANES) {
        vec share = vec_load(parts + r, rows - r) / vec_load(widths + r, rows - r);
        vec_store(parts + r, vec_min(vec_max(share, vec_zero()), vec_set(1)), LANES);
    }
    struct matrix shares = corner(matrix_at(call, curves->shares), first, feature);
    for (int r = 0; r < rows; r++)
        *row_of(shares, r) = parts[r];
}

/* One vector of each feature's units, from `unit` on. */
INLINE void interpolate(const struct op *op, const struct op_call *call, int first, int rows,
                        int unit, int count)
{
    const struct piecewise_op *curves = &op->piecewise;
    struct matrix slopes = corner(matrix_at(call, curves->slopes), 0, unit);
    struct matrix sums = corner(matrix_at(call, curves->sums), 0, unit);
    struct matrix bins = corner(matrix_at(call, curves->bins), first, 0);
    struct matrix shares = corner(matrix_at(call, curves->shares), first, 0);
    struct matrix values = corner(matrix_at(call, curves->values), first, unit);
    int feature_count = curves->feature_count, units = op->columns;
    for (int r = 0; r < rows; r++) {
        for (int f = 0; f < feature_count; f++) {
            uint32_t bin = ((const uint32_t *)row_of(bins, r))[f];
            vec value = vec_fma(vec_set(row_of(shares, r)[f]), vec_load(row_of(slopes, bin), count),
                                vec_load(row_of(sums, bin), count));
            vec_store(row_of(values, r) + f * units, value, count);
        }
    }
}

static void piecewise(const struct op *op, const struct op_call *call)
{
    for (int first = 0; first < call->row_count; first += CURVE_ROWS) {
        int rows = MIN(CURVE_ROWS, call->row_count - first);
        for (int f = 0; f < op->piecewise.feature_count; f++)
            find_bins(&op->piecewise, call, f, first, rows);
        for (int u = 0; u < op->columns; u += LANES)
            interpolate(op, call, first, rows, u, op->columns - u);
    }
}

/* For one feature, and one vector of its units from `unit` on. */
static void curve_gradient(const struct op *op, const struct op_call *call, int feature, int unit)
{
    const struct piecewise_op *curves = &op->piecewise;
    const uint32_t *starts = integers_at(call, curves->starts);
    uint32_t start = starts[feature];
    uint32_t bin_count = starts[feature + 1] - start;
    int count = op->columns - unit;
    vec pulls[MAX_BINS + 1];
    for (uint32_t edge = 0; edge <= bin_count; edge++)
        pulls[edge] = vec_zero();

    struct matrix bins = corner(matrix_at(call, curves->bins), 0, feature);
    struct matrix shares = corner(matrix_at(call, curves->shares), 0, feature);
    struct matrix values = corner(matrix_at(call, curves->values), 0, feature * op->columns + unit);
    for (int r = 0; r < call->row_count; r++) {
        vec *at = pulls + (*(const uint32_t *)row_of(bins, r) - start);
        vec pull = vec_load(row_of(values, r), count);
        vec upper = pull * *row_of(shares, r);
        at[0] += pull - upper;
        at[1] += upper;
    }

    struct matrix slopes = corner(matrix_at(call, curves->slopes), (int)start, unit);
    vec sum = pulls[bin_count];
    for (uint32_t bin = bin_count; bin-- > 0;) {
        vec_store(row_of(slopes, bin), sum, count);
        sum += pulls[bin];
    }
    vec_store(row_of(matrix_at(call, curves->bias), feature) + unit, sum, count);
}

static void piecewise_gradient(const struct op *op, const struct op_call *call)
{
    for (int f = 0; f < op->piecewise.feature_count; f++)
        for (int u = 0; u < op->columns; u += LANES)
            curve_gradient(op, call, f, u);
}

void PER_ISA(install_inputs)(struct kernels *kernels)
{
    kernels->run[OP_PICK] = pick;
    kernels->run[OP_INDICATE] = indicate;
    kernels->run[OP_EMBED] = embed;
    kernels->run[OP_EMBED_GRADIENT] = embed_gradient;
    kernels->run[OP_RUNNING_SUMS] = running_sums;
    kernels->run[OP_PIECEWISE] = piecewise;
    kernels->run[OP_PIECEWISE_GRADIENT] = piecewise_gradient;
}
