/* A subnetwork may learn a transform of regression targets. Its logits are mapped back before
 * anything else sees them. */
#pragma once

#include "adanet/heads/objective.h"

/* For one target y, in encoded units, the network learns (log(y + shift) - center) / scale. Going
 * back, y = exp(min(logit * scale + center, ceiling)) - shift. */
struct log_transform {
    double shift, center, scale, ceiling;
};

/* Where there are transforms, every target has as many. */
static inline int logits_per_target(const struct objective *objective)
{
    return objective->logit_count / objective->target_count;
}

/* Fits one transform per target. The objective must be all regression. */
void transform_fit(const struct encoder *encoder, const struct rows *rows, size_t count,
                   struct log_transform *out);

/* Both work in place on rows x target_count values, or on `each` logits for each such value. */
void transform_apply(const struct log_transform *transforms, int target_count, float *values,
                     size_t rows);
void transform_undo(const struct log_transform *transforms, int target_count, int each,
                    float *values, size_t rows);

/* Turns a network's outputs for those rows into its subnetwork's logits, in place: undoes the
 * transforms, and adds the offset, which has a row for each of the table's. Either may be NULL. */
void logits_complete(const struct objective *objective, const struct log_transform *transforms,
                     const float *offset, struct row_list rows, float *logits);
