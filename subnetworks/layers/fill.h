/* First values for a tensor, at its place in `parameters`. Each name draws its own numbers. */
#pragma once

#include "subnetworks/plan/plan.h"

void fill_normal(const struct tensor *tensor, double deviation, uint64_t key, float *parameters);
void fill_uniform(const struct tensor *tensor, double bound, uint64_t key, float *parameters);
