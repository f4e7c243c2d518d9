/* Which rows each network of a subnetwork trains on, and which it is scored on. */
#pragma once

#include "adanet/data/dataset.h"

enum { MAX_FOLDS = 64 };

/* Both lists rise. `training` is never empty. No row is held out by two folds. */
struct fold {
    struct row_list training, held_out;
};

struct folds {
    struct arena arena;
    struct fold *items;
    int count;
    double independent_rows; /* see independence.h */
};

/* Splits the training rows into `count` folds or, where that is 1, holds out the share `holdout`,
 * which may be 0.
 *
 * Splits are stratified by each row's first target that is not blank (by rank, for regression) and
 * keep groups whole. With too few rows or groups there are fewer folds, and the observer is told.
 * With times, a fold holds out only rows later than all it trains on, and one last fold trains on
 * every row and holds out none, so that the model learns from the newest; a holdout is then the
 * latest rows, with that same extra fold. */
adanet_status folds_make(const struct dataset *dataset, int count, double holdout, uint64_t seed,
                         const adanet_observer *observer, struct folds *out, adanet_error *err);
void folds_free(struct folds *folds);
