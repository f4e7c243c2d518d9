#include "subnetworks/generators/auto/kinds/bags.h"

#include <math.h>
#include <string.h>

#include "subnetworks/generators/auto/kinds/forests.h"

/* For a whole model under the default preset: its vocabularies, and every fold of its members. */
#define MOST_MODEL_BYTES 47e6
#define BYTES_PER_TERM 12.0
#define MOST_BAG_SHARE 0.7 /* of what is left, beside other columns */

enum { USUAL_UNITS = 40, FEW_UNITS = 16, FEWEST_DEEP_UNITS = 4, FEW_TERMS = 2000 };

/* In the table of a bag that keeps at most `most` terms of each column. */
static double count_terms(const struct situation *situation, double most)
{
    const adanet_host *host = situation->host;
    double terms = 0;
    for (int i = 0; i < situation->bags; i++)
        terms += fmin(host->number(host->item(host->view, "table.bags", i), "terms", 0), most);
    return terms;
}

/* ---- Designs ---- */

/* Terms that drop out are the main brake, and save their time too. A rare term is seen once a
 * pass, so it is passes that count, and not steps. */
static struct idea bag_idea(const struct situation *situation, const char *name, double passes)
{
    struct idea idea = {name, portfolio_base(situation)};
    double *gene = idea.design.genes;
    bool has_classes = situation->logits > 2;
    gene[DEPTH] = gene[SPARSITY] = gene[AVERAGING] = 0;
    gene[BAG_UNITS] = fmin(situation->logits, USUAL_UNITS);
    gene[BAG_DROPOUT] = has_classes ? 0.75 : 0.5;
    gene[RATE] = has_classes ? 0.02 : 0.01;
    gene[DECAY] = has_classes ? 0.03 : 0.3;
    gene[BATCH] = situation->rows < 500 ? 32 : situation->rows < 2e4 ? 128 : 512;
    gene[STEPS] = fmax(passes * (has_classes ? 2 : 1) * situation->rows / gene[BATCH], 300);
    return idea;
}

static struct idea linear(const struct situation *situation)
{
    return bag_idea(situation, "bag_linear", 10);
}

/* Where every term tells, as few as are present, dropout only blurs them. */
static struct idea whole(const struct situation *situation)
{
    struct idea idea = bag_idea(situation, "bag_whole", 8);
    idea.design.genes[BAG_DROPOUT] = 0.1;
    return idea;
}

static struct idea deep(const struct situation *situation)
{
    struct idea idea = bag_idea(situation, "bag_deep", 8);
    double *gene = idea.design.genes;
    gene[BAG_UNITS] = fmax(0.6 * gene[BAG_UNITS], 8);
    gene[DEPTH] = 1;
    gene[WIDTH] = situation->logits > 16 ? 128 : 64;
    gene[RATE] = 0.01;
    gene[DROPOUT] = 0.1;
    return idea;
}

/* What the terms mean may depend on the other columns, which takes longer to learn. */
static struct idea beside(const struct situation *situation, const char *name)
{
    struct idea idea = {name, deep(situation).design};
    double *gene = idea.design.genes;
    gene[BAG_UNITS] = fmax(gene[BAG_UNITS], FEW_UNITS);
    gene[BAG_DROPOUT] = 0.3;
    gene[DEPTH] = 2;
    gene[DECAY] = 0.1;
    gene[BINS] = situation->numbers <= 100 ? 32 : 0;
    gene[STEPS] *= situation->logits > 2 ? 2 : 4;
    return idea;
}

void bags_join_portfolio(const struct situation *situation, struct portfolio *portfolio)
{
    if (count_terms(situation, INFINITY) == 0 ||
        (situation->is_frequency_table && !situation->has_only_bags))
        return;
    struct idea ideas[] = {linear(situation), deep(situation), whole(situation)};
    if (!situation->has_only_bags) {
        ideas[1] = beside(situation, "bag_deep");
        ideas[1].design.genes[LOG_TARGET] = situation->is_skewed;
        ideas[2] = beside(situation, "bag_annealed");
        ideas[2].design.genes[DROPOUT] = ideas[2].design.genes[STOPS] = 0;
    }
    int added = sizeof ideas / sizeof *ideas;
    int kept = situation->has_only_bags ? 0 : (int)fmin(portfolio->count, MAX_IDEAS - added);
    memmove(portfolio->ideas + added, portfolio->ideas, (size_t)kept * sizeof *ideas);
    memcpy(portfolio->ideas, ideas, sizeof ideas);
    portfolio->first_count = added + (int)fmin(portfolio->first_count, kept);
    portfolio->count = added + kept;
}

/* ---- Cutting one to size ---- */

static double table_bytes(const struct situation *situation, const double *gene)
{
    double terms = count_terms(situation, gene[BAG_TERMS] > 0 ? gene[BAG_TERMS] : INFINITY);
    return sizeof(float) * situation->folds * terms * gene[BAG_UNITS];
}

void bags_share_bytes(struct situation *situation)
{
    const adanet_host *host = situation->host;
    if (situation->bags == 0)
        return;
    double terms = count_terms(situation, INFINITY);
    double most = (situation->is_thorough ? 4 : 1) * MOST_MODEL_BYTES;
    double left = fmax(most - BYTES_PER_TERM * terms, MOST_MODEL_BYTES / 2);
    for (int i = 0, count = host->count(host->view, "ensemble.members"); i < count; i++)
        left -= sizeof(float) *
                host->number(host->item(host->view, "ensemble.members", i), "parameters", 0);
    double ample = sizeof(float) * situation->folds * terms * 3 * USUAL_UNITS;
    situation->bag_bytes_left =
        situation->has_only_bags ? left
                                 : fmin(MOST_BAG_SHARE * left, fmax(ample, MOST_MODEL_BYTES / 8));
    situation->forest_bytes =
        fmax(situation->forest_bytes, MOST_FOREST_BYTES - (left - situation->bag_bytes_left));
}

/* Rare terms are worth more than a wide table, up to a point. Returns false once there is nothing
 * left to give up. */
static bool narrow(const struct situation *situation, double *gene)
{
    double terms = gene[BAG_TERMS] > 0 ? gene[BAG_TERMS] : count_terms(situation, INFINITY);
    double fewest_units =
        fmin(fmax(situation->logits, gene[DEPTH] > 0 ? FEWEST_DEEP_UNITS : 1), FEW_UNITS);
    if (gene[BAG_UNITS] > fewest_units)
        gene[BAG_UNITS] = fmax(floor(0.85 * gene[BAG_UNITS]), fewest_units);
    else if (terms > FEW_TERMS)
        gene[BAG_TERMS] = floor(0.85 * terms);
    else
        return false;
    return true;
}

double bag_propose(struct situation *situation, struct idea idea, const char *name, double flops)
{
    double *gene = idea.design.genes;
    gene[BAG_UNITS] = fmax(round(gene[BAG_UNITS]), gene[DEPTH] > 0 ? FEWEST_DEEP_UNITS : 1);
    gene[SCREENED] = 0;
    double room = fmin(0.65 * situation->bag_bytes_left, situation->model_bytes / 2);
    double wanted = table_bytes(situation, gene);
    while (table_bytes(situation, gene) > room && narrow(situation, gene))
        continue;
    /* Once others have had the room, a stunted one adds nothing. */
    double bytes = table_bytes(situation, gene);
    if (situation->bag_bytes_left < MOST_MODEL_BYTES / 8 && (bytes > room || bytes < wanted / 2))
        return 0;
    situation->bag_bytes_left -= bytes;
    return network_propose(situation, idea, name, (struct room){flops, situation->model_bytes});
}
