/* The default generator: a small portfolio first, then changes to what has worked, each cut to its
 * share of the budget. docs/algorithm.md gives the reasons. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "subnetworks/generators/auto/forests.h"
#include "subnetworks/generators/auto/moves.h"
#include "subnetworks/generators/auto/portfolio.h"

/* Shares of the whole work budget. */
#define PORTFOLIO_SHARE 0.3
#define ITERATION_SHARE 0.4
#define SMALLEST_SHARE 0.015

enum { USUAL_PROPOSALS = 3, FEWEST_STEPS = 150 };

struct room {
    double flops, bytes;
};

static bool is_narrowest(const double *gene)
{
    return gene[WIDTH] <= 8 && gene[BINS] <= 4 && gene[NUMBER_UNITS] <= 1 &&
           gene[EMBEDDING_UNITS] <= 1;
}

/* Returns false once there is nothing left to give up. */
static bool shrink(double *gene)
{
    if (is_narrowest(gene)) {
        bool could = gene[DEPTH] + gene[BINS] + gene[SPREAD] + gene[CODES] > 0;
        gene[DEPTH] -= gene[BINS] + gene[SPREAD] + gene[CODES] == 0;
        gene[BINS] = gene[SPREAD] = gene[CODES] = 0;
        return could;
    }
    if (gene[WIDTH] <= 48) {
        gene[BINS] = floor(gene[BINS] / 2);
        gene[NUMBER_UNITS] = floor(0.75 * gene[NUMBER_UNITS]);
        gene[EMBEDDING_UNITS] = floor(0.75 * gene[EMBEDDING_UNITS]);
    }
    gene[WIDTH] -= gene[WIDTH] > 32 ? fmax(16, gene[WIDTH] / 5) : 8;
    return true;
}

/* A network that is nearly all inputs has few flops to count, though its time is real. */
static double work_of(const adanet_host *host, const adanet_json *measured)
{
    return fmax(host->number(measured, "train_flops", 0), host->number(measured, "effort", 0) / 3);
}

/* What choosing its columns takes. Fewer steps would save none of it, so it is left aside. */
static double screening_work(const struct situation *situation, struct design design,
                             const char *name)
{
    if (design.genes[SCREENED] + design.genes[DERIVED] == 0)
        return 0;
    design.genes[STEPS] = 1;
    adanet_spec *spec = design_propose(situation, &design, name);
    double work = work_of(situation->host, situation->host->measure(spec));
    situation->host->withdraw(spec);
    return work;
}

/* Too much work comes off the steps, down to two thirds of them, and then off the network, unless
 * that is small already. Returns the work proposed. */
static double propose_within(const struct situation *situation, struct idea idea, const char *name,
                             struct room room)
{
    const adanet_host *host = situation->host;
    double *gene = idea.design.genes;
    for (bool may_shrink = true;;) {
        design_tidy(&idea.design);
        double screening = screening_work(situation, idea.design, name);
        adanet_spec *spec = design_propose(situation, &idea.design, name);
        const adanet_json *measured = host->measure(spec);
        double flops = fmax(work_of(host, measured) - screening, 1);
        double share = room.flops / flops;
        /* The last hidden layer goes only if the whole model has no room for it. */
        bool is_last_layer =
            is_narrowest(gene) && gene[DEPTH] == 1 && gene[BINS] + gene[SPREAD] + gene[CODES] == 0;
        bool too_large = host->number(measured, "bytes", 0) >
                         (is_last_layer ? situation->model_bytes : room.bytes);
        bool too_slow = share < 0.67 && (gene[WIDTH] > 64 || share * gene[STEPS] < FEWEST_STEPS);

        if (may_shrink && (too_large || too_slow)) {
            may_shrink = shrink(gene);
        } else if (share < 1 && gene[STEPS] > 1) {
            gene[STEPS] = floor(share * gene[STEPS]);
        } else {
            host->set_text(spec, "hparams.idea", "%s", idea.name);
            host->set_number(spec, "hparams.loss_before",
                             host->number(host->view, "ensemble.adanet_loss", 0));
            return flops;
        }
        host->withdraw(spec);
    }
}

static double propose(const struct situation *situation, const struct idea *ideas, int position,
                      double flops)
{
    const char *idea = ideas[position].name;
    int alike = 1;
    for (int i = 0; i < position; i++)
        alike += strcmp(ideas[i].name, idea) == 0;
    char name[64];
    (void)snprintf(name, sizeof name, alike > 1 ? "%s_%d" : "%s", idea, alike);

    /* Under a limit on the model, networks of several sizes let the best mix be found. */
    double parts = 1 + floor(3 * situation->host->random(situation->host));
    return propose_within(situation, ideas[position], name,
                          (struct room){flops, situation->model_bytes / parts});
}

static int read_given_portfolio(const struct situation *situation, struct idea ideas[MAX_IDEAS])
{
    const adanet_host *host = situation->host;
    int count = host->count(host->view, "options.portfolio");
    if (count > MAX_IDEAS) {
        host->fail(host, "the portfolio may hold at most %d designs", MAX_IDEAS);
        return 0;
    }
    for (int i = 0; i < count; i++) {
        const adanet_json *given = host->item(host->view, "options.portfolio", i);
        ideas[i] = (struct idea){"given", design_read(host, given, portfolio_base(situation))};
    }
    return count;
}

/* Each design may take an equal part of what the ones before it left. */
static void explore(const struct situation *situation, bool with_trees)
{
    struct idea ideas[MAX_IDEAS];
    int count = read_given_portfolio(situation, ideas);
    if (count == 0 && with_trees && !situation->is_frequency_table)
        forests_propose(situation);
    if (count == 0)
        count = portfolio_list(situation, ideas);
    double flops = PORTFOLIO_SHARE * situation->flops;
    for (int i = 0; i < count; i++)
        flops -= propose(situation, ideas, i, flops / (count - i));
}

/* One network trained to the end is worth more than several stunted ones, so an idea may take most
 * of the iteration's work, and the ideas after it are then left out. */
static void refine(const struct situation *situation, int count, bool with_trees)
{
    const adanet_host *host = situation->host;
    if (with_trees && situation->has_pairs && host->number(host->view, "iteration", 0) == 1)
        forests_propose_derived(situation);
    struct idea ideas[MAX_IDEAS];
    moves_choose(situation, ideas, count);
    double usual = ITERATION_SHARE * situation->flops;
    double flops = fmax(fmin(usual, situation->flops_left), SMALLEST_SHARE * situation->flops);
    for (int i = 0; i < count && (i == 0 || flops >= 0.3 * usual); i++)
        flops -= propose(situation, ideas, i, fmin(flops, 0.65 * usual));
}

static void generate(const adanet_host *host)
{
    host->allow_options(host, "portfolio proposals trees");
    bool with_trees = host->flag_option(host, "trees", true);
    int count = host->integer_option(host, "proposals", USUAL_PROPOSALS, 1, MAX_IDEAS);
    struct situation situation = situation_read(host);
    if (host->count(host->view, "ensemble.members") == 0)
        explore(&situation, with_trees);
    else
        refine(&situation, count, with_trees);
}

const adanet_generator auto_generator = ADANET_GENERATOR("auto", generate);
