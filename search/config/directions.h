/* The keys "increasing" and "decreasing". Every member is monotone in those columns, as its plan or
 * its trees see to, so the ensemble is too while no mixture weight is negative. */
#pragma once

#include "search/config/config.h"

/* Gives the encoder's numbers their directions, and refuses what could not keep them. */
adanet_status directions_apply(const struct config *config, const struct objective *objective,
                               struct encoder *encoder, adanet_error *err);
