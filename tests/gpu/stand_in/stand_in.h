/* A stand-in for CUDA, cuBLAS and NCCL, on which the module's own host code and kernel source run
 * without a GPU. It is for tests only, and says nothing about speed. It is as unforgiving as a GPU
 * is allowed to be:
 *
 *  - Work runs only once something waits for it, and then reads the host's memory.
 *  - Device memory starts as NaN, ends at a guard page, and faults when the host or another
 *    device's kernel touches it. In a long run, the host is caught only now and then.
 *  - A block's threads run one by one, from the last to the first, each as far as it may. Shared
 *    memory starts as NaN, and threads that part ways at a barrier or a shuffle fault the device.
 *  - A stream, event or handle is refused while another device is current.
 *
 * The environment shapes the machine:
 *
 *   STAND_IN_DEVICES     how many there are (3)
 *   STAND_IN_MEGABYTES   the memory of each (1000)
 *   STAND_IN_CAPABILITY  their compute capability (75)
 *   STAND_IN_DRIVER      the driver's version (13000), or 0 for none
 *   STAND_IN_FAULTY      a device whose every wait fails once it has run a graph (none)
 *   STAND_IN_NCCL        0 if NCCL is not installed (1) */
#pragma once

struct stand_in {
    /* Memory, streams, events, graphs, handles and communicators. */
    long allocations, alive;
    long failing_allocation;       /* the one with this number, counted from 1, fails */
    long failing_count;            /* as do this many after it */
    long spoiled_captures;         /* how many of the next ones fail */
    long handles, workspace_bytes; /* cuBLAS's that were made, and the last one's workspace */

    long graph_objects; /* among the allocations */
    long longest_graph; /* in kernels and cuBLAS calls */
    long most_busy;     /* streams that had work waiting as a graph was launched */
    long bytes_uploaded, copies, synchronizations;
    long launches, graph_launches; /* the first counts kernels launched outside a graph */
    long products, tf32_products;  /* cuBLAS calls that have run */
    long gradient_products;        /* those that sum over a batch, which only training does */
    long batched_products, sums;   /* those for several networks; and NCCL's sums */
    unsigned multiplying_devices;  /* a bit for each that has run a product */
    unsigned faulted_devices;
    unsigned hung_devices;           /* wait in a sum for one that has faulted */
    long peer_copies, direct_copies; /* between devices; and those that bypass the host */
};

/* Tests may read and write it while no other thread is using a device. */
extern struct stand_in stand_in;
