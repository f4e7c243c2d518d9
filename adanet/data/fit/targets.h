/* The task, the labels and the positive class of each target. */
#pragma once

#include "adanet/data/survey/survey.h"

/* Settles each target's task and labels, and tells the observer. Texts go in `arena`. */
adanet_status fit_targets(const struct survey *survey, bool prefer_regression, struct arena *arena,
                          struct target **out, adanet_error *err);
