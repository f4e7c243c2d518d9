#include "subnetworks/trees/growth/grower.h"

#include <string.h>

#include "adanet/base/random.h"
#include "adanet/compute/cpu/float_mode.h"
#include "adanet/heads/vectorized.h"
#include "subnetworks/trees/growth/monotone.h"

/* A smaller gain than this share of a leaf's own score may be rounding. */
#define LEAST_GAIN 1e-5f

enum {
    NONE = -1,
    FEWEST_GROUPS = 8,       /* that a tree sees, so that any two columns often meet */
    NOISE_STARTS = 2048,     /* of the windows onto the table of normal numbers */
    WORK_TO_SHARE = 1 << 14, /* rows times groups */
};

struct cut {
    int group, lane, bin; /* NONE in `group` for no cut */
    bool is_sampled;      /* a column outside the sample serves only if none within it can */
    float merit;          /* with noise */
    float gain;
};

struct leaf {
    struct row_list rows;
    int depth;
    int slot;    /* of its histograms */
    float *link; /* leaf-wise: its parent's entry for it */
    struct cut best;
};

/* The two leaves that a split made, by size. The root is a `small` without a `large`. */
struct siblings {
    int small, large;
};

struct place {
    int group, lane;
};

struct grower {
    const struct forest *forest;
    const struct bin_table *bins;
    struct pool *pool;
    size_t row_count;
    int sketch_count;
    bool is_monotone;
    struct place *places; /* per column of the forest */
    float *normals;
    uint32_t *spare_rows, *routed_rows;
    struct gradient_pair *gathered;
    struct row_list *split_rows; /* while routing */

    /* The tree in hand. */
    const struct tree_sample *sample;
    uint32_t *groups;
    int group_count;
    double lane_share;
    struct bin_sums *histograms, **group_histograms;
    struct leaf *leaves;
    int leaf_count;
    int *heap, heap_size; /* of the leaves that can split, the greatest gain first */

    /* The search in hand. */
    struct siblings *siblings;
    int sibling_count;
    uint64_t key;
    struct cut level_cut;  /* of a symmetric tree */
    struct cut (*cuts)[2]; /* per group: for the small and the large leaf, or one for all leaves */
};

/* ---- Memory ---- */

static int slot_count(const struct forest *forest)
{
    if (forest->settings.growth == GROWTH_SYMMETRIC)
        return forest->leaf_count / 2;
    return forest->settings.cuts == CUTS_BEST ? forest->leaf_count : 0;
}

double grower_group_share(const struct forest *forest, int group_count)
{
    return fmin(1,
                fmax(forest->settings.column_share, (double)FEWEST_GROUPS / MAX(group_count, 1)));
}

double grower_bytes(const struct forest *forest)
{
    int groups = forest->column_count / BIN_LANES + 2;
    return ceil(groups * grower_group_share(forest, groups)) * slot_count(forest) *
           forest_sketch_count(forest) * forest->settings.bins * sizeof(struct bin_sums);
}

static size_t group_histogram_size(const struct grower *grower, int bin_count)
{
    return (size_t)slot_count(grower->forest) * (size_t)grower->sketch_count * (size_t)bin_count;
}

struct grower *grower_new(const struct forest *forest, const struct bin_table *bins,
                          size_t row_count, struct pool *pool, struct arena *arena)
{
    double share = grower_group_share(forest, bins->group_count);
    int groups = (int)lround(share * bins->group_count), most_bins = 0;
    size_t leaves = (size_t)forest->leaf_count,
           normals = NOISE_STARTS + MAX_TREE_BINS * BIN_LANES + BIN_LANES;
    struct grower grower = {
        .forest = forest,
        .bins = bins,
        .pool = pool,
        .row_count = row_count,
        .sketch_count = forest_sketch_count(forest),
        .is_monotone = forest_is_monotone(forest),
        .places = ARENA_NEW(arena, struct place, forest->column_count),
        .normals = ARENA_NEW(arena, float, normals),
        .spare_rows = ARENA_NEW(arena, uint32_t, row_count),
        .routed_rows = ARENA_NEW(arena, uint32_t, row_count),
        .gathered =
            ARENA_NEW(arena, struct gradient_pair, row_count * (size_t)forest_sketch_count(forest)),
        .split_rows = ARENA_NEW(arena, struct row_list, leaves),
        .groups = ARENA_NEW(arena, uint32_t, groups),
        .group_count = groups,
        .lane_share = forest->settings.column_share / share,
        .group_histograms = ARENA_NEW(arena, struct bin_sums *, groups),
        .leaves = ARENA_NEW(arena, struct leaf, leaves),
        .heap = ARENA_NEW(arena, int, leaves),
        .siblings = ARENA_NEW(arena, struct siblings, leaves),
        .cuts = arena_new(arena, (size_t)groups, sizeof *grower.cuts),
    };
    if (arena->failed)
        return NULL;
    for (int g = 0; g < bins->group_count; g++) {
        const struct binned_column *lanes = bins->groups[g].lanes;
        most_bins = MAX(most_bins, bins->groups[g].bin_count);
        for (int lane = 0; lane < BIN_LANES && lanes[lane].edge_count > 0; lane++)
            grower.places[lanes[lane].column] = (struct place){g, lane};
    }
    for (size_t i = 0; forest->settings.score_noise > 0 && i < normals; i++)
        grower.normals[i] = (float)random_normal(0, i);
    grower.histograms = ARENA_NEW(arena, struct bin_sums,
                                  group_histogram_size(&grower, most_bins) * (size_t)groups);
    return arena->failed ? NULL : arena_copy(arena, &grower, 1, sizeof grower);
}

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

static bool is_better(const struct cut *cut, const struct cut *than)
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
static struct cut best_cut(const struct scan *scan, const float *floors, uint64_t key)
{
    const struct grower *grower = scan->grower;
    const float *normals = grower->normals + random_below(key, BIN_LANES, NOISE_STARTS);
    int32_t bins[BIN_LANES];
    find_best_bins(scan, floors, normals + BIN_LANES, bins);

    struct cut best = {.group = NONE};
    for (int lane = 0; lane < BIN_LANES; lane++) {
        if (bins[lane] == NONE)
            continue;
        float gain = scan->scores[bins[lane]][lane] - floors[lane];
        struct cut cut = {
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

static struct cut best_cut_of_level(const struct scan *scan)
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
static struct cut best_cut_of_leaf(const struct scan *scan, const struct leaf *leaf,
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

static struct cut best_random_cut(const struct scan *scan, const struct leaf *leaf, uint64_t key)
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
    struct cut cut = best_cut_of_leaf(scan, leaf, histograms, key);
    cut.bin = cuts[cut.lane];
    return cut;
}

static bool can_split(const struct grower *grower, int leaf)
{
    const struct forest_settings *settings = &grower->forest->settings;
    return leaf != NONE && grower->leaves[leaf].depth < settings->depth &&
           grower->leaves[leaf].rows.count >= 2 * (size_t)settings->min_rows;
}

static void find_cuts_of_siblings(const struct scan *scan, struct cut cuts[2])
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

/* NULL unless the work is worth sharing, and there is a thread to share it with. */
static struct pool *helpers(const struct grower *grower, size_t work)
{
    return work >= WORK_TO_SHARE && pool_has_idle(grower->pool) ? grower->pool : NULL;
}

static void scan_groups(struct grower *grower)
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

static struct cut best_of_groups(const struct grower *grower, int side)
{
    struct cut best = {.group = NONE};
    for (int g = 0; g < grower->group_count; g++)
        best = is_better(&grower->cuts[g][side], &best) ? grower->cuts[g][side] : best;
    return best;
}

/* ---- Splitting ---- */

/* Leaves the rows that go left in `rows`, and gives the others. Both stay in order. */
static struct row_list partition(const struct grower *grower, struct row_list *rows, struct cut cut,
                                 uint32_t *spare)
{
    const uint8_t *bins = grower->bins->groups[cut.group].rows[0] + cut.lane;
    uint32_t *items = rows->items;
    size_t left = 0, count = rows->count;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = items[i];
        __builtin_prefetch(bins + (size_t)items[MIN(i + ROWS_AHEAD, count - 1)] * BIN_LANES);
        items[left] = spare[i - left] = row;
        left += bins[(size_t)row * BIN_LANES] <= cut.bin;
    }
    memcpy(items + left, spare, (count - left) * sizeof *items);
    rows->count = left;
    return (struct row_list){items + left, count - left};
}

/* The right side becomes leaf `added`. Leaves may be split at the same time. */
static struct siblings split_leaf(struct grower *grower, int index, int added, struct cut cut)
{
    struct leaf *left = &grower->leaves[index], *right = &grower->leaves[added];
    left->depth++;
    *right = *left;
    right->rows = partition(grower, &left->rows, cut,
                            grower->spare_rows + (left->rows.items - grower->sample->rows.items));
    struct siblings siblings = right->rows.count <= left->rows.count
                                   ? (struct siblings){added, index}
                                   : (struct siblings){index, added};
    grower->leaves[siblings.small].slot = added;
    return siblings;
}

static void write_cut(const struct grower *grower, struct cut cut, float *split)
{
    const struct binned_column *column = &grower->bins->groups[cut.group].lanes[cut.lane];
    split[SPLIT_COLUMN] = (float)column->column;
    split[SPLIT_THRESHOLD] = column->edges[cut.bin];
}

static void split_in_level(void *context, size_t index, int thread)
{
    (void)thread;
    struct grower *grower = context;
    grower->siblings[index] =
        split_leaf(grower, (int)index, grower->leaf_count + (int)index, grower->level_cut);
}

static void grow_symmetric(struct grower *grower, float *splits)
{
    int depth = grower->forest->split_count;
    for (int level = 0; level < depth; level++)
        splits[level * SPLIT_LEFT + SPLIT_THRESHOLD] = NO_SPLIT;
    for (int level = 0; level < depth; level++, splits += SPLIT_LEFT) {
        scan_groups(grower);
        grower->level_cut = best_of_groups(grower, 0);
        if (grower->level_cut.group == NONE)
            return;
        write_cut(grower, grower->level_cut, splits);
        grower->sibling_count = level + 1 < depth ? grower->leaf_count : 0;
        pool_run(helpers(grower, grower->sample->rows.count / BIN_LANES),
                 (size_t)grower->sibling_count, split_in_level, grower);
        grower->leaf_count += grower->sibling_count;
    }
}

static float gain_at(const struct grower *grower, int position)
{
    return grower->leaves[grower->heap[position]].best.gain;
}

static void heap_push(struct grower *grower, int leaf)
{
    int at = grower->heap_size++;
    for (; at > 0 && gain_at(grower, (at - 1) / 2) < grower->leaves[leaf].best.gain;
         at = (at - 1) / 2)
        grower->heap[at] = grower->heap[(at - 1) / 2];
    grower->heap[at] = leaf;
}

static int heap_pop(struct grower *grower)
{
    int top = grower->heap[0], size = --grower->heap_size, at = 0;
    for (int child = 1; child < size; at = child, child = 2 * child + 1) {
        child += child + 1 < size && gain_at(grower, child + 1) > gain_at(grower, child);
        if (gain_at(grower, child) <= gain_at(grower, size))
            break;
        grower->heap[at] = grower->heap[child];
    }
    grower->heap[at] = grower->heap[size];
    return top;
}

static void queue_siblings(struct grower *grower)
{
    int leaves[2] = {grower->siblings->small, grower->siblings->large};
    if (!can_split(grower, leaves[0]) && !can_split(grower, leaves[1]))
        return;
    scan_groups(grower);
    for (int side = 0; side < 2; side++) {
        struct cut cut = best_of_groups(grower, side);
        if (cut.group == NONE)
            continue;
        grower->leaves[leaves[side]].best = cut;
        heap_push(grower, leaves[side]);
    }
}

static void grow_leafwise(struct grower *grower, float *splits)
{
    splits[SPLIT_THRESHOLD] = NO_SPLIT;
    splits[SPLIT_RIGHT] = -1;
    grower->heap_size = 0;
    for (int s = 0; s < grower->forest->split_count; s++, splits += LEAFWISE_SPLIT_WIDTH) {
        queue_siblings(grower);
        if (grower->heap_size == 0)
            return;
        int index = heap_pop(grower), added = grower->leaf_count++;
        struct leaf *leaf = &grower->leaves[index];
        if (leaf->link)
            *leaf->link = (float)s;
        write_cut(grower, leaf->best, splits);
        *grower->siblings = split_leaf(grower, index, added, leaf->best);
        splits[SPLIT_LEFT] = (float)-index;
        splits[SPLIT_RIGHT] = (float)-added;
        leaf->link = &splits[SPLIT_LEFT];
        grower->leaves[added].link = &splits[SPLIT_RIGHT];
    }
}

void grower_grow(struct grower *grower, const struct tree_sample *sample, float *splits)
{
    grower->sample = sample;
    random_subset(random_key(sample->key, "groups"), (size_t)grower->bins->group_count,
                  (size_t)grower->group_count, grower->groups);
    struct bin_sums *next = grower->histograms;
    for (int g = 0; g < grower->group_count; g++) {
        grower->group_histograms[g] = next;
        next += group_histogram_size(grower, grower->bins->groups[grower->groups[g]].bin_count);
    }
    grower->leaves[0] = (struct leaf){.rows = sample->rows};
    grower->siblings[0] = (struct siblings){0, NONE};
    grower->leaf_count = grower->sibling_count = 1;
    if (grower->forest->settings.growth == GROWTH_SYMMETRIC)
        grow_symmetric(grower, splits);
    else
        grow_leafwise(grower, splits);
}

/* ---- Routing ---- */

static struct cut read_cut(const struct grower *grower, const float *split)
{
    struct place place = grower->places[(int)split[SPLIT_COLUMN]];
    const struct binned_column *column = &grower->bins->groups[place.group].lanes[place.lane];
    return (struct cut){place.group, place.lane, .bin = bin_of(column, split[SPLIT_THRESHOLD])};
}

VECTORIZED static void add_level(const uint8_t *restrict bins, size_t count, int bin, int bit,
                                 uint16_t *restrict leaves)
{
    for (size_t row = 0; row < count; row++)
        leaves[row] |= (uint16_t)(-(bins[row * BIN_LANES] > (uint8_t)bin) & bit);
}

static void route_symmetric(const struct grower *grower, const float *split, uint16_t *leaves)
{
    for (int level = 0; level < grower->forest->split_count && split[SPLIT_THRESHOLD] != NO_SPLIT;
         level++, split += SPLIT_LEFT) {
        struct cut cut = read_cut(grower, split);
        add_level(grower->bins->groups[cut.group].rows[0] + cut.lane, grower->row_count, cut.bin,
                  1 << level, leaves);
    }
}

static void route_leafwise(struct grower *grower, const float *split, uint16_t *leaves)
{
    for (size_t row = 0; row < grower->row_count; row++)
        grower->routed_rows[row] = (uint32_t)row;
    grower->split_rows[0] = (struct row_list){grower->routed_rows, grower->row_count};
    for (int s = 0, last = 0; s <= last; s++, split += LEAFWISE_SPLIT_WIDTH) {
        struct row_list sides[2] = {grower->split_rows[s]};
        sides[1] = partition(grower, &sides[0], read_cut(grower, split), grower->spare_rows);
        for (int side = 0; side < 2; side++) {
            int child = (int)split[SPLIT_LEFT + side];
            last = MAX(last, child);
            if (child > 0)
                grower->split_rows[child] = sides[side];
            for (size_t i = 0; child < 0 && i < sides[side].count; i++)
                leaves[sides[side].items[i]] = (uint16_t)-child;
        }
    }
}

void grower_route(struct grower *grower, const float *splits, uint16_t *leaves)
{
    memset(leaves, 0, grower->row_count * sizeof *leaves);
    if (grower->forest->settings.growth == GROWTH_SYMMETRIC)
        route_symmetric(grower, splits, leaves);
    else if (splits[SPLIT_THRESHOLD] != NO_SPLIT)
        route_leafwise(grower, splits, leaves);
}
