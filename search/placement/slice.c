#include "search/placement/slice.h"

#include <stdatomic.h>

#include "search/placement/ranks/dispatch.h"

enum { EVERY_BUNDLE = -1 };

struct slice_order {
    int bundle, steps;
    size_t rows; /* that follow */
};

static adanet_status order_slice(struct placement *placement, int bundle, struct slice slice,
                                 adanet_error *err)
{
    struct rank_message message = {MESSAGE_SLICE, .rank = EVERY_WORKER};
    struct slice_order order = {bundle, slice.steps, slice.rows.count};
    ARCHIVE(&message.archive, &order, 1);
    if (order.rows > 0)
        ARCHIVE(&message.archive, slice.rows.items, order.rows);
    TRY(message_send(placement->cluster, &message, ADANET_OK, err));
    return cluster_flush(placement->cluster, err);
}

/* ---- Replicas ---- */

/* The others cannot go on without this one's share, so its failure is the job's. */
static adanet_status check_replica(struct placement *placement, const struct task *task,
                                   adanet_error *err)
{
    if (task->progress.state != TASK_FAILED)
        return ADANET_OK;
    TRY(cluster_check(placement->cluster, err));
    return fail(err, ADANET_ERR_SEARCH, "a replica of %s failed: %.800s",
                task->setup.plan->spec->name, task->error.message);
}

adanet_status slice_replicate(struct placement *placement, struct bundle *bundle,
                              struct slice slice, int64_t *steps, adanet_error *err)
{
    if (!placement->cluster || !bundle_is_running(bundle)) {
        *steps += bundle_advance(bundle, slice);
        return bundle_check(bundle, err);
    }
    if (bundle->holder == NOBODY)
        TRY(bundle_grant(placement, bundle, EVERY_WORKER, err));
    bundle_hold(placement, bundle);
    cluster_expect_sums(placement->cluster, true);
    TRY(order_slice(placement, (int)(bundle - placement->bundles), slice, err));
    int taken = bundle_advance(bundle, slice);
    *steps += taken;
    for (int rank = 0; rank <= worker_count(placement); rank++)
        count_steps(placement, rank, taken);
    TRY(check_replica(placement, bundle->tasks, err));
    cluster_expect_sums(placement->cluster, false);
    return ADANET_OK;
}

/* ---- Lockstep ---- */

struct sweep {
    const struct placement *placement;
    struct slice slice;
    atomic_llong steps;
};

static void send_if_here(void *context, size_t index, int thread)
{
    (void)thread;
    const struct sweep *sweep = context;
    const struct bundle *bundle = &sweep->placement->bundles[index];
    if (bundle->overlaps && bundle->holder == own_rank(sweep->placement))
        bundle_send(bundle, sweep->slice);
}

/* A bundle that has ended is back on rank 0, and may have taps to fill still. */
static void advance_if_here(void *context, size_t index, int thread)
{
    (void)thread;
    struct sweep *sweep = context;
    const struct bundle *bundle = &sweep->placement->bundles[index];
    if (MAX(bundle->holder, 0) == own_rank(sweep->placement))
        sweep->steps += bundle_advance(bundle, sweep->slice);
}

static adanet_status advance_all_here(const struct placement *placement, struct slice slice,
                                      int64_t *steps, adanet_error *err)
{
    struct sweep sweep = {placement, slice, 0};
    if (placement_has_gpus(placement))
        pool_run(placement->pool, (size_t)placement->bundle_count, send_if_here, &sweep);
    pool_run(placement->pool, (size_t)placement->bundle_count, advance_if_here, &sweep);
    *steps = sweep.steps;
    for (int b = 0; b < placement->bundle_count; b++)
        TRY(bundle_check(&placement->bundles[b], err));
    return ADANET_OK;
}

adanet_status placement_slice(struct placement *placement, int steps, struct row_list rows,
                              adanet_error *err)
{
    struct slice slice = {steps, rows};
    if (replicates(placement)) {
        for (int b = 0; b < placement->bundle_count; b++)
            TRY(slice_replicate(placement, &placement->bundles[b], slice, &(int64_t){0}, err));
        return ADANET_OK;
    }
    if (placement->cluster) {
        TRY(bundles_deal(placement, true, err));
        TRY(order_slice(placement, EVERY_BUNDLE, slice, err));
    }
    for (struct bundle *bundle; (bundle = bundle_next(placement, NOBODY));)
        bundle_hold(placement, bundle);
    int64_t taken;
    TRY(advance_all_here(placement, slice, &taken, err));
    count_steps(placement, 0, taken);
    return replies_handle(placement, &(struct replies){.awaited = worker_count(placement)}, true,
                          err);
}

adanet_status slice_follow(struct placement *placement, struct rank_message *message,
                           adanet_error *err)
{
    struct slice_order order = {0};
    ARCHIVE(&message->archive, &order, 1);
    OWNED(free) uint32_t *rows = NEW(uint32_t, order.rows);
    if (!rows)
        return fail_memory(err);
    ARCHIVE(&message->archive, rows, order.rows);
    struct slice slice = {order.steps, {rows, order.rows}};
    if (order.bundle == EVERY_BUNDLE) {
        int64_t steps;
        TRY(advance_all_here(placement, slice, &steps, err));
        return bundles_report(placement, order.rows, false, steps, err);
    }
    struct bundle *replica = &placement->bundles[order.bundle];
    bundle_advance(replica, slice);
    if (!bundle_is_running(replica))
        task_release(replica->tasks);
    return check_replica(placement, replica->tasks, err);
}
