/* A plan with frozen weights, on a device. */
#pragma once

#include "adanet/compute/device.h"
#include "subnetworks/plan/plan.h"

/* What a network reads. Each matrix has a row for each of `rows`. */
struct feed {
    const struct rows *rows;
    const float *const *links; /* per link layer, its values */
    /* Only training reads the rest. */
    const float *targets; /* the rows' own, or a transform of them */
    const float *offset;  /* logits added to the network's inside the loss; may be NULL */
    /* May be NULL. Adds distillation_weight times the head's loss against what these predict. */
    const float *teacher;
};

/* A layer's values to copy out, one dense row for each row run. */
struct tap {
    int layer;
    float *values;
};

struct network;

/* One thread's scratch memory. It grows to fit the largest plan that it has run. */
struct workspace;

/* `parameters` must outlive the network. */
adanet_status network_new(const struct plan *plan, struct device *device, const float *parameters,
                          struct network **out, adanet_error *err);
void network_free(struct network *network);
OWNABLE(network_free)

adanet_status workspace_new(struct device *device, struct workspace **out, adanet_error *err);
void workspace_free(struct workspace *workspace);
OWNABLE(workspace_free)

/* Runs any number of rows without dropout: `rows.items` picks them, or is NULL for the first
 * `rows.count`. Many threads may run one network, each in its own workspace. */
adanet_status network_run(const struct network *network, struct workspace *workspace,
                          const struct feed *feed, struct row_list rows, const struct tap *taps,
                          int tap_count, adanet_error *err);
