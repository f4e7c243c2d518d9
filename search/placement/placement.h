/* Where tasks train: on this process's threads, its GPUs, and other MPI ranks. Rank 0 runs the
 * loop. Every other rank prepares the same problem, and does as it is told. */
#pragma once

#include <pthread.h>

#include "adanet/compute/resident.h"
#include "search/problem.h"

/* How many bundles may be under way at once, each with the memory that training takes. */
enum { BUNDLES_PER_THREAD = 2 };

enum { NOBODY = -1 };

/* What the ranks have agreed that this one is to use. */
struct rank_terms {
    char isa[16];
    int neighbours; /* the ranks that may run on the same cores, itself too */
};

struct rank {
    int threads;
    int64_t steps; /* of all the tasks that it has trained */
};

struct placement {
    const struct problem *problem;
    struct cluster *cluster; /* NULL in a lone process */
    struct rank *ranks;      /* only on rank 0 of a cluster */
    int announced_iteration; /* the workers hold the members that are older */

    struct pool *pool;
    struct device *devices[MAX_DEVICES];
    struct resident_rows resident[MAX_DEVICES];
    int device_count;
    double gpu_room; /* the bytes that the bundles on a rank's GPUs may take together */
    struct spread spread;
    bool has_warned; /* of an unused name in split_layers */

    struct bundle *bundles; /* of the stage under way; alike on every rank */
    int bundle_count;
    pthread_mutex_t lock; /* in a round: guards holders and devices, and the exchange of messages */
};

/* Opens the threads and devices. The problem needs only its settings so far. placement_close() is
 * due whatever the result. */
adanet_status placement_open(const struct problem *problem, struct cluster *cluster,
                             const struct rank_terms *terms, struct placement **out,
                             adanet_error *err);
void placement_close(struct placement *placement);

/* Puts the problem's rows on each device. */
adanet_status placement_hold_rows(struct placement *placement, adanet_error *err);

/* Gives a task of the trial at this position its device or spread. */
void placement_equip(const struct placement *placement, int trial, struct task_setup *setup);

/* Adds "ranks", what each has done, if there are several. */
void placement_describe(const struct placement *placement, cJSON *summary);

static inline int own_rank(const struct placement *placement)
{
    return cluster_rank(placement->cluster);
}

static inline int worker_count(const struct placement *placement)
{
    return cluster_size(placement->cluster) - 1;
}

static inline int rank_threads(const struct placement *placement, int rank)
{
    return placement->ranks ? placement->ranks[rank].threads : pool_threads(placement->pool);
}

static inline void count_steps(struct placement *placement, int rank, int64_t steps)
{
    if (placement->ranks)
        placement->ranks[rank].steps += steps;
}

static inline bool replicates(const struct placement *placement)
{
    return placement->spread.kind == SPREAD_BATCHES;
}
