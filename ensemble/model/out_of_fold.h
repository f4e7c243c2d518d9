/* Each held-out row's logits, from networks that did not train on it. A run keeps them, and knows
 * the rows again by a hash of their inputs and their line. */
#pragma once

#include "adanet/data/scan.h"

enum { NO_FOLD = -1 };

/* As it is stored: this, a key for each row in the table's order, and then their logits. */
struct out_of_fold {
    uint64_t count, logit_count;
    uint64_t others; /* the most rows of the table that were not held out */
    uint64_t keys[];
};

/* The bytes of all that. */
size_t out_of_fold_size(size_t count, size_t logit_count);

uint64_t out_of_fold_key(const struct rows *rows, size_t row, size_t line, int fold);

static inline float *out_of_fold_logits(const struct out_of_fold *held, size_t position)
{
    return (float *)(held->keys + held->count) + position * held->logit_count;
}

/* How far a scan of the training table has got. */
struct out_of_fold_cursor {
    const struct out_of_fold *held;
    size_t found, passed;
};

/* Writes each row's logits and fold, or NO_FOLD. Give it the scan's last, empty batch too: any
 * other table is refused as soon as that shows. */
adanet_status out_of_fold_follow(struct out_of_fold_cursor *cursor, const struct scan_batch *batch,
                                 float *logits, int *folds, adanet_error *err);
