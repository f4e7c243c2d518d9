/* A quantile head's levels, from and to the list that a config or a model has. */
#pragma once

#include "adanet/base/fields.h"
#include "adanet/heads/head.h"

/* They may be asked for in any order. An empty list gives none. */
adanet_status quantiles_make(struct number_list asked, struct arena *arena, struct quantiles *out,
                             adanet_error *err);

struct number_list quantiles_asked(const struct head *head, double room[MAX_QUANTILES]);
