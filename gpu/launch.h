/* From a step's schedule to kernels and cuBLAS calls. */
#pragma once

#include "gpu/gpu.h"

/* With the queue's schedule, all that decides what a step launches. */
struct launch {
    struct queue *queue;
    const struct job *job;
    struct cursor *cursors; /* these two are on the device */
    const struct part *parts;
    int step, rows; /* the most of any network */
    bool ragged;    /* whether some have fewer */
};

/* Where a space of one network starts; NULL if it is unbound. */
float *space_start(const struct job *job, int space, int lane);

/* Queues one step of every network, on the current device. */
adanet_status launch_step(const struct launch *launch, adanet_error *err);
