/* The default generator: a small portfolio first, then changes to what has worked, each cut to its
 * share of the budget. docs/algorithm.md gives the reasons. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "subnetworks/generators/auto/moves.h"
#include "subnetworks/generators/auto/portfolio.h"

/* Shares of the whole work budget. */
#define PORTFOLIO_SHARE 0.35
#define ITERATION_SHARE 0.4
#define SMALLEST_SHARE 0.015

enum { USUAL_PROPOSALS = 3, FEWEST_STEPS = 150 };

struct room {
    double flops, bytes;
};

/* Returns false once there is nothing left to give up. */
static bool shrink(double *gene)
{
    if (gene[WIDTH] <= 8 && gene[BINS] <= 4 && gene[NUMBER_UNITS] <= 1 &&
        gene[EMBEDDING_UNITS] <= 1) {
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

/* Too much work comes off the steps, down to two thirds of them, and then off the network, unless
 * that is small already. Returns the work proposed. */
static double propose_within(const struct situation *situation, struct idea idea, const char *name,
                             struct room room)
{
    const adanet_host *host = situation->host;
    double *gene = idea.design.genes;
    for (bool may_shrink = true;;) {
        design_tidy(&idea.design);
        adanet_spec *spec = design_propose(host, &idea.design, name);
        const adanet_json *measured = host->measure(spec);
        double flops = host->number(measured, "train_flops", 0), share = room.flops / flops;
        bool too_large = host->number(measured, "bytes", 0) > room.bytes;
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

/* Each idea may take an equal part of what the ones before it left of `flops`. */
static void propose_all(const struct situation *situation, const struct idea *ideas, int count,
                        double flops)
{
    const adanet_host *host = situation->host;
    for (int i = 0; i < count; i++) {
        int alike = 1;
        for (int j = 0; j < i; j++)
            alike += strcmp(ideas[j].name, ideas[i].name) == 0;
        char name[64];
        (void)snprintf(name, sizeof name, alike > 1 ? "%s_%d" : "%s", ideas[i].name, alike);

        /* Under a limit on the model, networks of several sizes let the best mix be found. */
        struct room room = {flops / (count - i),
                            situation->model_bytes / (1 + floor(3 * host->random(host)))};
        flops -= propose_within(situation, ideas[i], name, room);
    }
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

static void generate(const adanet_host *host)
{
    host->allow_options(host, "portfolio proposals");
    int count = host->integer_option(host, "proposals", USUAL_PROPOSALS, 1, MAX_IDEAS);
    struct situation situation = situation_read(host);
    struct idea ideas[MAX_IDEAS];

    if (host->count(host->view, "ensemble.members") == 0) {
        count = read_given_portfolio(&situation, ideas);
        if (count == 0)
            count = portfolio_list(&situation, ideas);
        propose_all(&situation, ideas, count, PORTFOLIO_SHARE * situation.flops);
        return;
    }
    /* What is left near the end goes to fewer networks, not to stunted ones. */
    double usual = ITERATION_SHARE * situation.flops, flops = fmin(usual, situation.flops_left);
    if (flops < usual)
        count = (int)fmax(1, ceil(count * flops / usual));
    moves_choose(&situation, ideas, count);
    propose_all(&situation, ideas, count, fmax(flops, SMALLEST_SHARE * situation.flops));
}

const adanet_generator auto_generator = ADANET_GENERATOR("auto", generate);
