/* A plan whose weights are in training, on one device or several. */
#pragma once

#include "adanet/cluster/cluster.h"
#include "subnetworks/learners/network.h"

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
OWNABLE(learner_free)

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

/* Sends learners of one plan on their way in one job, whose products a GPU batches. If there are
 * several, they are on one device, their feeds have the same parts, and their slices have one
 * length and no taps. It allocates only when the set of learners changes.
 *
 * If it succeeds, the next call on any of them must be learner_wait() on the first, which completes
 * the losses and taps of all. */
adanet_status learners_send(struct learner *const *learners, const struct training_slice *slices,
                            int count, adanet_error *err);
adanet_status learner_wait(struct learner *learner, adanet_error *err);

/* These two use the averaged weights if the recipe has weight_averaging. learner_run() gives the
 * bits that network_run() would with the parameters from learner_parameters(). */
adanet_status learner_run(struct learner *learner, struct row_list rows, struct tap tap,
                          adanet_error *err);
adanet_status learner_parameters(struct learner *learner, float *out, adanet_error *err);

/* Weights, their average and the optimizer's state, as learner_state_size() floats. */
size_t learner_state_size(const struct plan *plan);
adanet_status learner_save(struct learner *learner, float *state, adanet_error *err);
adanet_status learner_restore(struct learner *learner, const float *state, adanet_error *err);
