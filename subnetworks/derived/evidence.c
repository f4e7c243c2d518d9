#include "subnetworks/derived/evidence.h"

#include <math.h>
#include <string.h>

#include "adanet/heads/vectorized.h"

/* A bin's step is drawn towards zero as if by this many more rows. */
#define PRIOR_ROWS 5.0f

/* A value that equals an edge has a bin of its own, as a tie can be the whole signal. */
enum { EDGES = 15, MISSING_BIN = 2 * EDGES + 1, EDGE_SAMPLE = 96 };

struct histogram_test histogram_test_new(const struct fold_data *data, struct row_list rows,
                                         struct arena *arena)
{
    size_t cells = data->derived->categories.count > 0 ? MAX_CELLS : MISSING_BIN + 1;
    return (struct histogram_test){
        .data = data,
        .rows = rows,
        .inputs = formula_inputs_new(rows.count, arena),
        .values = ARENA_NEW(arena, float, rows.count),
        .statistics = ARENA_NEW(arena, float, cells),
        .cell_sums = ARENA_NEW(arena, struct cell_sums, cells),
        .quantile_bins = ARENA_NEW(arena, uint32_t, rows.count),
        .histograms = ARENA_NEW(arena, struct moments, cells * MAX_DERIVED_SKETCHES),
    };
}

/* ---- Bins ---- */

/* Sorts by counting what lies below each value, which for so few is faster than branching. */
static inline void find_edges(const float *values, size_t count, float edges[EDGES])
{
    float sample[EDGE_SAMPLE], sorted[EDGE_SAMPLE];
    int finite = 0;
    for (size_t i = 0; i < EDGE_SAMPLE; i++) {
        float value = values[i * count / EDGE_SAMPLE];
        sample[i] = isfinite(value) ? value : INFINITY;
        sorted[i] = -INFINITY;
        finite += sample[i] < INFINITY;
    }
    for (int i = 0; i < EDGE_SAMPLE; i++) {
        int below = 0;
        for (int j = 0; j < EDGE_SAMPLE; j++)
            below += sample[j] < sample[i];
        sorted[below] = sample[i];
    }
    for (int i = 1; i < EDGE_SAMPLE; i++)
        sorted[i] = MAX(sorted[i], sorted[i - 1]);
    for (int e = 0; e < EDGES; e++)
        edges[e] = sorted[(e + 1) * finite / (EDGES + 1)];
}

VECTORIZED static void bin_by_quantile(const float *restrict values, size_t count,
                                       uint32_t *restrict bins)
{
    float edges[EDGES];
    find_edges(values, count, edges);
    for (size_t i = 0; i < count; i++) {
        int bin = 0;
#pragma GCC unroll EDGES
        for (int e = 0; e < EDGES; e++)
            bin += (values[i] > edges[e]) + (values[i] >= edges[e]);
        bins[i] = (uint32_t)(bin | MISSING_BIN * !(fabsf(values[i]) < INFINITY));
    }
}

static bool reads_the_same(struct formula a, struct formula b)
{
    return a.kind != FORMULA_NONE && formula_number_count(a.kind) == formula_number_count(b.kind) &&
           a.features[0] == b.features[0] && a.features[1] == b.features[1];
}

static void find_bins(struct histogram_test *test, struct formula formula)
{
    const struct fold_data *data = test->data;
    const struct encoder *encoder = data->derived->encoder;
    if (!reads_the_same(test->gathered, formula))
        formula_gather(encoder, formula, data->table, test->rows, &test->inputs);
    test->gathered = formula;
    test->bins = test->inputs.cells;
    test->bin_count = formula_cells(encoder, formula).count;
    if (formula.kind == FORMULA_TARGET)
        return;
    if (test->bin_count > 0)
        formula_describe_cells(encoder, formula, &test->inputs, test->rows, data->owners,
                               test->cell_sums, test->statistics);
    formula_apply(encoder, formula, &test->inputs, test->statistics, test->values);
    bin_by_quantile(test->values, test->rows.count, test->quantile_bins);
    test->bins = test->quantile_bins;
    test->bin_count = MISSING_BIN + 1;
}

static void fill_histogram(const struct moments *restrict rows, const uint32_t *bins, size_t count,
                           struct moments *restrict histogram)
{
    for (size_t i = 0; i < count; i++) {
        struct moments *bin = &histogram[bins[i]];
        bin->gradient += rows[i].gradient;
        bin->curvature += rows[i].curvature;
        bin->square += rows[i].square;
        bin->rows += rows[i].rows;
    }
}

/* ---- Scores ---- */

/* A sum of squares, and the sums of what each would be under noise and of the square of that. */
struct chi_square {
    double observed, expected, variance;
};

static void add_term(struct chi_square *sum, double observed, double expected)
{
    sum->observed += observed;
    sum->expected += expected;
    sum->variance += expected * expected;
}

/* Chernoff's bound, with Satterthwaite's degrees of freedom. */
static double evidence_of(struct chi_square sum)
{
    if (!(sum.observed > sum.expected && sum.variance > 0))
        return 0;
    double ratio = sum.observed / sum.expected;
    return sum.expected * sum.expected / sum.variance * (ratio - 1 - log(ratio));
}

static void add_steps(struct chi_square *sum, const struct moments *histogram, size_t count)
{
    for (const struct moments *bin = histogram; bin < histogram + count; bin++) {
        if (bin->square > 0) {
            double share = 1 / (bin->curvature + PRIOR_ROWS);
            add_term(sum, share * bin->gradient * bin->gradient, share * bin->square);
        }
    }
}

/* A weak slope shows far sooner against the rank than in many bins that may each do as they like.
 */
static void add_slope(struct chi_square *sum, const struct moments *histogram, size_t rows)
{
    double below = -((double)rows - histogram[MISSING_BIN].rows) / 2, slope = 0, square = 0;
    for (const struct moments *bin = histogram; bin < histogram + MISSING_BIN; bin++) {
        double rank = below + bin->rows / 2;
        slope += rank * bin->gradient;
        square += rank * rank * bin->square;
        below += bin->rows;
    }
    add_term(sum, slope * slope, square);
}

double evidence_for(struct histogram_test *test, struct formula formula)
{
    find_bins(test, formula);
    struct chi_square steps = {0}, slopes = {0};
    for (size_t s = 0; s < (size_t)test->data->derived->sketch_count; s++) {
        struct moments *histogram = test->histograms + s * test->bin_count;
        memset(histogram, 0, test->bin_count * sizeof *histogram);
        fill_histogram(test->sketches + s * test->rows.count, test->bins, test->rows.count,
                       histogram);
        add_steps(&steps, histogram, test->bin_count);
        if (formula.kind != FORMULA_TARGET)
            add_slope(&slopes, histogram, test->rows.count);
    }
    return fmax(evidence_of(steps), evidence_of(slopes));
}

void evidence_absorb(struct histogram_test *test)
{
    struct moments *row = test->sketches;
    for (size_t s = 0; s < (size_t)test->data->derived->sketch_count; s++) {
        for (size_t i = 0; i < test->rows.count; i++, row++) {
            const struct moments *bin = &test->histograms[s * test->bin_count + test->bins[i]];
            row->gradient -= row->curvature * bin->gradient / (bin->curvature + PRIOR_ROWS);
            row->square = row->gradient * row->gradient;
        }
    }
}
