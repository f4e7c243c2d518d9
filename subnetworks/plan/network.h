/* A plan with weights, on a device: frozen as a network, or in training as a learner. */
#pragma once

#include "adanet/base/cluster.h"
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

/* ---- Frozen ---- */

struct network;

/* One thread's scratch memory. It grows to fit the largest plan that it has run. */
struct workspace;

/* `parameters` must outlive the network. */
adanet_status network_new(const struct plan *plan, struct device *device, const float *parameters,
                          struct network **out, adanet_error *err);
void network_free(struct network *network);

adanet_status workspace_new(struct device *device, struct workspace **out, adanet_error *err);
void workspace_free(struct workspace *workspace);

/* Runs any number of rows without dropout: `rows.items` picks them, or is NULL for the first
 * `rows.count`. Many threads may run one network, each in its own workspace. */
adanet_status network_run(const struct network *network, struct workspace *workspace,
                          const struct feed *feed, struct row_list rows, const struct tap *taps,
                          int tap_count, adanet_error *err);

/* ---- In training ---- */

struct learner;

/* A run of steps, and what they saw before their updates. */
struct training_slice {
    const struct training_step *steps;
    int step_count;
    const uint32_t *rows;   /* the steps' batches, one after another */
    float *losses;          /* per step */
    const struct tap *taps; /* for all those rows, with dropout */
    int tap_count;
};

/* Roughly the memory that a learner of this plan takes. */
double learner_bytes(const struct plan *plan);

/* Copies `parameters`. `key` seeds dropout. The feed's arrays must outlive the learner. */
adanet_status learner_new(const struct plan *plan, struct device *device, const struct feed *feed,
                          const float *parameters, uint64_t key, struct learner **out,
                          adanet_error *err);
void learner_free(struct learner *learner);

enum spread_kind {
    SPREAD_NONE,    /* all on the first device */
    SPREAD_BATCHES, /* each device of each rank takes a share of every batch */
    SPREAD_LAYERS,  /* each device holds a run of the layers */
};

/* How one learner lies over several devices. It computes what one device would, but for rounding.
 */
struct spread {
    enum spread_kind kind;
    struct device *const *devices;
    int device_count;
    struct team *team;       /* batches: the devices, if there are several */
    struct cluster *cluster; /* batches: may be NULL; all its ranks must make the same calls */
    struct text_list first_layers; /* layers: where each later device starts; empty evens out */
};

/* As learner_new(). `spread` must outlive the learner. */
adanet_status learner_spread(const struct plan *plan, const struct spread *spread,
                             const struct feed *feed, const float *parameters, uint64_t key,
                             struct learner **out, adanet_error *err);

/* Allocates nothing. How steps are cut into slices changes no result. */
adanet_status learner_train(struct learner *learner, const struct training_slice *slice,
                            adanet_error *err);

enum { MAX_GROUP = 64 };

/* Trains learners of one plan in one job, whose products a GPU batches. If there are several, they
 * are on one device, their feeds have the same parts, and their slices have one length and no taps.
 * It allocates only when the company changes. */
adanet_status learners_train(struct learner *const *learners, const struct training_slice *slices,
                             int count, adanet_error *err);

/* These two use the averaged weights if the recipe has weight_averaging. learner_run() gives the
 * bits that network_run() would with the parameters from learner_parameters(). */
adanet_status learner_run(struct learner *learner, struct row_list rows, struct tap tap,
                          adanet_error *err);
adanet_status learner_parameters(struct learner *learner, float *out, adanet_error *err);

/* Weights, their average and the optimizer's state, as learner_state_size() floats. */
size_t learner_state_size(const struct plan *plan);
adanet_status learner_save(struct learner *learner, float *state, adanet_error *err);
adanet_status learner_restore(struct learner *learner, const float *state, adanet_error *err);
