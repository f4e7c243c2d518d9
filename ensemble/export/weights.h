/* A mixture's weights as both formats hold them. Each gives NULL when memory runs out. */
#pragma once

#include "ensemble/mixture/mixture.h"

/* A term's matrix, or else one weight per logit. */
const float *export_term_weights(struct arena *arena, const struct mixture *mixture, int term,
                                 size_t *count);
const float *export_bias(struct arena *arena, const struct mixture *mixture);
