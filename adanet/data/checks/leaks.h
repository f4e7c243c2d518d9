/* Inputs that give a target away, as seen on a sample of the rows. */
#pragma once

#include "adanet/data/dataset.h"

void leaks_warn(const struct dataset *dataset, const adanet_observer *observer);
