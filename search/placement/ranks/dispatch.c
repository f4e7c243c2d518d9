#include "search/placement/ranks/dispatch.h"

#include <math.h>
#include <stdlib.h>

static int position_of(const struct placement *placement, const struct bundle *bundle)
{
    return bundle ? (int)(bundle - placement->bundles) : NOBODY;
}

static adanet_status archive_tasks(struct bundle *bundle, struct archive *archive,
                                   adanet_error *err)
{
    for (int i = 0; i < bundle->count; i++)
        TRY(task_transfer(&bundle->tasks[i], archive, err));
    return ADANET_OK;
}

static void release_tasks(struct bundle *bundle)
{
    for (int i = 0; i < bundle->count; i++)
        task_release(&bundle->tasks[i]);
}

/* ---- To the workers ---- */

adanet_status bundle_grant(struct placement *placement, struct bundle *bundle, int rank,
                           adanet_error *err)
{
    struct rank_message message = {MESSAGE_GRANT, .rank = rank};
    ARCHIVE(&message.archive, &(int){position_of(placement, bundle)}, 1);
    TRY(message_send(placement->cluster, &message,
                     bundle ? archive_tasks(bundle, &message.archive, err) : ADANET_OK, err));
    if (bundle && rank != EVERY_WORKER) {
        bundle->holder = rank;
        release_tasks(bundle);
    }
    return ADANET_OK;
}

adanet_status bundle_accept(struct placement *placement, struct rank_message *grant,
                            struct bundle **out, adanet_error *err)
{
    int position = NOBODY;
    ARCHIVE(&grant->archive, &position, 1);
    *out = position == NOBODY ? NULL : &placement->bundles[position];
    if (!*out)
        return ADANET_OK;
    bundle_hold(placement, *out);
    return archive_tasks(*out, &grant->archive, err);
}

/* `held` is infinite for a rank that can take no more. */
static int least_busy(const struct placement *placement, const double *held)
{
    int best = 0;
    for (int rank = 1; rank <= worker_count(placement); rank++) {
        if (held[rank] * rank_threads(placement, best) < held[best] * rank_threads(placement, rank))
            best = rank;
    }
    return isfinite(held[best]) ? best : NOBODY;
}

adanet_status bundles_deal(struct placement *placement, bool all, adanet_error *err)
{
    OWNED(free) double *held = NEW(double, (size_t)cluster_size(placement->cluster));
    if (!held)
        return fail_memory(err);
    for (int b = 0; b < placement->bundle_count; b++) {
        if (placement->bundles[b].holder != NOBODY)
            held[placement->bundles[b].holder]++;
    }
    for (int rank; (rank = least_busy(placement, held)) != NOBODY;) {
        struct bundle *bundle = bundle_next(placement, all ? NOBODY : rank);
        held[rank] += bundle ? 1 : INFINITY;
        if (!bundle)
            continue;
        if (rank == 0)
            bundle_hold(placement, bundle);
        else
            TRY(bundle_grant(placement, bundle, rank, err));
    }
    return ADANET_OK;
}

/* ---- Back to rank 0 ---- */

struct bundle_report {
    int position;
    bool returns;
    size_t rows;
};

static adanet_status archive_report(struct placement *placement, struct bundle_report *report,
                                    struct archive *archive, adanet_error *err)
{
    ARCHIVE(archive, report, 1);
    struct bundle *bundle = &placement->bundles[report->position];
    for (int t = 0; bundle->taps && t < bundle->taps->count; t++) {
        struct tap tap = bundle->taps->items[t];
        size_t width = (size_t)bundle->tasks->setup.plan->shapes[tap.layer].width;
        ARCHIVE(archive, tap.values, report->rows * width);
    }
    if (report->returns) {
        bundle_drop(bundle);
        return archive_tasks(bundle, archive, err);
    }
    for (int i = 0; i < bundle->count; i++)
        ARCHIVE(archive, &bundle->tasks[i].progress, 1);
    return ADANET_OK;
}

adanet_status bundle_report(struct placement *placement, struct bundle *bundle, size_t rows,
                            bool recalled, adanet_error *err)
{
    struct bundle_report report = {position_of(placement, bundle),
                                   recalled || !bundle_is_running(bundle), rows};
    struct rank_message message = {.kind = MESSAGE_REPORT};
    adanet_status status = archive_report(placement, &report, &message.archive, err);
    if (report.returns)
        release_tasks(bundle);
    return message_send(placement->cluster, &message, status, err);
}

adanet_status bundles_report(struct placement *placement, size_t rows, bool recalled, int64_t steps,
                             adanet_error *err)
{
    for (int b = 0; b < placement->bundle_count; b++) {
        if (placement->bundles[b].holder != NOBODY)
            TRY(bundle_report(placement, &placement->bundles[b], rows, recalled, err));
    }
    struct rank_message message = {.kind = MESSAGE_DONE};
    ARCHIVE(&message.archive, &steps, 1);
    return message_send(placement->cluster, &message, ADANET_OK, err);
}

static adanet_status handle_reply(struct placement *placement, struct replies *replies,
                                  struct rank_message *message, adanet_error *err)
{
    if (message->kind == MESSAGE_REPORT)
        return archive_report(placement, &(struct bundle_report){0}, &message->archive, err);
    if (message->kind == MESSAGE_CLAIM)
        return bundle_grant(placement, bundle_next(placement, message->rank), message->rank, err);
    int64_t steps = 0;
    ARCHIVE(&message->archive, &steps, 1);
    count_steps(placement, message->rank, steps);
    replies->steps += steps;
    replies->awaited--;
    return ADANET_OK;
}

adanet_status replies_handle(struct placement *placement, struct replies *replies, bool wait,
                             adanet_error *err)
{
    while (replies->awaited > 0) {
        SCOPED(message_free) struct rank_message message = {0};
        TRY(message_receive(placement->cluster, ANY_TAG, wait, &message, err));
        if (message.rank == NOBODY)
            break;
        TRY(handle_reply(placement, replies, &message, err));
    }
    return ADANET_OK;
}

adanet_status placement_gather(struct placement *placement, adanet_error *err)
{
    if (!placement->cluster || replicates(placement))
        return ADANET_OK;
    TRY(message_send(placement->cluster,
                     &(struct rank_message){MESSAGE_GATHER, .rank = EVERY_WORKER}, ADANET_OK, err));
    return replies_handle(placement, &(struct replies){.awaited = worker_count(placement)}, true,
                          err);
}
