/* The table that each kind of device implements, and the jobs that it runs. */
#pragma once

#include "adanet/base/error.h"
#include "adanet/compute/op.h"

/* Words on a device, which the host never touches. */
struct memory;

/* Jobs on one queue run in order. One thread uses it at a time. */
struct queue;

/* Where a space lies: for network n of a group, from word offset + n * stride. */
struct region {
    struct memory *memory; /* NULL leaves the space unbound */
    size_t offset, stride;
};

/* Scratch values that go to the host after each step, as dense rows, batch after batch. */
struct readout {
    struct operand from;
    int columns;
    float *values;
};

/* One network's part in a job. Every pointer is to the host's memory. */
struct lane {
    const struct training_step *steps;
    const uint32_t *rows; /* the batches, one after another; NULL counts up from `first_row` */
    size_t first_row;
    struct share share;
    uint64_t key;  /* seeds dropout */
    float *losses; /* per step; may be NULL */
    const struct readout *readouts;
    int readout_count;
};

/* For each step, runs the programs in order on a group of networks of one shape. */
struct job {
    const struct program *programs;
    int program_count;
    const struct region *regions; /* indexed by space */
    int region_count;
    size_t capacity; /* the most rows of a step */
    const struct lane *lanes;
    int lane_count, step_count;
};

enum { MAX_REGIONS = SPACE_LINKS + 256 };

/* Words on a device, and the queue in whose order they are read or written. */
struct place {
    struct queue *queue;
    struct memory *memory;
    size_t offset;
};

/* Distinct GPUs of this process, joined for sums. Many threads may use one team. */
struct team;

struct device;

/* Sizes and offsets count words. The functions that release accept NULL. */
struct backend {
    const char *name;
    size_t batch_rows, batch_words; /* the most rows, and scratch, worth predicting at once */

    void (*close)(struct device *device);

    /* Gives zeros. Release memory, or unshare it, only once the work that uses it is done. */
    adanet_status (*allocate)(struct device *device, size_t size, struct memory **out,
                              adanet_error *err);
    void (*release)(struct device *device, struct memory *memory);

    /* Makes the host's words readable to jobs. They must not change until unshare(). This costs
     * nothing where the device can read them in place. */
    adanet_status (*share)(struct device *device, const void *words, size_t size,
                           struct memory **out, adanet_error *err);
    void (*unshare)(struct device *device, struct memory *memory);

    adanet_status (*queue_new)(struct device *device, struct queue **out, adanet_error *err);
    void (*queue_free)(struct queue *queue);

    /* These two come after the queue's earlier jobs, and are done on return. */
    adanet_status (*upload)(struct queue *queue, struct memory *to, size_t offset,
                            const void *words, size_t size, adanet_error *err);
    adanet_status (*download)(struct queue *queue, const struct memory *from, size_t offset,
                              void *words, size_t size, adanet_error *err);

    /* May return before the work is done. By then it has read all that it needs from the host, but
     * for the programs' operations; losses and readouts are complete after wait(). */
    adanet_status (*submit)(struct queue *queue, const struct job *job, adanet_error *err);
    adanet_status (*wait)(struct queue *queue, adanet_error *err);

    /* Only a back end with several devices has the rest. Like a job, a copy or a sum may return
     * before it is done, and takes its turn in each queue that it names. */
    adanet_status (*copy)(struct place to, struct place from, size_t size, adanet_error *err);
    adanet_status (*team_new)(struct device *const *devices, int count, struct team **out,
                              adanet_error *err);
    void (*team_free)(struct team *team);

    /* Leaves the sum of the places' floats in each. Place i is on the team's device i. */
    adanet_status (*all_reduce)(struct team *team, const struct place *places, size_t size,
                                adanet_error *err);
};

/* The start of each back end's own struct. */
struct device {
    const struct backend *backend;
    const char *isa;
    size_t bytes; /* of its own memory; 0 if it uses the host's */
};
