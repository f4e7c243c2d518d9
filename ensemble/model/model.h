/* A finished ensemble with all that it needs to predict. Its logits mix its members', each of
 * which are the mean over that member's folds. */
#pragma once

#include "adanet/base/text.h"
#include "adanet/heads/metrics/thresholds.h"
#include "ensemble/ensemble.h"

#define MODEL_FILE_NAME "model.safetensors"

/* A view: it owns nothing. */
struct model {
    struct member_context context;
    const char *name; /* the winning candidate's */
    struct ensemble ensemble;
    const double *thresholds;           /* per logit; see decisions.h */
    const float *constant_logits;       /* the best constant on the training rows */
    const struct metric *metric;        /* the one that the search was asked for, or NULL */
    const char *checksum;               /* of the file that it was loaded from, or NULL */
    const char *background;             /* see explain/background.h; NULL in format 1 */
    const struct error_spread *spreads; /* per target, or NULL; see intervals/spread.h */
    double interval; /* the coverage of those that it gives, which only a view sets; 0 for none */
};
