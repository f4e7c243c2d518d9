/* Permutation importance: how much the loss rises when one column's values change rows. The
 * rows come in blocks. Every column gets the first, and more while its rise is in doubt. */
#pragma once

#include "adanet/data/folds.h"
#include "ensemble/model/runner/runner.h"

/* Rows that one fold of the model has not trained on, or with ALL_FOLDS, rows for the whole
 * model. */
struct fold_rows {
    int fold;
    struct row_list rows;
};

/* The columns are dealt to `total` threads, of which a process has those from `first` on. */
struct thread_share {
    int first, total;
};

struct importance_request {
    const struct model *model;
    const struct rows *rows;
    const struct fold_rows *parts;
    int part_count;
    struct labels labels; /* of the parts, one after another */
    double max_flops;  /* of all shares, for the first block; rows and columns are sampled to fit */
    struct halt *halt; /* or NULL */
    struct pool *pool;
    struct thread_share share;
};

/* Sums over the rows that a column was shuffled in, of the rise in each one's loss. They are 0
 * outside the share, so that shares add up. */
struct column_importance {
    int input;
    double rows, rises, squares;
};

struct importance {
    size_t row_count;
    int column_count, repeat_count;
    double loss;
    struct column_importance *columns;
    bool late; /* it halted before the first block's last column */
};

adanet_status importance_measure(const struct importance_request *request, struct arena *arena,
                                 struct importance *out, adanet_error *err);

/* Ranks the columns and adds "importance" to `object`, unless work or time allowed none. */
void importance_describe(struct importance *importance, const struct encoder *encoder,
                         cJSON *object);

/* Reads that back from `described`, which may be NULL, into `out` as users get it. */
adanet_status importance_recall(const cJSON *described, const cJSON *options, cJSON *out,
                                adanet_error *err);
