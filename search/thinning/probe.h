/* An ensemble's logits on rows made from the training rows, taken apart. A *part* is what one fold
 * of one member gives, times that member's weights. Parts are numbered member by member. */
#pragma once

#include "search/scoring/score.h"

struct probe {
    struct arena arena;
    const struct objective *objective;
    struct labels labels;
    int part_count, fold_count;
    size_t size;     /* of each array of logits */
    float *held_out; /* the ensemble's, from the folds that did not train on each row */
    float *parts;    /* one after another */
    float *move, *spare;
};

/* `logits` are the ensemble's on `sample`. Once `halt` is due the parts are void. Free `out`
 * whatever the result. */
adanet_status probe_take(const struct problem *problem, const struct ensemble *ensemble,
                         const struct sample *sample, const float *logits, struct halt *halt,
                         struct probe *out, adanet_error *err);
void probe_free(struct probe *probe);

/* The products of each two parts, weighted by the loss's curvature. NULL means no memory. */
const double *probe_gram(struct probe *probe, struct halt *halt);

/* The loss to expect of the sum of these shares of the parts. A whole model's are 1 / folds. */
double probe_loss(struct probe *probe, const double *shares);
