#include "subnetworks/trees/growth/cuts.h"

#include <string.h>

#include "adanet/base/random.h"
#include "adanet/compute/cpu/float_mode.h"
#include "adanet/heads/vectorized.h"
#include "subnetworks/trees/growth/monotone.h"

/* A smaller gain than this share of a leaf's own score may be rounding. */
#define LEAST_GAIN 1e-5f

/* ---- The best cut in one group ---- */

/* One group's part in a search. */
struct scan {
    const struct grower *grower;
    const struct bin_group *group;
    int group_index;
    struct bin_sums *histograms;
    uint64_t key;
    int bin_count; /* of the histograms that are scored */
    float (*scores)[BIN_LANES];
};

static struct bin_sums *histogram_of(const struct scan *scan, const struct leaf *leaf, int sketch)
{
    size_t index = (size_t)leaf->slot * (size_t)scan->grower->sketch_count + (size_t)sketch;
    return scan->histograms + index * (size_t)scan->group->bin_count;
}

/* Those of a leaf's rows in turn, once gather_pairs() has put them there. */
static struct gradient_pair *pairs_of(const struct grower *grower, const struct leaf *leaf,
                                      int sketch)
{
    return grower->gathered + (size_t)sketch * grower->sample->rows.count +
           (leaf->rows.items - grower->sample->rows.items);
}

/* The large leaf has inherited its parent's histograms, so only the small one's rows are read. */
static void build_histograms(const struct scan *scan, struct siblings siblings)
{
    const struct grower *grower = scan->grower;
    const struct leaf *small = &grower->leaves[siblings.small];
    for (int s = 0; s < grower->sketch_count && small->rows.count > 0; s++) {
        struct bin_sums *histogram = histogram_of(scan, small, s);
        histogram_build(scan->group, pairs_of(grower, small, s), small->rows, histogram);
        if (siblings.large != NONE)
            histogram_subtract(histogram_of(scan, &grower->leaves[siblings.large], s), histogram,
                               scan->group->bin_count);
    }
}

static bool is_better(const struct tree_cut *cut, const struct tree_cut *than)
{
    if (cut->group == NONE || than->group == NONE)
        return cut->group != NONE;
    return cut->is_sampled != than->is_sampled ? cut->is_sampled : cut->merit > than->merit;
}

/* Each lane's best bin among those that score above its `floors`, or NONE. The root of a score is
 * in standard errors, as the noise is. */
VECTORIZED static void find_best_bins(const struct scan *scan, const float *restrict floors,
                                      const float *restrict normals, int32_t *restrict bins)
{
    float noise = scan->grower->sample->noise;
    int32_t ends[BIN_LANES], best[BIN_LANES], found[BIN_LANES];
    for (int lane = 0; lane < BIN_LANES; lane++) {
        ends[lane] = scan->group->lanes[lane].edge_count;
        best[lane] = 0;
        found[lane] = NONE;
    }
    for (int bin = 0; bin < scan->bin_count - 1; bin++, normals += BIN_LANES) {
        const float *scores = scan->scores[bin];
#pragma GCC unroll 1
        for (int lane = 0; lane < BIN_LANES; lane++) {
            float excess = scores[lane] - floors[lane];
            /* Kept above zero, where floats rise as their bits do. */
            int32_t merit = bits_of_float(sqrtf(fabsf(excess)) + noise * (normals[lane] + 8));
            int32_t wins =
                -((bits_of_float(excess) > 0) & (bin < ends[lane]) & (merit > best[lane]));
            best[lane] = (merit & wins) | (best[lane] & ~wins);
            found[lane] = (bin & wins) | (found[lane] & ~wins);
        }
    }
    memcpy(bins, found, sizeof found);
}

/* Columns compete with fresh noise, or those with many bins would win by their many draws. */
static struct tree_cut best_cut(const struct scan *scan, const float *floors, uint64_t key)
{
    const struct grower *grower = scan->grower;
    const float *normals = grower->normals + random_below(key, BIN_LANES, NOISE_STARTS);
    int32_t bins[BIN_LANES];
    find_best_bins(scan, floors, normals + BIN_LANES, bins);

    struct tree_cut best = {.group = NONE};
    for (int lane = 0; lane < BIN_LANES; lane++) {
        if (bins[lane] == NONE)
            continue;
        float gain = scan->scores[bins[lane]][lane] - floors[lane];
        struct tree_cut cut = {
            .group = scan->group_index,
            .lane = lane,
            .bin = bins[lane],
            .is_sampled = random_uniform(key, (uint64_t)lane) < grower->lane_share,
            .merit = sqrtf(gain) + grower->sample->noise * normals[lane],
            .gain = gain,
        };
        best = is_better(&cut, &best) ? cut : best;
    }
    return best;
}

static void clear_scores(const struct scan *scan)
{
    memset(scan->scores, 0, (size_t)scan->bin_count * sizeof *scan->scores);
}

static void add_scores(const struct scan *scan, const struct bin_sums *histogram)
{
    const struct grower *grower = scan->grower;
    histogram_score(histogram, scan->bin_count, grower->sample->l2, scan->scores);
    if (grower->is_monotone)
        monotone_rescore(grower->forest, scan->group, histogram, scan->bin_count,
                         grower->sample->l2, scan->scores);
}

static struct tree_cut best_cut_of_level(const struct scan *scan)
{
    const struct grower *grower = scan->grower;
    clear_scores(scan);
    for (int i = 0; i < grower->sibling_count; i++) {
        struct siblings siblings = grower->siblings[i];
        build_histograms(scan, siblings);
        for (int side = 0; side < (siblings.large == NONE ? 1 : 2); side++) {
            const struct leaf *leaf = &grower->leaves[side ? siblings.large : siblings.small];
            for (int s = 0; s < grower->sketch_count && leaf->rows.count > 1; s++)
                add_scores(scan, histogram_of(scan, leaf, s));
        }
    }
    return best_cut(scan, (const float[BIN_LANES]){0}, scan->key);
}

/* Histograms hold no counts, so a side's share of the curvature stands for its share of the rows.
 */
VECTORIZED static void rule_out_small_sides(const struct scan *scan, const struct leaf *leaf,
                                            const struct bin_sums *histograms)
{
    int bins = scan->bin_count, sketches = scan->grower->sketch_count;
    float all = 0;
    for (int s = 0; s < sketches; s++)
        all += histograms[s * bins + bins - 1].curvature[0];
    float least =
        all * ((float)scan->grower->forest->settings.min_rows - 0.5f) / (float)leaf->rows.count;
    for (int bin = 0; bin < bins - 1; bin++) {
        float left[BIN_LANES] = {0}, *restrict scores = scan->scores[bin];
        for (int s = 0; s < sketches; s++) {
#pragma GCC unroll 1
            for (int lane = 0; lane < BIN_LANES; lane++)
                left[lane] += histograms[s * bins + bin].curvature[lane];
        }
#pragma GCC unroll 1
        for (int lane = 0; lane < BIN_LANES; lane++) {
            int32_t fits = -((left[lane] > least) & (all - left[lane] > least));
            scores[lane] = float_of_bits(bits_of_float(scores[lane]) & fits);
        }
    }
}

/* `histograms` has one for each sketch. */
static struct tree_cut best_cut_of_leaf(const struct scan *scan, const struct leaf *leaf,
                                        const struct bin_sums *histograms, uint64_t key)
{
    const struct grower *grower = scan->grower;
    clear_scores(scan);
    for (int s = 0; s < grower->sketch_count; s++)
        add_scores(scan, histograms + (ptrdiff_t)s * scan->bin_count);
    rule_out_small_sides(scan, leaf, histograms);
    float floors[BIN_LANES];
    for (int lane = 0; lane < BIN_LANES; lane++)
        floors[lane] = scan->scores[scan->bin_count - 1][lane] * (1 + LEAST_GAIN);
    return best_cut(scan, floors, key);
}

static struct tree_cut best_random_cut(const struct scan *scan, const struct leaf *leaf,
                                       uint64_t key)
{
    uint8_t cuts[BIN_LANES], high[BIN_LANES];
    bins_range(scan->group, leaf->rows, cuts, high);
    uint64_t draws = random_bits(key, BIN_LANES + 1);
    for (int lane = 0; lane < BIN_LANES; lane++, draws >>= 8)
        cuts[lane] += (uint8_t)((draws & 0xff) * (uint64_t)(high[lane] - cuts[lane]) >> 8);

    struct bin_sums histograms[2 * MAX_SKETCHES];
    for (int s = 0; s < scan->grower->sketch_count; s++)
        histogram_of_cuts(scan->group, pairs_of(scan->grower, leaf, s), leaf->rows, cuts,
                          &histograms[2 * (size_t)s]);
    struct tree_cut cut = best_cut_of_leaf(scan, leaf, histograms, key);
    cut.bin = cuts[cut.lane];
    return cut;
}

static void find_cuts_of_siblings(const struct scan *scan, struct tree_cut cuts[2])
{
    const struct grower *grower = scan->grower;
    bool is_random = grower->forest->settings.cuts == CUTS_RANDOM;
    if (!is_random)
        build_histograms(scan, *grower->siblings);
    for (int side = 0; side < 2; side++) {
        int index = side ? grower->siblings->large : grower->siblings->small;
        cuts[side].group = NONE;
        if (!can_split(grower, index))
            continue;
        const struct leaf *leaf = &grower->leaves[index];
        uint64_t key = random_bits(scan->key, (uint64_t)side);
        cuts[side] = is_random ? best_random_cut(scan, leaf, key)
                               : best_cut_of_leaf(scan, leaf, histogram_of(scan, leaf, 0), key);
    }
}

static void scan_group(void *context, size_t index, int thread)
{
    (void)thread;
    const struct grower *grower = context;
    const struct forest_settings *settings = &grower->forest->settings;
    const struct bin_group *group = &grower->bins->groups[grower->groups[index]];
    _Alignas(CACHE_LINE) float scores[MAX_TREE_BINS][BIN_LANES];
    struct scan scan = {
        .grower = grower,
        .group = group,
        .group_index = (int)grower->groups[index],
        .histograms = grower->group_histograms[index],
        .key = random_bits(grower->key, index),
        .bin_count = settings->cuts == CUTS_RANDOM ? 2 : group->bin_count,
        .scores = scores,
    };
    if (settings->growth == GROWTH_SYMMETRIC)
        grower->cuts[index][0] = best_cut_of_level(&scan);
    else
        find_cuts_of_siblings(&scan, grower->cuts[index]);
}

/* ---- The best cut of all ---- */

static void scan_group_apart(void *context, size_t index, int thread)
{
    float_mode mode = float_mode_enter();
    scan_group(context, index, thread);
    float_mode_restore(mode);
}

/* Every group reads the same pairs, so they are brought together once. */
static void gather_pairs(void *context, size_t index, int thread)
{
    (void)thread;
    const struct grower *grower = context;
    struct siblings siblings = grower->siblings[index];
    bool needs_both = grower->forest->settings.cuts == CUTS_RANDOM && siblings.large != NONE;
    for (int side = 0; side <= needs_both; side++) {
        const struct leaf *leaf = &grower->leaves[side ? siblings.large : siblings.small];
        for (int s = 0; s < grower->sketch_count; s++)
            histogram_gather(grower->sample->pairs + (size_t)s * grower->row_count, leaf->rows,
                             pairs_of(grower, leaf, s));
    }
}

void cuts_search(struct grower *grower)
{
    size_t rows = 0, groups = (size_t)grower->group_count;
    for (int i = 0; i < grower->sibling_count; i++)
        rows += grower->leaves[grower->siblings[i].small].rows.count + MAX_TREE_BINS;
    grower->key = random_bits(grower->sample->key, (uint64_t)grower->leaf_count);
    pool_run(helpers(grower, rows / BIN_LANES), (size_t)grower->sibling_count, gather_pairs,
             grower);
    struct pool *pool = helpers(grower, rows * groups);
    pool_run(pool, groups, pool ? scan_group_apart : scan_group, grower);
}

struct tree_cut cuts_best(const struct grower *grower, int side)
{
    struct tree_cut best = {.group = NONE};
    for (int g = 0; g < grower->group_count; g++)
        best = is_better(&grower->cuts[g][side], &best) ? grower->cuts[g][side] : best;
    return best;
}
