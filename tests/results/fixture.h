/* A made-up search, written through the store. */
#pragma once

#include "adanet/base/memory.h"
#include "results/store/store.h"

/* Iteration t tries the subnetworks t<t>_net0 and on, each in one grown ensemble. net1's wins,
 * except that every third iteration, from the third, is held by the incumbent. The last subnetwork
 * fails. A candidate's loss is 1 / (t + 2) + 0.001 * |k - 1|, and its penalty 0.0001. */
adanet_status fixture_write_iteration(struct store *store, int iteration, int subnetwork_count);

/* One commit each: the facts of a search that starts, and of one that ends. */
adanet_status fixture_start(struct store *store);
adanet_status fixture_finish(struct store *store);

/* A whole run. */
adanet_status fixture_run(const char *run, int iteration_count, int subnetwork_count);
