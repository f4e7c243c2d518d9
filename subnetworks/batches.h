/* Which rows each training step takes: a pure function of the key and the step. */
#pragma once

#include "adanet/base/error.h"
#include "adanet/data/rows.h"

/* Every epoch shuffles afresh. Rows that do not fill a last batch sit that epoch out. */
struct batches {
    struct row_list rows;
    int size;
    uint64_t key;
    int64_t shuffled_epoch;
    uint32_t *order;
};

/* A batch is never larger than the rows it is drawn from. */
int batch_size_for(int wanted, size_t rows);

/* `rows` must outlive the batches. */
adanet_status batches_open(struct batches *batches, struct row_list rows, int size, uint64_t key,
                           adanet_error *err);
void batches_close(struct batches *batches);

/* Writes the rows of `count` steps, one batch after another. */
void batches_fill(struct batches *batches, int64_t first_step, int count, uint32_t *out);
