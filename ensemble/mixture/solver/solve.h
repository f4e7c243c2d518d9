/* Solved mixture weights. */
#pragma once

#include "adanet/base/system/halt.h"
#include "ensemble/mixture/ensembler.h"

/* Minimizes adanet_loss, starting from the current values; useless weights become exactly zero.
 * Inputs that are not finite leave the values as they are, for the caller's own score to expose.
 * At the deadline of `halt`, which may be NULL, the best values so far stand; otherwise the result
 * depends on nothing but the arguments. Safe from many threads. */
adanet_status ensembler_solve(const struct ensembler *ensembler, struct mixture *mixture,
                              const struct mixture_batch *batch, struct halt *halt,
                              adanet_error *err);
