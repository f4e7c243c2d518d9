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

/* One feature's, counted from its own first bin. */
struct found_bins {
    _Alignas(CACHE_LINE) uint32_t bins[CURVE_ROWS];
    float shares[CURVE_ROWS];
};

/* Each pass is short, so that the core overlaps many rows. */
INLINE void find_bins(const float *edges, uint32_t bin_count, struct matrix numbers, int rows,
                      struct found_bins *out)
{
    _Alignas(CACHE_LINE) float x[CURVE_ROWS], lows[CURVE_ROWS], highs[CURVE_ROWS];
    vec_store(x + (rows - 1) / LANES * LANES, vec_zero(), LANES);
    for (int r = 0; r < rows; r++)
        x[r] = *row_of(numbers, r);
    for (int r = 0; r < rows; r += LANES) {
        uvec passed = {0};
        for (uint32_t end = GROUP; end < bin_count; end += GROUP)
            passed -= (uvec)(vec_set(edges[end]) <= vec_load(x + r, LANES));
        vec_store((float *)out->bins + r, (vec)(passed * GROUP), LANES);
    }
    for (int r = 0; r < rows; r++) {
        uint32_t bin = out->bins[r];
        bin += (uint32_t)count_passed(edges + bin + 1, vec_set(x[r]));
        out->bins[r] = MIN(bin, bin_count - 1);
    }
    for (int r = 0; r < rows; r++) {
        lows[r] = edges[out->bins[r]];
        highs[r] = edges[out->bins[r] + 1];
    }
    /* bin_share() without its branch, which a column of repeated values makes unpredictable. */
    for (int r = 0; r < rows; r += LANES) {
        vec low = vec_load(lows + r, rows - r);
        vec share = (vec_load(x + r, LANES) - low) / (vec_load(highs + r, rows - r) - low);
        vec_store(out->shares + r, vec_min(vec_max(share, vec_zero()), vec_set(1)), LANES);
    }
}

/* The first `count` columns. */
INLINE void interpolate(const struct found_bins *found, int rows, struct matrix slopes,
                        struct matrix sums, struct matrix values, int count)
{
    for (int r = 0; r < rows; r++) {
        uint32_t bin = found->bins[r];
        vec value = vec_fma(vec_set(found->shares[r]), vec_load(row_of(slopes, bin), count),
                            vec_load(row_of(sums, bin), count));
        vec_store(row_of(values, r), value, count);
    }
}

static void follow_curve(const struct op *op, const struct op_call *call, int feature, int first,
                         int rows)
{
    const struct piecewise_op *curves = &op->piecewise;
    const uint32_t *starts = integers_at(call, curves->starts);
    uint32_t start = starts[feature];
    int units = op->columns;
    struct found_bins found;
    find_bins(floats_at(call, curves->edges) + start + feature, starts[feature + 1] - start,
              corner(matrix_at(call, curves->x), first, feature), rows, &found);

    struct matrix bins = corner(matrix_at(call, curves->bins), first, feature);
    struct matrix shares = corner(matrix_at(call, curves->shares), first, feature);
    for (int r = 0; r < rows; r++) {
        *(uint32_t *)row_of(bins, r) = start + found.bins[r];
        *row_of(shares, r) = found.shares[r];
    }
    for (int u = 0; u < units; u += LANES) {
        struct matrix slopes = corner(matrix_at(call, curves->slopes), (int)start, u);
        struct matrix sums = corner(matrix_at(call, curves->sums), (int)start, u);
        struct matrix values = corner(matrix_at(call, curves->values), first, feature * units + u);
        if (units == 4) /* the usual width, whose loads and stores then have no branches */
            interpolate(&found, rows, slopes, sums, values, 4);
        else
            interpolate(&found, rows, slopes, sums, values, units - u);
    }
}

static void piecewise(const struct op *op, const struct op_call *call)
{
    struct range own = own_rows(call);
    for (size_t first = own.first; first < own.end; first += CURVE_ROWS)
        for (int f = 0; f < op->piecewise.feature_count; f++)
            follow_curve(op, call, f, (int)first, (int)MIN(own.end - first, CURVE_ROWS));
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
    struct range own =
        share_of((size_t)op->piecewise.feature_count, 1, call->part, call->part_count);
    for (size_t f = own.first; f < own.end; f++)
        for (int u = 0; u < op->columns; u += LANES)
            curve_gradient(op, call, (int)f, u);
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
