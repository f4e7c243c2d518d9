/* Forecasts are weighed on one period, which may have trended or swung more than the next will. So
 * their weights only say which member to trust, and not how far to go. */
#pragma once

#include "search/scoring/score.h"

/* Makes scalar weights sum to 1, and then moves toward the rows' offset, a statistical forecast, as
 * far as the gain over that could be luck. Safe from many threads. */
adanet_status combine_forecasts(const struct problem *problem, struct mixture *mixture,
                                struct mixed fitting, adanet_error *err);
