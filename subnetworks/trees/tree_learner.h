/* Fills a forest's tensors, one tree at a time. Its whole state follows from the trees so far. */
#pragma once

#include "adanet/heads/objective.h"
#include "subnetworks/trees/bins.h"

/* All that it points to must outlive the learner. Arrays have an entry for each row of `table`. */
struct tree_data {
    const struct forest *forest;
    const struct objective *objective;
    const struct rows *table;
    const struct bin_table *bins;
    const float *targets;
    const float *offset;    /* added to the forest's logits inside the loss; may be NULL */
    const uint32_t *owners; /* of the training rows (see sharing.h); NULL if each has its own */
    struct row_list training;
    struct pool *pool;
    uint64_t key;
};

struct tree_learner;

/* Goes on from the bias and the first `trees` trees in `parameters`, which it then writes to. It
 * lives in the arena. NULL means no memory. */
struct tree_learner *tree_learner_new(const struct tree_data *data, float *parameters, int trees,
                                      struct arena *arena);
double tree_learner_bytes(const struct forest *forest, size_t rows);

/* Grows the next tree, but does not put it in use. Gives the training loss before it. */
double tree_learner_step(struct tree_learner *learner);

/* What forest_predict() would give with every tree in use, for rows that it does not train on. */
void tree_learner_predict(const struct tree_learner *learner, struct row_list rows, float *out);
