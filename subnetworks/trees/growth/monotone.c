#include "subnetworks/trees/growth/monotone.h"

#include <math.h>

/* An empty leaf follows its neighbours, and hardly moves them. */
#define LEAST_WEIGHT 1e-9

static int direction_of(const struct forest *forest, int column)
{
    const struct forest_column *own = &forest->columns[column];
    return own->kind == FOREST_NUMBER ? forest->encoder->numbers[own->feature].direction : 0;
}

bool forest_is_monotone(const struct forest *forest)
{
    for (int c = 0; c < forest->column_count; c++)
        if (direction_of(forest, c) != 0)
            return true;
    return false;
}

void monotone_rescore(const struct forest *forest, const struct bin_group *group,
                      const struct bin_sums *histogram, int bin_count, float l2,
                      float (*scores)[BIN_LANES])
{
    const struct bin_sums *all = &histogram[bin_count - 1];
    for (int lane = 0; lane < BIN_LANES && group->lanes[lane].edge_count > 0; lane++) {
        float direction = (float)direction_of(forest, group->lanes[lane].column);
        float gradient = all->gradient[lane], curvature = all->curvature[lane];
        float uncut = gradient * gradient / (fabsf(curvature) + l2);
        for (int bin = 0; direction != 0 && bin < bin_count - 1; bin++) {
            float left = histogram[bin].gradient[lane], right = gradient - left;
            float left_step = left / (fabsf(histogram[bin].curvature[lane]) + l2);
            float right_step = right / (fabsf(curvature - histogram[bin].curvature[lane]) + l2);
            if (direction * (left_step - right_step) < 0)
                scores[bin][lane] += uncut - left * left_step - right * right_step;
        }
    }
}

/* ---- Pooling adjacent violators ---- */

/* Of leaves that share a value. Only that of a pool's root is current. */
struct pool_of_leaves {
    int parent;
    double value, weight;
};

/* The values above the first, up to the second. */
struct interval {
    float ends[2];
};

struct leaf_pools {
    const struct forest *forest;
    struct pool_of_leaves *leaves;
    struct interval *box; /* per column: what the splits on the way leave of it */
    const float *splits;
    bool merged;
};

/* A leaf, if it has no split. In a symmetric tree, `leaf` has the bits so far. */
struct tree_node {
    const float *split;
    int leaf;
};

struct leaf_pools *leaf_pools_new(const struct forest *forest, struct arena *arena)
{
    struct leaf_pools pools = {
        forest,
        ARENA_NEW(arena, struct pool_of_leaves, forest->leaf_count),
        .box = ARENA_NEW(arena, struct interval, forest->column_count),
    };
    for (int c = 0; pools.box && c < forest->column_count; c++)
        pools.box[c] = (struct interval){{-INFINITY, NO_SPLIT}};
    return arena_copy(arena, &pools, 1, sizeof pools);
}

void leaf_pools_set(struct leaf_pools *pools, int leaf, float value, double weight)
{
    pools->leaves[leaf] = (struct pool_of_leaves){leaf, value, fmax(weight, LEAST_WEIGHT)};
}

static struct pool_of_leaves *root_of(const struct leaf_pools *pools, int leaf)
{
    struct pool_of_leaves *leaves = pools->leaves;
    for (; leaves[leaf].parent != leaf; leaf = leaves[leaf].parent)
        leaves[leaf].parent = leaves[leaves[leaf].parent].parent;
    return &leaves[leaf];
}

static void merge_if_wrong(struct leaf_pools *pools, int left, int right, int direction)
{
    struct pool_of_leaves *low = root_of(pools, left), *high = root_of(pools, right);
    if (!(direction * (low->value - high->value) > 0))
        return;
    low->weight += high->weight;
    low->value += (high->value - low->value) * high->weight / low->weight;
    high->parent = low->parent;
    pools->merged = true;
}

static struct tree_node child_of(const struct leaf_pools *pools, struct tree_node node, int side)
{
    const struct forest *forest = pools->forest;
    if (forest->settings.growth == GROWTH_SYMMETRIC) {
        int level = (int)(node.split - pools->splits) / forest->split_width;
        return (struct tree_node){level + 1 < forest->split_count ? node.split + forest->split_width
                                                                  : NULL,
                                  node.leaf | side << level};
    }
    ptrdiff_t child = (ptrdiff_t)node.split[SPLIT_LEFT + side];
    return (struct tree_node){child > 0 ? pools->splits + child * forest->split_width : NULL,
                              (int)-child};
}

/* Narrows the box to one side of a split, and tells whether anything is left. */
static bool narrow(struct interval *interval, float threshold, int side)
{
    float *ends = interval->ends;
    ends[!side] = side ? fmaxf(ends[0], threshold) : fminf(ends[1], threshold);
    return ends[0] < ends[1];
}

/* Goes down both sides of `boundary` at once, to each two leaves that touch across it. */
static void order_across(struct leaf_pools *pools, const float *boundary, struct tree_node left,
                         struct tree_node right)
{
    int column = (int)boundary[SPLIT_COLUMN];
    if (!left.split && !right.split) {
        merge_if_wrong(pools, left.leaf, right.leaf, direction_of(pools->forest, column));
        return;
    }
    struct tree_node node = left.split ? left : right;
    float threshold = node.split[SPLIT_THRESHOLD], at = boundary[SPLIT_THRESHOLD];
    int touching = left.split ? threshold < at : threshold <= at;
    struct interval *interval = &pools->box[(int)node.split[SPLIT_COLUMN]], whole = *interval;
    for (int side = 0; side < 2; side++, *interval = whole) {
        struct tree_node child = child_of(pools, node, side);
        if ((int)node.split[SPLIT_COLUMN] == column ? side == touching
                                                    : narrow(interval, threshold, side))
            order_across(pools, boundary, left.split ? child : left, left.split ? right : child);
    }
}

static void order_below(struct leaf_pools *pools, struct tree_node node)
{
    if (!node.split)
        return;
    int column = (int)node.split[SPLIT_COLUMN], reached = 0;
    struct interval *interval = &pools->box[column], whole = *interval;
    for (int side = 0; side < 2; side++, *interval = whole) {
        if (!narrow(interval, node.split[SPLIT_THRESHOLD], side))
            continue;
        order_below(pools, child_of(pools, node, side));
        reached++;
    }
    if (reached == 2 && direction_of(pools->forest, column) != 0)
        order_across(pools, node.split, child_of(pools, node, 0), child_of(pools, node, 1));
}

void leaf_pools_settle(struct leaf_pools *pools, const float *splits, float *values)
{
    const struct forest *forest = pools->forest;
    pools->splits = splits;
    do {
        pools->merged = false;
        order_below(pools, (struct tree_node){splits, 0});
    } while (pools->merged);
    for (int leaf = 0; leaf < forest->leaf_count; leaf++)
        values[(size_t)leaf * (size_t)forest->outputs] = (float)root_of(pools, leaf)->value;
}
