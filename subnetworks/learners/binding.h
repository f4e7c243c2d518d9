/* A plan's spaces, bound to memory on a device. Networks and learners both run through one. */
#pragma once

#include "adanet/compute/backend.h"
#include "subnetworks/learners/network.h"

struct plan_binding {
    const struct plan *plan;
    struct device *device;
    struct queue *queue;
    struct region *regions; /* MAX_REGIONS of them, or as many as the plan's links need */
};

_Static_assert(SPACE_LINKS + MAX_LAYERS <= MAX_REGIONS, "every layer may be a link");

static inline int plan_space_count(const struct plan *plan)
{
    return SPACE_LINKS + plan->link_count;
}

struct words {
    const void *start;
    size_t size;
};

/* The feed's array for SPACE_NUMBERS or a later space. It starts at NULL if there is none. */
struct words feed_words(const struct plan *plan, const struct feed *feed, int space);

/* Shares the feed's arrays with the device: those that only training reads if `training`. Even
 * after a failure, binding_unshare_feed() undoes it. */
adanet_status binding_share_feed(const struct plan_binding *binding, const struct feed *feed,
                                 bool training, adanet_error *err);
void binding_unshare_feed(const struct plan_binding *binding);

/* Offsets count from the start of the space's region. */
struct place binding_place(const struct plan_binding *binding, int space, size_t offset);
adanet_status binding_upload(const struct plan_binding *binding, int space, size_t offset,
                             const float *words, size_t size, adanet_error *err);
adanet_status binding_download(const struct plan_binding *binding, int space, size_t offset,
                               float *words, size_t size, adanet_error *err);

/* One step of one network. */
struct job job_of_step(const struct program *programs, int program_count, size_t capacity,
                       const struct lane *lane);

/* The job gets the binding's regions. To run it is to submit it and wait. */
adanet_status binding_submit(const struct plan_binding *binding, struct job job, adanet_error *err);
adanet_status binding_wait(const struct plan_binding *binding, adanet_error *err);
adanet_status binding_run(const struct plan_binding *binding, struct job job, adanet_error *err);

/* Fills the prepared space from the parameters. */
adanet_status binding_prepare(const struct plan_binding *binding, adanet_error *err);

/* For that many rows: how many binding_predict() takes at once, and its words of scratch. */
size_t binding_predict_rows(const struct plan_binding *binding, size_t row_count);
size_t binding_predict_size(const struct plan_binding *binding, size_t row_count);
adanet_status binding_predict(const struct plan_binding *binding, struct row_list rows,
                              const struct tap *taps, int tap_count, adanet_error *err);

/* Where the taps' layers lie, and where their values go from `row` on. */
adanet_status tap_readouts(const struct plan *plan, const struct tap *taps, int tap_count,
                           size_t row, struct readout out[MAX_LAYERS], adanet_error *err);

/* One batch of rows to predict. `lane` points to the rest. */
struct prediction {
    struct lane lane;
    struct training_step step;
    struct readout readouts[MAX_LAYERS];
};

/* Up to `capacity` of the rows, from `first` on. */
adanet_status prediction_start(struct prediction *batch, const struct plan *plan,
                               struct row_list rows, size_t first, size_t capacity,
                               const struct tap *taps, int tap_count, adanet_error *err);
