/* New rows through a fitted encoder, in bounded memory. */
#pragma once

#include "adanet/base/fields.h"
#include "adanet/base/system/pool.h"
#include "adanet/data/encoder.h"
#include "adanet/data/rows.h"

struct scan;

struct scan_request {
    const adanet_table *table;
    const struct encoder *encoder;
    const cJSON *options;  /* a "data" section, of which the reading keys count; may be NULL */
    struct text_list keep; /* columns to hand over verbatim */
    bool with_targets;     /* and weights; rows of weight 0 or with no target are not given */
    bool weights_as_given; /* unscaled, and with the rows of weight 0; see weights_copy() */
    bool strict;           /* refuse unseen categories and unreadable cells */
    bool are_windows;      /* the only rows that a forecasting model takes */
    struct pool *pool;     /* may be NULL */
    const adanet_observer *observer;
    size_t wanted_rows; /* in a batch; 0 for as many as suit a cache */
};

/* Valid until the next call on the scan. */
struct scan_batch {
    struct rows rows;
    const char *const *kept;       /* rows.count x keep.count */
    const struct binding *binding; /* the rows' cells and lines */
    bool is_last;                  /* a hint, which some formats never give */
};

struct scan_counts {
    size_t rows; /* handed over */
    size_t blank_targets, unseen_labels, unseen_categories, unreadable_cells;
};

adanet_status scan_open(const struct scan_request *request, struct scan **out, adanet_error *err);

/* In place of the request's, from the next batch on. */
void scan_use_pool(struct scan *scan, struct pool *pool);

/* A batch of no rows is the end; the observer has then been warned of what was counted. */
adanet_status scan_next(struct scan *scan, struct scan_batch *batch, adanet_error *err);
struct scan_counts scan_counts(const struct scan *scan);

/* The weights of all rows handed over, scaled to a mean of 1, which only the last row settles. The
 * scan must be `with_targets`, and the encoder must have a weight column. */
void scan_weights(const struct scan *scan, float *out);
void scan_close(struct scan *scan);
OWNABLE(scan_close)

/* Encodes `count` rows of input_count values into `out`, which has room for the rows.
 * Allocates only for their terms and images, and is safe from many threads. */
adanet_status encode_values(const struct encoder *encoder, const adanet_value *values, size_t count,
                            bool strict, struct rows *out, adanet_error *err);
