/* The default generator: a small portfolio first, then mutations of what has worked. */
#include "subnetworks/generators/auto/design.h"

#include <stdio.h>

static const adanet_json *best_report(const adanet_host *host)
{
    const adanet_json *best = NULL;
    for (int i = 0; i < host->count(host->view, "reports"); i++) {
        const adanet_json *report = host->item(host->view, "reports", i);
        if (!best || host->number(report, "loss", 1e300) < host->number(best, "loss", 1e300))
            best = report;
    }
    return best;
}

static void propose(const struct situation *situation, const struct idea *idea, int position)
{
    char name[64];
    (void)snprintf(name, sizeof name, "%s_%d", idea->name, position);
    design_propose(situation, &idea->design, name);
}

static void generate(const adanet_host *host)
{
    host->allow_options(host, "portfolio");
    struct situation situation = situation_read(host);
    struct idea ideas[MAX_IDEAS];
    int count = 0;
    if (situation.iteration > 0) {
        for (; count < 2; count++)
            ideas[count] = moves_mutate(&situation, best_report(host));
    } else if (host->get(host->view, "options.portfolio")) {
        for (; count < host->count(host->view, "options.portfolio") && count < MAX_IDEAS; count++)
            ideas[count] = (struct idea){
                "given", design_read(host, host->item(host->view, "options.portfolio", count),
                                     portfolio_base(&situation))};
    } else {
        count = portfolio_list(&situation, ideas);
    }
    for (int i = 0; i < count; i++)
        propose(&situation, &ideas[i], i);
}

const adanet_generator auto_generator = ADANET_GENERATOR("auto", generate);
