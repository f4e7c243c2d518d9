/* The targets and weights of some rows. */
#pragma once

#include <math.h>
#include <stddef.h>

#include "adanet/data/rows.h"

/* The truth about some rows, in the order of the logits that they go with. */
struct labels {
    size_t count;
    const float *targets;           /* count x target_count */
    const float *weights;           /* may be NULL */
    const struct row_frame *frames; /* may be NULL; losses never read them */
};

static inline struct row_frame labels_frame(const struct labels *labels, size_t row)
{
    return labels->frames ? labels->frames[row] : NO_FRAME;
}

static inline double labels_weight(const struct labels *labels, size_t row)
{
    return labels->weights ? labels->weights[row] : 1;
}

/* In the target's own units an exposure is part of the value, and no longer of the weight. */
static inline double labels_own_weight(const struct labels *labels, size_t row, bool has_exposure)
{
    return labels_weight(labels, row) / (has_exposure ? labels_frame(labels, row).scale : 1);
}

/* One target of the labels. */
struct target_column {
    const struct labels *labels;
    const float *values;
    size_t stride;
};

/* A row without the target weighs nothing. */
static inline double target_column_weight(const struct target_column *column, size_t row)
{
    return isnan(column->values[row * column->stride]) ? 0 : labels_weight(column->labels, row);
}

/* The log of each label's share. One that never occurs counts as half of the lightest row. */
void log_shares(const struct target_column *column, int label_count, float *out);
