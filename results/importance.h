/* Permutation importance: how much the loss rises when one column's values change rows. */
#pragma once

#include "results/diagnostics.h"

/* Adds "importance" to `object`, unless the request's work or time allows none. */
adanet_status importance_compute(const struct diagnostics_request *request, cJSON *object,
                                 adanet_error *err);

/* Up to `most` of the positions below `count`, rising, and the same for the same arguments. Returns
 * how many it wrote. */
size_t sample_positions(size_t count, size_t most, uint32_t *out);
