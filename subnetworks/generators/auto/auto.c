/* The default generator: a portfolio first, then changes to what has worked, each cut to its share
 * of the budget. docs/algorithm.md gives the reasons. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "subnetworks/generators/auto/kinds/bags.h"
#include "subnetworks/generators/auto/kinds/convolutions.h"
#include "subnetworks/generators/auto/kinds/forests.h"
#include "subnetworks/generators/auto/kinds/networks.h"
#include "subnetworks/generators/auto/kinds/series.h"
#include "subnetworks/generators/auto/moves.h"
#include "subnetworks/generators/auto/portfolio.h"

/* Shares of the whole work budget, if nothing stops early. */
#define FIRST_FORESTS_SHARE 0.55
#define FIRST_NETWORKS_SHARE 0.35
#define LONE_NETWORKS_SHARE 0.6 /* where there is no forest */
#define FIRST_BAGS_SHARE 0.25   /* or thrice that, if the table has nothing else */
#define ITERATION_SHARE 0.5
#define SMALLEST_SHARE 0.015

/* With less of the ensemble's weight, the portfolio's other forests are not tried. */
#define LEAST_FOREST_WEIGHT 0.15

#define HARMLESS_BYTES 150e6

enum { USUAL_PROPOSALS = 6 };

enum family { FORESTS, NETWORKS, BAGS };

static enum family family_of(const struct situation *situation, const struct design *design)
{
    if (design_is_forest(design))
        return FORESTS;
    return design->genes[BAG_UNITS] > 0 || situation->has_only_bags ? BAGS : NETWORKS;
}

/* Bins and derived columns copy the rows. On a table too large for folds, an iteration's copies
 * must stay smaller than the table itself, though one forest is always allowed. */
static bool find_memory(struct situation *situation, struct design *design)
{
    if (situation->folds > 1)
        return true;
    double columns = situation->numbers + situation->categories, rows = situation->rows;
    double left = fmax(3 * columns * rows, HARMLESS_BYTES) - situation->copied_bytes;
    double bins = design_is_forest(design) ? rows * (columns + 72) : 0;
    double derived = design->genes[DERIVED] > 0 ? rows * (5 * design->genes[DERIVED] + 32) : 0;
    if (bins > 0 && bins > left && situation->copied_bytes > 0)
        return false;
    if (bins + derived > left)
        design->genes[DERIVED] = derived = 0;
    situation->copied_bytes += bins + derived;
    return true;
}

static double propose(struct situation *situation, const struct idea *ideas, int position,
                      double flops)
{
    struct idea idea = ideas[position];
    if (!find_memory(situation, &idea.design))
        return 0;
    int alike = 1;
    for (int i = 0; i < position; i++)
        alike += strcmp(ideas[i].name, idea.name) == 0;
    char name[64];
    (void)snprintf(name, sizeof name, alike > 1 ? "%s_%d" : "%s", idea.name, alike);
    if (design_is_forest(&idea.design))
        return forest_propose(situation, idea, name, flops);
    if (family_of(situation, &idea.design) == BAGS)
        return bag_propose(situation, idea, name, flops);

    /* Under a limit on the model, networks of several sizes let the best mix be found. */
    double parts = 1 + floor(3 * situation->host->random(situation->host));
    return network_propose(situation, idea, name,
                           (struct room){flops, situation->model_bytes / parts});
}

static struct portfolio read_given_portfolio(const struct situation *situation)
{
    const adanet_host *host = situation->host;
    struct portfolio portfolio = {0};
    if (host->count(host->view, "options.portfolio") > MAX_IDEAS) {
        host->fail(host, "the portfolio may hold at most %d designs", MAX_IDEAS);
        return portfolio;
    }
    portfolio.count = portfolio.first_count = host->count(host->view, "options.portfolio");
    for (int i = 0; i < portfolio.count; i++) {
        const adanet_json *given = host->item(host->view, "options.portfolio", i);
        portfolio.ideas[i] = (struct idea){"given", portfolio_complete(situation, given)};
    }
    return portfolio;
}

static void propose_base(struct situation *situation, double flops)
{
    propose(situation, &(struct idea){"base", portfolio_base(situation)}, 0, flops);
}

/* Each of the first of a family may take an equal part of what those before it left. Returns the
 * work that they took. */
static double explore_family(struct situation *situation, const struct portfolio *portfolio,
                             enum family family, double share)
{
    int count = 0;
    for (int i = 0; i < portfolio->first_count; i++)
        count += family_of(situation, &portfolio->ideas[i].design) == family;
    double flops = (portfolio->first_count == 1 ? 1 : share) * situation->flops, taken = 0;
    for (int i = 0; i < portfolio->first_count; i++)
        if (family_of(situation, &portfolio->ideas[i].design) == family)
            taken += propose(situation, portfolio->ideas, i, (flops - taken) / count--);
    return taken;
}

static void explore(struct situation *situation, const struct portfolio *portfolio)
{
    double forests = fmin(sqrt(FEW_LOGITS / situation->logits), 1) * FIRST_FORESTS_SHARE;
    double bags = (situation->has_only_bags ? 3 : 1) * FIRST_BAGS_SHARE;
    double rest = situation->bags > 0 ? 1 - bags : 1;
    double taken = explore_family(situation, portfolio, FORESTS, rest * forests);
    double networks = taken > 0 ? FIRST_NETWORKS_SHARE : LONE_NETWORKS_SHARE;
    taken += explore_family(situation, portfolio, NETWORKS, rest * networks);
    taken += explore_family(situation, portfolio, BAGS, bags);
    if (taken == 0 && !situation->has_only_bags) /* a lone forest found no room */
        propose_base(situation, situation->flops);
}

static bool was_tried(const adanet_host *host, const struct idea *idea)
{
    const adanet_json *reports = host->get(host->view, "reports");
    for (int i = 0, count = host->count(reports, ""); i < count; i++) {
        if (strcmp(host->text(host->item(reports, "", i), "hparams.idea", ""), idea->name) == 0)
            return true;
    }
    return false;
}

/* Lists up to `most` of the portfolio's later designs that are still worth trying. */
static int list_untried(const struct situation *situation, const struct portfolio *portfolio,
                        struct idea *ideas, int most)
{
    int count = 0;
    for (int i = portfolio->first_count; i < portfolio->count && count < most; i++) {
        const struct idea *idea = &portfolio->ideas[i];
        bool pays =
            !design_is_forest(&idea->design) || situation->forest_weight >= LEAST_FOREST_WEIGHT;
        if (pays && !was_tried(situation->host, idea))
            ideas[count++] = *idea;
    }
    return count;
}

/* Changed members take turns with new designs, as long as there are any. One subnetwork trained to
 * the end is worth more than several stunted ones, so a changed member may take most of the
 * iteration's work, and the ideas after it are then left out. With one fold it takes half, or it
 * would leave the other cores idle. */
static void refine(struct situation *situation, const struct portfolio *portfolio, int count)
{
    struct idea ideas[MAX_IDEAS], untried[MAX_IDEAS];
    int untried_count = list_untried(situation, portfolio, untried, count / 2);
    moves_choose(situation, ideas, count);
    double usual = ITERATION_SHARE * situation->flops;
    double whole = fmax(fmin(usual, situation->flops_left), SMALLEST_SHARE * situation->flops);
    double flops = whole, most = situation->folds > 1 ? 0.8 : 0.5;
    for (int i = 0; i < count && (flops == whole || flops >= 0.15 * usual); i++) {
        bool is_new = i % 2 == 1 && i / 2 < untried_count;
        if (is_new)
            ideas[i] = untried[i / 2];
        flops -= propose(situation, ideas, i, fmin(flops, (is_new ? 0.2 : most) * usual));
    }
    if (flops == whole && situation->has_only_bags)
        situation->host->finish(situation->host, "the model has no room for another member");
    else if (flops == whole) /* every idea was a forest that found no room */
        propose_base(situation, flops);
}

static void generate(const adanet_host *host)
{
    host->allow_options(host, "portfolio proposals trees");
    bool with_trees = host->flag_option(host, "trees", true);
    int count = host->integer_option(host, "proposals", USUAL_PROPOSALS, 1, MAX_IDEAS);
    struct situation situation = situation_read(host);
    struct portfolio portfolio = read_given_portfolio(&situation);
    if (portfolio.count == 0 && host->get(host->view, "table.series")) {
        series_propose(&situation, with_trees, count);
        return;
    }
    bags_share_bytes(&situation);
    if (portfolio.count == 0) {
        if (!convolutions_propose(&situation))
            return;
        portfolio = portfolio_choose(&situation, with_trees);
        bags_join_portfolio(&situation, &portfolio);
    }
    if (host->count(host->view, "ensemble.members") > 0)
        refine(&situation, &portfolio, count);
    else
        explore(&situation, &portfolio);
}

const adanet_generator auto_generator = ADANET_GENERATOR("auto", generate);
