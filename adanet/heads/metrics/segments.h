/* Predictions divided into segments of rows, each to be scored alone. */
#pragma once

#include "adanet/heads/metrics/metrics.h"

/* Gives `count` copies in `arena`, of which some may have no rows. Each one's weights are scaled to
 * a mean of 1. NULL means no memory. */
struct predictions *segments_split(const struct predictions *whole, const uint32_t *segment_of_row,
                                   size_t count, struct arena *arena);
