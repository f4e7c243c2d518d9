#include "subnetworks/trees/growth/grower.h"

#include <string.h>

#include "adanet/base/random.h"
#include "adanet/heads/vectorized.h"
#include "subnetworks/trees/growth/cuts.h"
#include "subnetworks/trees/growth/monotone.h"

enum { FEWEST_GROUPS = 8 }; /* that a tree sees, so that any two columns often meet */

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
        .places = ARENA_NEW(arena, struct column_place, forest->column_count),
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
            grower.places[lanes[lane].column] = (struct column_place){g, lane};
    }
    for (size_t i = 0; forest->settings.score_noise > 0 && i < normals; i++)
        grower.normals[i] = (float)random_normal(0, i);
    grower.histograms = ARENA_NEW(arena, struct bin_sums,
                                  group_histogram_size(&grower, most_bins) * (size_t)groups);
    return arena->failed ? NULL : arena_copy(arena, &grower, 1, sizeof grower);
}

/* ---- Splitting ---- */

/* Leaves the rows that go left in `rows`, and gives the others. Both stay in order. */
static struct row_list partition(const struct grower *grower, struct row_list *rows,
                                 struct tree_cut cut, uint32_t *spare)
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
static struct siblings split_leaf(struct grower *grower, int index, int added, struct tree_cut cut)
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

static void write_cut(const struct grower *grower, struct tree_cut cut, float *split)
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
        cuts_search(grower);
        grower->level_cut = cuts_best(grower, 0);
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
    cuts_search(grower);
    for (int side = 0; side < 2; side++) {
        struct tree_cut cut = cuts_best(grower, side);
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

static struct tree_cut read_cut(const struct grower *grower, const float *split)
{
    struct column_place place = grower->places[(int)split[SPLIT_COLUMN]];
    const struct binned_column *column = &grower->bins->groups[place.group].lanes[place.lane];
    return (struct tree_cut){place.group, place.lane,
                             .bin = bin_of(column, split[SPLIT_THRESHOLD])};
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
        struct tree_cut cut = read_cut(grower, split);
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
