/* Mixture weights that follow the subnetworks step by step, on the same batches. */
#pragma once

#include "ensemble/mixture/ensembler.h"

struct mixture_trainer;

/* The ensembler and the mixture must outlive the trainer. */
adanet_status mixture_trainer_new(const struct ensembler *ensembler, struct mixture *mixture,
                                  double adanet_loss_decay, int max_rows,
                                  struct mixture_trainer **out, adanet_error *err);
void mixture_trainer_free(struct mixture_trainer *trainer);

struct mixture_losses {
    double loss, penalty;
};

/* Scores the batch with the weights as they are, feeds the moving average, and then updates the
 * weights if the ensembler trains them. `step` counts from 0. Allocates nothing. */
struct mixture_losses mixture_trainer_step(struct mixture_trainer *trainer,
                                           const struct mixture_batch *batch, int64_t step,
                                           int64_t step_count);

/* The bias-corrected moving averages of both parts of adanet_loss; zeros before the first step. */
struct mixture_losses mixture_trainer_average(const struct mixture_trainer *trainer);

/* All that changes in the trainer, as one block to checkpoint beside the mixture's values. */
double *mixture_trainer_state(struct mixture_trainer *trainer, size_t *count);
