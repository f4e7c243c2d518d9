/* Keeping a network monotone in the numbers that have a direction. Each value that depends on such
 * a number has a direction too, and every weight on its way to the logits keeps its sign. */
#pragma once

#include "subnetworks/plan/compiler.h"

/* Gives the tensors of a shaped plan their signs. A layer that cannot keep a direction is
 * ADANET_ERR_USAGE. */
adanet_status monotone_sign_tensors(struct compiler *compiler, adanet_error *err);

/* Brings the first weights within their signs. */
void monotone_initialize(const struct plan *plan, float *parameters);

/* Emits a tensor's update, in one part for each run of a sign. */
void emit_signed_update(struct compiler *compiler, const struct tensor *tensor, struct op op);
