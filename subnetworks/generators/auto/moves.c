#include "subnetworks/generators/auto/moves.h"

#include <math.h>
#include <string.h>

#include "subnetworks/generators/auto/portfolio.h"

/* A residual keeps every member's logits for every row and fold. */
enum { MOST_RESIDUAL_LOGITS = 100 };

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
    double *gene = change->gene, factor = uniform(change, 1.3, 2);
    gene[WIDTH] *= factor;
    gene[DEPTH] += gene[DEPTH] < 2 || (gene[DEPTH] < 4 && chance(change, 1.4 / gene[DEPTH] - 0.2));
    gene[STEPS] *= 1.3;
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
    gene[AVERAGING] *= uniform(change, 1, 2);
    gene[STEPS] *= 1.3;
}

static void sparsify(const struct change *change)
{
    double *gene = change->gene;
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
    for (int i = 0; i < STEPS; i++)
        change->gene[i] = chance(change, 0.5) ? other[i] : change->gene[i];
}

static void derive(const struct change *change)
{
    change->gene[DERIVED] = change->situation->has_pairs ? log_uniform(change, 8, 32) : 0;
}

static void fit_residual(const struct change *change)
{
    represent(change);
    if (change->situation->logits > MOST_RESIDUAL_LOGITS)
        return;
    change->gene[RESIDUAL] = 1;
    change->gene[STEPS] *= 0.4;
    change->gene[RATE] *= 0.5;
}

/* Its odds run from the first, for a parent whose `underfit` is 0, to the second at 1. */
static const struct move {
    const char *name;
    void (*apply)(const struct change *change);
    double odds_overfit, odds_underfit;
} moves[] = {
    {"larger", enlarge, 0.3, 2.5},
    {"longer", lengthen, 0, 2.5},
    {"regularized", regularize, 3, 0.3},
    {"sparser", sparsify, 1.5, 0.3},
    {"relaxed", relax, 0, 1},
    {"recoded", represent, 1.5, 1.5},
    {"derived", derive, 0.5, 0.7},
    {"crossed", cross, 0.7, 0.5},
    {"residual", fit_residual, 0.1, 0.2},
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

/* Squared weights favour the strong members; a residual's design says little on its own, and a
 * forest has none. */
static double parent_odds(const adanet_host *host, const adanet_json *member)
{
    if (host->get(member, "spec.forest"))
        return 0;
    double weight = host->number(member, "weight", 0);
    return (weight * weight + 1e-6) *
           (host->number(member, "spec.hparams.residual", 0) > 0 ? 0.2 : 1);
}

static struct parent pick_parent(const struct situation *situation)
{
    const adanet_host *host = situation->host;
    const adanet_json *members = host->get(host->view, "ensemble.members"), *picked = NULL;
    double total = 0;
    for (int i = 0; i < host->count(members, ""); i++) {
        const adanet_json *member = host->item(members, "", i);
        total += parent_odds(host, member);
        if (host->random(host) * total < parent_odds(host, member))
            picked = member;
    }
    struct parent parent = {
        design_read(host, host->get(picked, "spec.hparams"), portfolio_base(situation)), 0};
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

static int pick_move(const adanet_host *host, const double factors[MOVE_COUNT], double underfit)
{
    double leaning = fmin(fmax((underfit - 0.25) / 0.55, 0), 1), total = 0;
    int picked = 0;
    for (int i = 0; i < MOVE_COUNT; i++) {
        double odds = factors[i] * (moves[i].odds_overfit +
                                    leaning * (moves[i].odds_underfit - moves[i].odds_overfit));
        total += odds;
        if (host->random(host) * total < odds)
            picked = i;
    }
    return picked;
}

void moves_choose(const struct situation *situation, struct idea *ideas, int count)
{
    double factors[MOVE_COUNT];
    weigh_records(situation->host, factors);
    for (struct idea *idea = ideas; idea < ideas + count; idea++) {
        struct parent parent = pick_parent(situation), other = pick_parent(situation);
        int move = pick_move(situation->host, factors, parent.underfit);
        factors[move] *= 0.25; /* one iteration learns more from different moves */
        *idea = (struct idea){moves[move].name, parent.design};
        struct change change = {situation, idea->design.genes, &other};

        /* The schedule should end soon after the best step, so that the rate is low by then. */
        double *gene = change.gene;
        gene[STEPS] = fmax(gene[STEPS] * fmin(fmax(1.7 * parent.underfit, 0.5), 1.4), 100);
        gene[RATE] *= log_uniform(&change, 0.7, 1.4);
        gene[RESIDUAL] = 0;
        moves[move].apply(&change);
    }
}
