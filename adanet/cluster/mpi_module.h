/* What the MPI module offers the library. */
#pragma once

#include <signal.h>
#include <stddef.h>

#include "adanet/base/system/module.h"

#define MPI_CONTRACT ((uint64_t)1 << 56 | sizeof(struct mpi_module))

/* A communicator over all ranks, apart from any that the program uses itself. */
struct wire;

/* A send, receipt or sum under way. Its bytes must stay until test() finds it done. */
struct transfer {
    uint64_t handle;
};

struct envelope {
    int rank, tag;
    size_t size;
};

/* New threads, MPI's too, inherit the mask, so signals reach the program's own. Gives the old. */
static inline sigset_t block_stop_signals(void)
{
    sigset_t stops, before;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, &before);
    return before;
}

/* One thread calls at a time. Nothing waits for other ranks. */
struct mpi_module {
    struct module module;

    /* Each is called until it is done, the second with the same `wire`, which starts as NULL. */
    adanet_status (*start)(bool *done, adanet_error *err);
    adanet_status (*open)(struct wire **wire, bool *done, int *rank, int *size, adanet_error *err);

    /* MPI is finalized as the process exits. That waits for every rank, so it is left out once a
     * wire has been closed that is not `sound`; the launcher then ends the job. */
    void (*close)(struct wire *wire, bool sound);

    adanet_status (*send)(struct wire *wire, struct envelope to, const void *bytes,
                          struct transfer *out, adanet_error *err);

    /* Looks for the next message from any rank. Those from one rank come in order. */
    adanet_status (*probe)(struct wire *wire, bool *found, struct envelope *out, adanet_error *err);
    adanet_status (*receive)(struct wire *wire, struct envelope from, void *bytes,
                             struct transfer *out, adanet_error *err);

    /* Leaves the same sums over all ranks in each one's `values`. */
    adanet_status (*sum)(struct wire *wire, float *values, size_t count, struct transfer *out,
                         adanet_error *err);

    adanet_status (*test)(struct transfer *transfer, bool *done, adanet_error *err);
};
