/* Where the search starts. How columns are represented matters more than depth or width, so that is
 * what these small networks differ in. */
#pragma once

#include "subnetworks/generators/auto/design.h"

enum { MAX_IDEAS = 32 };

/* A plain design that suits the table's size. */
struct design portfolio_base(const struct situation *situation);

/* The designs that suit the table, the most promising first. Returns their number. */
int portfolio_list(const struct situation *situation, struct idea ideas[MAX_IDEAS]);
