#include "subnetworks/generators/auto/moves.h"

#include <math.h>
#include <string.h>

#include "subnetworks/generators/auto/portfolio.h"

enum { MOST_TREES = 3000 };

/* A member to start from. */
struct parent {
    struct design design;
    /* How far through training its folds did best. Near 1 it could learn more; near 0 it overfits.
     */
    double underfit;
};

/* A design being changed. */
struct change {
    const struct situation *situation;
    double *gene;
    double underfit;            /* of the parent */
    const struct parent *other; /* a second member, perhaps the same */
};

static double uniform(const struct change *change, double low, double high)
{
    const adanet_host *host = change->situation->host;
    return low + (high - low) * host->random(host);
}

static double log_uniform(const struct change *change, double low, double high)
{
    return exp(uniform(change, log(low), log(high)));
}

static bool chance(const struct change *change, double probability)
{
    return uniform(change, 0, 1) < probability;
}

static void enlarge(const struct change *change)
{
    double *gene = change->gene, factor = uniform(change, 1.3, 1.8) + pow(change->underfit, 4);
    gene[WIDTH] *= factor;
    gene[BAG_UNITS] *= sqrt(factor);
    gene[DEPTH] += gene[DEPTH] < 2 || (gene[DEPTH] < 4 && chance(change, 1.4 / gene[DEPTH] - 0.2));
    gene[STEPS] *= 1.3 + 0.5 * pow(change->underfit, 4);
    gene[RATE] /= pow(factor, 0.3);
    gene[DECAY] *= sqrt(factor);
    gene[DROPOUT] += change->situation->is_regression ? 0 : 0.03;
}

static void lengthen(const struct change *change)
{
    change->gene[STEPS] *= uniform(change, 1.8, 3);
    change->gene[DECAY] *= log_uniform(change, 0.7, 2);
}

static void regularize(const struct change *change)
{
    double *gene = change->gene;
    gene[DROPOUT] += uniform(change, 0, 0.2);
    gene[INPUT_DROPOUT] += chance(change, 0.6) ? uniform(change, 0.03, 0.15) : 0;
    gene[DECAY] *= log_uniform(change, 1, 4);
    gene[BAG_DROPOUT] += gene[BAG_UNITS] > 0 ? (1 - gene[BAG_DROPOUT]) / 3 : 0;
    gene[AVERAGING] *= uniform(change, 1, 2);
    gene[STEPS] *= 1.3;
}

static void sparsify(const struct change *change)
{
    double *gene = change->gene;
    if (gene[BAG_UNITS] > 0) { /* rare terms may be all noise */
        double terms = gene[BAG_TERMS] > 0 ? gene[BAG_TERMS] : change->situation->most_terms;
        gene[BAG_TERMS] = fmax(terms * log_uniform(change, 0.02, 0.4), 100);
        return;
    }
    gene[SPARSITY] =
        fmax(gene[SPARSITY], 1 / change->situation->rows) * log_uniform(change, 1.5, 8);
    gene[RATE] *= log_uniform(change, 1, 2);
}

static void relax(const struct change *change)
{
    double *gene = change->gene;
    gene[DROPOUT] *= uniform(change, 0, 0.5);
    gene[INPUT_DROPOUT] *= uniform(change, 0, 0.5);
    gene[DECAY] *= log_uniform(change, 0.3, 1);
    gene[SPARSITY] *= log_uniform(change, 0.1, 1);
    gene[BAG_DROPOUT] /= 2;
}

static void represent(const struct change *change)
{
    double *gene = change->gene;
    const struct situation *situation = change->situation;
    if (situation->numbers > 0) {
        double pick = uniform(change, 0, 1);
        gene[BINS] = pick < 0.7 ? log_uniform(change, 24, 400) : 0;
        gene[SPREAD] = pick > 0.4 ? log_uniform(change, 0.1, 4) : 0;
        gene[BIN_RATE] = sqrt(gene[BIN_RATE] * log_uniform(change, 0.05, 6));
        gene[FLATNESS] = chance(change, 0.4) ? log_uniform(change, 0.02, 1) / situation->rows : 0;
        gene[NUMBER_UNITS] = fmin(log_uniform(change, 2, 8), 120.0 / situation->numbers);
    }
    if (situation->categories > 0 || gene[CODES] > 0) {
        gene[MAX_INDICATED] = log_uniform(change, 2, 32);
        gene[EMBEDDING_UNITS] =
            fmin(log_uniform(change, 4, 24), 160.0 / (situation->categories + 1));
        gene[EMBEDDING_RATE] *= log_uniform(change, 0.5, 2.5);
    }
}

static void cross(const struct change *change)
{
    const double *other = change->other->design.genes;
    for (int i = 0; i < STOPS; i++)
        change->gene[i] = chance(change, 0.5) ? other[i] : change->gene[i];
}

static void derive(const struct change *change)
{
    change->gene[DERIVED] = change->situation->has_pairs ? log_uniform(change, 8, 40) : 0;
}

static void deepen(const struct change *change)
{
    change->gene[TREE_DEPTH] += uniform(change, 0.5, 2.5);
    change->gene[MIN_ROWS] *= log_uniform(change, 0.4, 1);
    change->gene[TREE_BINS] *= log_uniform(change, 1, 2);
}

static void make_shallower(const struct change *change)
{
    change->gene[TREE_DEPTH] = fmax(change->gene[TREE_DEPTH] - uniform(change, 0.5, 2.5), 1);
    change->gene[MIN_ROWS] *= log_uniform(change, 1, 3);
    change->gene[TREE_RATE] *= 1.5;
}

static void resample(const struct change *change)
{
    double *gene = change->gene;
    gene[COLUMN_SHARE] *= log_uniform(change, 0.25, 1.5);
    gene[L2] *= log_uniform(change, 0.3, 8);
    gene[TREE_BINS] = log_uniform(change, 24, 400);
}

static void regrow(const struct change *change)
{
    double *gene = change->gene;
    gene[RANDOM_CUTS] = gene[BAGGED] > 0 || (gene[RANDOM_CUTS] == 0 && chance(change, 0.6));
    gene[LEAFWISE] = gene[LEAFWISE] == 0;
    gene[COLUMN_SHARE] = fmin(gene[COLUMN_SHARE], 0.5);
}

enum { LARGER };

/* Its odds run from the first, for a parent whose `underfit` is 0, to the second at 1. */
static const struct move {
    const char *name;
    void (*apply)(const struct change *change);
    double odds_overfit, odds_underfit;
    bool changes_forest;
} moves[] = {
    [LARGER] = {"larger", enlarge, 0.5, 4, false},
    {"longer", lengthen, 0, 2, false},
    {"regularized", regularize, 3, 0.3, false},
    {"sparser", sparsify, 1.5, 0.3, false},
    {"relaxed", relax, 0, 1, false},
    {"recoded", represent, 1.5, 1.5, false},
    {"derived", derive, 0.5, 0.7, false},
    {"crossed", cross, 0.7, 0.5, false},
    {"deeper_trees", deepen, 0.7, 2, true},
    {"shallower_trees", make_shallower, 1.5, 0.3, true},
    {"resampled_trees", resample, 1.2, 1.2, true},
    {"regrown_trees", regrow, 1.2, 1.2, true},
    {"derived_trees", derive, 1.2, 1.2, true},
};
enum { MOVE_COUNT = sizeof moves / sizeof *moves, REMEMBERED = 90 /* reports */ };

static double best_step_share(const adanet_host *host, const adanet_json *report,
                              double planned_steps)
{
    int folds = host->count(report, "folds");
    double best = 0;
    for (int i = 0; i < folds; i++)
        best += host->number(host->item(report, "folds", i), "lowest_step", 0) / folds;
    return folds > 0 ? fmin(best / planned_steps, 1) : 0.5;
}

/* A long search has thousands of reports, so they are bisected. */
static int first_report_of(const adanet_host *host, const adanet_json *reports, double iteration)
{
    int low = 0, high = host->count(reports, "");
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (host->number(host->item(reports, "", middle), "iteration", 0) < iteration)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const adanet_json *report_of(const adanet_host *host, const adanet_json *member)
{
    const adanet_json *reports = host->get(host->view, "reports");
    int first = first_report_of(host, reports, host->number(member, "iteration", 0));
    for (int i = first, count = host->count(reports, ""); i < count; i++) {
        const adanet_json *report = host->item(reports, "", i);
        if (strcmp(host->text(report, "name", ""), host->text(member, "name", "")) == 0)
            return report;
    }
    return NULL;
}

/* Squared weights favour the strong members. */
static double parent_odds(const adanet_host *host, const adanet_json *member, bool is_forest)
{
    if ((host->get(member, "spec.forest") != NULL) != is_forest)
        return 0;
    double weight = host->number(member, "weight", 0);
    return weight * weight + 1e-6;
}

static struct parent pick_parent(const struct situation *situation, bool is_forest)
{
    const adanet_host *host = situation->host;
    const adanet_json *members = host->get(host->view, "ensemble.members"), *picked = NULL;
    double total = 0;
    for (int i = 0; i < host->count(members, ""); i++) {
        const adanet_json *member = host->item(members, "", i);
        double odds = parent_odds(host, member, is_forest);
        total += odds;
        if (host->random(host) * total < odds)
            picked = member;
    }
    struct parent parent = {portfolio_complete(situation, host->get(picked, "spec.hparams")), 0};
    parent.underfit =
        best_step_share(host, picked ? report_of(host, picked) : NULL, parent.design.genes[STEPS]);
    return parent;
}

/* What each kind of move took off the ensemble's loss for its work, beside the others of its
 * iteration: from about 0.4 for one that never gained to about 2 for one that always did best. */
static void weigh_records(const adanet_host *host, double factors[MOVE_COUNT])
{
    double merit[MOVE_COUNT] = {0}, tries[MOVE_COUNT] = {0};
    const adanet_json *reports = host->get(host->view, "reports");
    int count = host->count(reports, "");
    for (int first = count > REMEMBERED ? count - REMEMBERED : 0, end = first; first < count;
         first = end) {
        double iteration = host->number(host->item(reports, "", first), "iteration", 0);
        double before = host->number(host->item(reports, "", first), "hparams.loss_before", 0);
        double yields[MOVE_COUNT] = {0}, best = 0;
        for (;
             end < count && host->number(host->item(reports, "", end), "iteration", 0) == iteration;
             end++) {
            const adanet_json *report = host->item(reports, "", end);
            double gain = fmax(before - host->number(report, "adanet_loss", before), 0);
            double yield = gain / sqrt(host->number(report, "train_flops", 0) + 1);
            for (int i = 0; i < MOVE_COUNT; i++) {
                if (strcmp(host->text(report, "hparams.idea", ""), moves[i].name) == 0) {
                    yields[i] += yield;
                    tries[i]++;
                }
            }
            best = fmax(best, yield);
        }
        for (int i = 0; i < MOVE_COUNT && best > 0; i++)
            merit[i] += yields[i] / best;
    }
    for (int i = 0; i < MOVE_COUNT; i++)
        factors[i] = 0.3 + 2 * (merit[i] + 0.35) / (tries[i] + 1);
}

/* `parents` holds a network and a forest. Each kind's odds follow its share of the weight. */
static int pick_move(const struct situation *situation, const double factors[MOVE_COUNT],
                     const struct parent parents[2])
{
    double forests = design_is_forest(&parents[1].design) ? situation->forest_weight : 0;
    double shares[2] = {1.2 - forests, forests}, total = 0;
    int picked = 0;
    for (int i = 0; i < MOVE_COUNT; i++) {
        const struct move *move = &moves[i];
        double leaning = fmin(fmax((parents[move->changes_forest].underfit - 0.25) / 0.55, 0), 1);
        double odds = move->odds_overfit + leaning * (move->odds_underfit - move->odds_overfit);
        odds *= factors[i] * shares[move->changes_forest];
        total += odds;
        if (situation->host->random(situation->host) * total < odds)
            picked = i;
    }
    return picked;
}

/* The schedule should end soon after the best step, so that the rate is low by then. If it does
 * already, stopping early would only take rows away. */
static void fit_network_length(const struct change *change)
{
    double underfit = change->underfit;
    double *gene = change->gene;
    gene[STEPS] = fmax(gene[STEPS] * fmin(fmax(2 * underfit, 0.5), 1.4), 100);
    gene[RATE] *= log_uniform(change, 0.7, 1.4);
    gene[STOPS] = underfit < 0.5 && portfolio_base(change->situation).genes[STOPS] > 0;
}

/* Shorter strides, and room to go twice as far as was best. */
static void fit_forest_length(const struct change *change)
{
    double underfit = change->underfit;
    double *gene = change->gene, rate = fmax(0.8 * gene[TREE_RATE], 0.02);
    double trees = 2 * underfit * gene[STEPS] * gene[TREE_RATE] / rate;
    gene[STEPS] = fmin(fmax(trees, 100), MOST_TREES);
    gene[TREE_RATE] = rate;
}

static double lowest_loss(const adanet_host *host, bool of_forests)
{
    double lowest = INFINITY;
    for (int i = 0, count = host->count(host->view, "reports"); i < count; i++) {
        const adanet_json *report = host->item(host->view, "reports", i);
        if ((host->get(report, "spec.forest") != NULL) == of_forests)
            lowest = fmin(lowest, host->number(report, "loss", INFINITY));
    }
    return lowest;
}

/* Where small networks are far ahead of forests and still learning, size is what they lack. Then
 * the first change is not left to chance, as it may take much of the budget. */
static bool size_is_wanted(const adanet_host *host, const struct parent *network)
{
    return host->number(host->view, "iteration", 0) == 1 && network->underfit > 0.75 &&
           lowest_loss(host, false) < 0.9 * lowest_loss(host, true);
}

void moves_choose(const struct situation *situation, struct idea *ideas, int count)
{
    double factors[MOVE_COUNT];
    weigh_records(situation->host, factors);
    for (struct idea *idea = ideas; idea < ideas + count; idea++) {
        struct parent parents[2] = {pick_parent(situation, false), pick_parent(situation, true)};
        struct parent other = pick_parent(situation, false);
        int picked = pick_move(situation, factors, parents);
        if (idea == ideas && size_is_wanted(situation->host, &parents[0]))
            picked = LARGER;
        factors[picked] *= 0.25; /* one iteration learns more from different moves */

        const struct move *move = &moves[picked];
        const struct parent *parent = &parents[move->changes_forest];
        *idea = (struct idea){move->name, parent->design};
        struct change change = {situation, idea->design.genes, parent->underfit, &other};
        (move->changes_forest ? fit_forest_length : fit_network_length)(&change);
        move->apply(&change);
    }
}
