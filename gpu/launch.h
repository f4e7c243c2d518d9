/* From a step's operations to kernels and cuBLAS calls. */
#pragma once

#include "gpu/gpu.h"

/* All that decides what a step launches. */
struct launch {
    struct queue *queue;
    const struct job *job;
    size_t temporary_size; /* in words, per network */
    int readout_columns;   /* the most of any readout */
    int step, rows;        /* the most of any network */
    bool ragged;           /* whether some have fewer */
};

/* The words of temporary memory that each network of the job needs. */
size_t launch_temporary_size(const struct job *job);

/* Where a space of one network starts; NULL if it is unbound. */
float *space_start(const struct job *job, int space, int lane);

/* Queues one step of every network, on the current device. */
adanet_status launch_step(const struct launch *launch, adanet_error *err);
