#include "subnetworks/generators/auto/kinds/forests.h"

#include <math.h>

/* Many simple trees beat a few elaborate ones, so a booster is simplified rather than cut to fewer
 * than the second. */
enum { FEWEST_TREES = 15, FEW_BOOSTED_TREES = 200, SHALLOW = 4, FEW_COLUMNS = 64 };

/* About as many rows take as long as the search for one leaf's split. */
enum { ROWS_PER_LEAF = 50 };

static adanet_spec *propose(const struct situation *situation, const struct idea *idea,
                            const char *name)
{
    const adanet_host *host = situation->host;
    const double *gene = idea->design.genes;
    adanet_spec *spec = design_propose(situation, idea, name);
    host->set_text(spec, "forest.method", gene[BAGGED] > 0 ? "bagging" : "boosting");
    host->set_text(spec, "forest.growth", gene[LEAFWISE] > 0 ? "leafwise" : "symmetric");
    host->set_text(spec, "forest.cuts", gene[RANDOM_CUTS] > 0 ? "random" : "best");
    host->set_number(spec, "forest.trees", gene[STEPS]);
    host->set_json(spec, "temperature_scaling", "true");
    if (gene[LEAFWISE] > 0) {
        host->set_number(spec, "forest.leaves", exp2(gene[TREE_DEPTH]));
        host->set_number(spec, "forest.min_rows", gene[MIN_ROWS]);
    } else {
        host->set_number(spec, "forest.depth", gene[TREE_DEPTH]);
    }
    if (gene[BAGGED] == 0)
        host->set_number(spec, "forest.learning_rate", gene[TREE_RATE]);
    host->set_number(spec, "forest.bins", gene[TREE_BINS]);
    host->set_number(spec, "forest.l2", gene[L2]);
    host->set_number(spec, "forest.column_share", gene[COLUMN_SHARE]);
    host->set_json(spec, "forest.codes", gene[CODES] > 0 ? "true" : "false");
    host->set_json(spec, "forest.table", gene[SCREENED] > 0 ? "false" : "true");
    if (situation->trend_count > 0) /* where they fit alike, what carries a trend on must win */
        host->set_number(spec, "complexity", 5);
    return spec;
}

/* Returns false once there is nothing left to give up. Over many rows a level costs little work. */
static bool simplify(const struct situation *situation, double *gene, bool lacks_bytes)
{
    double columns = gene[SCREENED] > 0 ? 0 : situation->numbers + situation->categories;
    bool has_dear_levels = lacks_bytes || situation->rows < ROWS_PER_LEAF * exp2(gene[TREE_DEPTH]);
    if (gene[COLUMN_SHARE] > 0.05 && gene[COLUMN_SHARE] * columns > 2 * FEW_COLUMNS)
        gene[COLUMN_SHARE] /= 2;
    else if (gene[TREE_DEPTH] > SHALLOW && has_dear_levels)
        gene[TREE_DEPTH]--;
    else
        return false;
    return true;
}

/* Fewer trees take longer strides, and more rows leave further to go. */
static void cut_trees(const struct situation *situation, double *gene, double trees)
{
    double distance = sqrt(situation->rows) / 5;
    gene[TREE_RATE] = fmax(gene[TREE_RATE] * sqrt(gene[STEPS] / trees), distance / trees);
    gene[STEPS] = trees;
}

/* Target statistics and derived columns take room whatever the trees, so one cut may not do. */
double forest_propose(const struct situation *situation, struct idea idea, const char *name,
                      double most_flops)
{
    const adanet_host *host = situation->host;
    double *gene = idea.design.genes;
    double most = (situation->is_thorough && situation->bags == 0 ? 4 : 1) * MOST_FOREST_BYTES;
    double bytes = fmin(situation->model_bytes, most - situation->forest_bytes) / 4;
    for (;;) {
        design_tidy(&idea.design);
        adanet_spec *spec = propose(situation, &idea, name);
        const adanet_json *measured = host->measure(spec);
        double flops = host->number(measured, "train_flops", 0);
        double room = bytes / host->number(measured, "bytes", 0);
        double share = fmin(most_flops / flops, room);
        if (share >= 1)
            return flops;
        host->withdraw(spec);

        double trees = floor(share * gene[STEPS]);
        if (gene[BAGGED] == 0 && trees < FEW_BOOSTED_TREES &&
            simplify(situation, gene, share == room))
            continue;
        if (!(trees >= FEWEST_TREES))
            return 0;
        cut_trees(situation, gene, trees);
    }
}
