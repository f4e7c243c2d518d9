/* Mixture weights that follow the subnetworks batch by batch, as in TensorFlow AdaNet.
 *
 * No gradient flows from a mixture into a subnetwork. So the tasks take a slice of steps in
 * parallel and keep their outputs, and the mixtures then take the same steps on those: the
 * arithmetic of true lockstep, without a barrier per step. With folds, the mixtures follow the
 * first. */
#pragma once

#include "search/placement/stage.h"

struct lockstep;

/* Gives the candidates their trainers and curves. Its taps last as long as the iteration.
 * lockstep_close() is due whatever the result. */
adanet_status lockstep_new(struct iteration *iteration, struct placement *placement,
                           struct lockstep **out, adanet_error *err);
void lockstep_close(struct lockstep *lockstep);

/* Every task, with the taps that the mixtures read. */
struct stage lockstep_stage(const struct lockstep *lockstep);

/* Takes one slice, of at most `most` steps, and gives their number. */
adanet_status lockstep_advance(struct lockstep *lockstep, int64_t most, int64_t *steps,
                               adanet_error *err);
