/* The values that a spec itself gives its tensors, under "initial_weights". */
#pragma once

#include "subnetworks/plan/plan.h"

adanet_status initial_weights_check(const struct plan *plan, adanet_error *err);
void initial_weights_copy(const struct plan *plan, float *parameters);
