/* Bundles between ranks. One stays with its worker until it ends or rank 0 gathers it; meanwhile
 * rank 0's tasks show its progress, but hold no weights. */
#pragma once

#include "search/placement/bundles.h"
#include "search/placement/ranks/message.h"

/* To a worker, or under `replicate` a copy to every one. NULL tells a worker that none is left. */
adanet_status bundle_grant(struct placement *placement, struct bundle *bundle, int rank,
                           adanet_error *err);
adanet_status bundle_accept(struct placement *placement, struct rank_message *grant,
                            struct bundle **out, adanet_error *err);

/* Hands bundles to the least busy ranks: all that nobody holds, or all that there is room for. */
adanet_status bundles_deal(struct placement *placement, bool all, adanet_error *err);

/* A worker tells how far a bundle is, and its taps for `rows` rows. It goes back to rank 0 if it
 * has ended or is `recalled`. */
adanet_status bundle_report(struct placement *placement, struct bundle *bundle, size_t rows,
                            bool recalled, adanet_error *err);

/* The same for all that it holds, and then that it is done, after that many steps. */
adanet_status bundles_report(struct placement *placement, size_t rows, bool recalled, int64_t steps,
                             adanet_error *err);

/* What rank 0 has yet to hear after an order, and the steps that it has heard of. */
struct replies {
    int awaited;
    int64_t steps;
};

/* Deals with the workers' messages: those that have come, or with `wait` until none is awaited. */
adanet_status replies_handle(struct placement *placement, struct replies *replies, bool wait,
                             adanet_error *err);

/* Fetches the bundles that are on other ranks, so that rank 0 has every task's weights. */
adanet_status placement_gather(struct placement *placement, adanet_error *err);
