/* A shared model as one call wants it: with another threshold, with intervals, or one member alone.
 */
#pragma once

#include "ensemble/model/model.h"

struct view_options {
    const char *member;      /* NULL for the ensemble */
    double threshold;        /* NaN for the model's */
    struct number_list cost; /* sets the threshold too, unless that is given */
    double interval;         /* 0 for none */
};
extern const struct field decision_fields[]; /* all but `member` */

/* It takes no references, because other threads may be making views too. It must not move. */
struct model_view {
    struct model model;
    struct objective objective; /* shares the model's heads */
    struct member *member;
    struct mixture *mixture;
    double *thresholds;
};

/* Free the view even on failure. */
adanet_status model_view_new(const struct model *model, const struct view_options *options,
                             struct model_view *out, adanet_error *err);
void model_view_free(struct model_view *view);
