/* A plan's spaces, bound to memory on a device. Networks and learners both run through one. */
#pragma once

#include "adanet/compute/backend.h"
#include "subnetworks/plan/network.h"

struct binding {
    const struct plan *plan;
    struct device *device;
    struct queue *queue;
    struct region *regions; /* MAX_REGIONS of them, or as many as the plan's links need */
};

_Static_assert(SPACE_LINKS + MAX_LAYERS <= MAX_REGIONS, "every layer may be a link");

/* Shares the feed's arrays with the device: those that only training reads if `training`. Even
 * after a failure, binding_unshare_feed() undoes it. */
adanet_status binding_share_feed(const struct binding *binding, const struct feed *feed,
                                 bool training, adanet_error *err);
void binding_unshare_feed(const struct binding *binding);

/* Runs one network's steps, and waits for them. */
adanet_status binding_run(const struct binding *binding, const struct program *programs,
                          int program_count, size_t capacity, const struct lane *lane,
                          int step_count, adanet_error *err);

/* Fills the derived space from the parameters. */
adanet_status binding_prepare(const struct binding *binding, adanet_error *err);

/* The words of scratch that binding_predict() needs for that many rows. */
size_t binding_predict_size(const struct binding *binding, size_t row_count);
adanet_status binding_predict(const struct binding *binding, struct row_list rows,
                              const struct tap *taps, int tap_count, adanet_error *err);

/* Where the taps' layers lie, and where their values go from `row` on. */
adanet_status tap_readouts(const struct plan *plan, const struct tap *taps, int tap_count,
                           size_t row, struct readout out[MAX_LAYERS], adanet_error *err);
