/* The derivatives of a fold's loss, by which its derived columns are chosen and fitted. */
#pragma once

#include "adanet/base/system/halt.h"
#include "adanet/heads/objective.h"
#include "subnetworks/derived/derived.h"

/* Arrays have an entry for each row of `table`, but only those of `training` are read. */
struct fold_data {
    const struct derived *derived;
    const struct objective *objective;
    const struct rows *table;
    const float *targets;   /* as the subnetwork learns them */
    const float *offset;    /* the logits that it starts from; NULL for the best constant */
    const float *ensemble;  /* the logits of this fold's members; may be NULL */
    const uint32_t *owners; /* see sharing.h; NULL if each row has its own */
    struct row_list training;
    struct halt *halt; /* may be NULL */
    uint64_t key;
};

/* Of one row, or summed over some. */
struct moments {
    float gradient, curvature, square, rows; /* the square is the gradient's */
};

/* Gives the rows' moments, sketch by sketch, scaled so that a typical row's are all about 1. NULL
 * means no memory. */
struct moments *sketches_new(const struct fold_data *data, enum gradient_source source,
                             struct row_list rows, struct arena *arena);

/* Up to `most` of the training rows. A lack of memory shows in the arena. */
struct row_list fold_sample(const struct fold_data *data, size_t most, struct arena *arena);
