/* Fits a model's spreads and bounds to its errors on rows that it did not train on. */
#pragma once

#include "ensemble/model/intervals/spread.h"

/* `positions` says where each row of the predictions is in `table`. The spreads live in `arena`;
 * NULL if no target is a number. The work is bounded, however large the table. */
adanet_status spreads_calibrate(const struct predictions *held_out, const struct rows *table,
                                const uint32_t *positions, struct arena *arena,
                                const struct error_spread **out, adanet_error *err);
