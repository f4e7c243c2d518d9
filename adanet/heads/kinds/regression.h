/* What the quantile head shares with plain regression. */
#pragma once

#include "adanet/heads/head.h"

extern const struct head_rules regression_head;

void regression_add_losses(struct head_tile *tile);
