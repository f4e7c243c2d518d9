/* What trees are fitted to: each row's gradient by each logit, and a curvature that makes a Newton
 * step on that logit alone safe. Both are zero where a row has no weight or no target. */
#pragma once

#include "adanet/base/system/pool.h"
#include "adanet/heads/objective.h"

/* Gives the sum of the rows' losses, times `scale`. `parts` has room for derivatives_parts(). */
double derivatives_compute(const struct objective *objective, const float *logits,
                           const struct labels *labels, double scale, struct derivatives out,
                           double *parts, struct pool *pool);
size_t derivatives_parts(size_t rows);
