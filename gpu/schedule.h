/* A job's operations, gathered into as few launches as their order allows. */
#pragma once

#include "gpu/kernels/kernels.h"

/* Beside the kernels, what a pass may be: cuBLAS's product for its one part. The first leaves it in
 * the temporary memory, and the second in its output. */
enum { PASS_PRODUCT = KERNEL_COUNT, PASS_DIRECT_PRODUCT };

/* One launch, of the parts from `first` on. */
struct pass {
    int kind, first, count;
    unsigned blocks; /* per network */
};

/* A zeroed one is ready for use, and it keeps its memory from job to job. */
struct schedule {
    struct part *parts;
    struct pass *passes;
    struct part *waiting; /* sums that are put off, so that more may join them */
    size_t part_count, pass_count, waiting_count;
    size_t part_capacity, pass_capacity, waiting_capacity;

    size_t temporary_size; /* in words, per network */
    bool has_loss;
};

/* `most_blocks` is how many the device can run at once. */
adanet_status schedule_make(struct schedule *schedule, const struct job *job, size_t most_blocks,
                            adanet_error *err);
void schedule_free(struct schedule *schedule);
