/* The rows that weights are fitted on, or candidates judged on. */
#pragma once

#include "ensemble/explain/importance.h"

/* Each part is predicted by the fold that held it out, or by the mean of ALL_FOLDS. */
struct sample {
    const char *description;
    struct fold_rows parts[MAX_FOLDS];
    int part_count;
    bool averages_folds;  /* a part is predicted by the mean of its fold and those before it */
    struct labels labels; /* of the parts, one after another */
};

struct samples {
    struct arena arena;                      /* holds all that they point to */
    struct sample held_out, valid, training; /* those that nothing needs have no parts */
    /* With times, the held-out rows in two. Weights that are solved on a period know how it turned
     * out, so the latest rows are only scored. */
    struct sample earlier, latest;
};

adanet_status samples_make(const struct dataset *dataset, const struct folds *folds,
                           int logit_count, bool with_training, struct samples *out,
                           adanet_error *err);

/* How many of `wanted` rows a network can afford to be scored on, again and again as it trains. */
size_t sample_rows_to_watch(int logit_count, size_t wanted);

/* Where a part starts in the sample. */
size_t sample_part_start(const struct sample *sample, int part);

/* A view of at most its first `part_count` parts. */
struct sample sample_prefix(const struct sample *sample, int part_count);

/* The labels of these rows, gathered in `arena`. Empty if that has failed. */
struct labels sample_gather_labels(const struct rows *rows, struct row_list list,
                                   struct arena *arena);
