/* The auto generator's networks over text and sparse columns. */
#pragma once

#include "subnetworks/generators/auto/networks.h"
#include "subnetworks/generators/auto/portfolio.h"

/* Puts designs with a bag in the portfolio. If the table has no other column, the rest go. */
void bags_join_portfolio(const struct situation *situation, struct portfolio *portfolio);

/* What is left of a model for bags' tables, which are most of it. */
double bags_bytes_left(const struct situation *situation);

/* As network_propose(), within `*bytes`, which it reduces. Gives 0 if there is no room. */
double bag_propose(const struct situation *situation, struct idea idea, const char *name,
                   double flops, double *bytes);
