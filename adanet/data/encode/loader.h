/* Turns each block of a file into encoded rows. Training and new rows both come through here. */
#pragma once

#include "adanet/base/system/pool.h"
#include "adanet/data/encode/encode.h"

enum trouble_kind { UNSEEN_CATEGORY, UNREADABLE_CELL, UNSEEN_LABEL, TROUBLE_KIND_COUNT };

enum { LOADER_JOBS = 8 }; /* a block is too small for more */

struct trouble_log {
    size_t count;
    char first[PLACE_SIZE + 3 * EXCERPT_SIZE]; /* the cell, its column and its line */
};

/* Zero it, and set the first group of members. */
struct loader {
    struct binding binding;
    int weight;               /* the encoder's column, or -1 */
    bool weights_as_given;    /* unscaled, as the recorded losses of a format 1 run are */
    bool keeps_unseen_labels; /* as negative numbers; else they count as blank */
    bool strict;              /* a troubled cell is refused */
    struct pool *pool;        /* may be NULL */
    /* NULL, or LOADER_JOBS for each input. The first ones get each input's in the latest block. */
    struct trouble *troubles;

    size_t rows, unlabelled_rows; /* so far */
    struct trouble_log logs[TROUBLE_KIND_COUNT];
    struct tally unseen_labels;
    double *weights;
    size_t row_capacity, weight_capacity;
};

/* Appends the reader's block to `rows`, always the same ones, but for their weights. If they have
 * targets, a row with none is left out, and is gone from the block too. */
adanet_status loader_add_block(struct loader *loader, struct rows *rows, adanet_error *err);

/* Counts troubled cells of a column of the block, and refuses them if strict. */
adanet_status loader_log(struct loader *loader, enum trouble_kind kind, int column,
                         struct trouble trouble, adanet_error *err);

/* The weights of all rows so far. Their scale is settled only by the last. */
void loader_weights(const struct loader *loader, float *out);

void loader_free(struct loader *loader);
