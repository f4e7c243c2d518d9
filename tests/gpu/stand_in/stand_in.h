/* A stand-in for CUDA, cuBLAS and NCCL, on which the module's own host code and kernel source run
 * without a GPU. It is for tests only, and says nothing about speed. It is as unforgiving as a GPU
 * is allowed to be:
 *
 *  - Work runs only once something waits for it, and then reads the host's memory.
 *  - Device memory starts as NaN, ends at a guard page, and faults when the host or another
 *    device's kernel touches it.
 *  - A kernel's threads run one by one, from the last to the first.
 *  - A stream, event or handle is refused while another device is current.
 *
 * The environment shapes the machine:
 *
 *   STAND_IN_DEVICES     how many there are (3)
 *   STAND_IN_MEGABYTES   the memory of each (1000)
 *   STAND_IN_CAPABILITY  their compute capability (75)
 *   STAND_IN_DRIVER      the driver's version (13000), or 0 for none
 *   STAND_IN_FAULTY      a device whose every wait fails once it has run a graph (none) */
#pragma once

struct stand_in {
    /* Memory, streams, events, graphs, handles and communicators. */
    long allocations, alive;
    long failing_allocation; /* the one with this number, counted from 1, fails */

    long bytes_uploaded, copies, synchronizations;
    long launches, graph_launches; /* the first counts kernels launched outside a graph */
    long products, tf32_products;  /* cuBLAS calls that have run */
    long batched_products, sums;   /* those for several networks; and NCCL's sums */
    unsigned multiplying_devices;  /* a bit for each that has run a product */
    unsigned faulted_devices;
};

/* Tests may read and write it while no other thread is using a device. */
extern struct stand_in stand_in;
