/* The auto generator's networks over text and sparse columns. */
#pragma once

#include "subnetworks/generators/auto/kinds/networks.h"
#include "subnetworks/generators/auto/portfolio.h"

/* Puts designs with a bag in the portfolio. If the table has no other column, the rest go. */
void bags_join_portfolio(const struct situation *situation, struct portfolio *portfolio);

/* Bags' tables and forests are most of a model. This shares out what is left of one between them.
 */
void bags_share_bytes(struct situation *situation);

/* As network_propose(), within the bags' share, which it reduces. Gives 0 if there is no room. */
double bag_propose(struct situation *situation, struct idea idea, const char *name, double flops);
