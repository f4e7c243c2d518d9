#include "search/placement/round.h"

#include <limits.h>
#include <math.h>
#include <stdatomic.h>

#include "adanet/base/clock.h"
#include "search/placement/ranks/dispatch.h"
#include "search/placement/slice.h"

#define TURN_SECONDS 0.04

struct round_order {
    double seconds;
    int64_t step_limit;
};

struct round {
    struct placement *placement;
    double end;
    int64_t step_limit;
    bool takes_turns;
    atomic_llong steps;
    atomic_int awaited; /* running bundles that are not spare, if bundles move freely */
    _Atomic adanet_status status;

    /* Under the placement's lock. */
    struct bundle *first, *last; /* in the line of those that it holds, and that no thread has */
    bool may_claim;
    struct replies replies;
    adanet_error *err;
};

static bool round_is_over(struct round *round)
{
    return clock_seconds() >= round->end || round->steps >= round->step_limit ||
           round->awaited == 0 || round->status != ADANET_OK;
}

static struct slice slice_for(const struct round *round, const struct bundle *bundle)
{
    return (struct slice){.steps = (int)MIN(bundle_slice_steps(bundle), round->step_limit)};
}

/* ---- Steps that take the lock ---- */

static adanet_status claim(struct round *round, struct bundle **out, adanet_error *err)
{
    struct placement *placement = round->placement;
    if (own_rank(placement) == 0) {
        *out = round->takes_turns ? bundle_longest(placement) : bundle_next(placement, 0);
        if (*out)
            bundle_hold(placement, *out);
        return ADANET_OK;
    }
    SCOPED(message_free) struct rank_message grant = {0};
    TRY(message_send(placement->cluster, &(struct rank_message){.kind = MESSAGE_CLAIM}, ADANET_OK,
                     err));
    TRY(message_receive(placement->cluster, MESSAGE_GRANT, true, &grant, err));
    return bundle_accept(placement, &grant, out, err);
}

static adanet_status join_line(struct round *round, struct bundle **bundle)
{
    (*bundle)->next_in_line = NULL;
    *(round->first ? &round->last->next_in_line : &round->first) = *bundle;
    round->last = TAKE(*bundle);
    return ADANET_OK;
}

static adanet_status take(struct round *round, struct bundle **bundle)
{
    if (round->may_claim)
        TRY(claim(round, bundle, round->err));
    round->may_claim = *bundle != NULL;
    if (!*bundle && round->first) {
        *bundle = round->first;
        round->first = round->first->next_in_line;
    }
    return ADANET_OK;
}

static adanet_status release(struct round *round, struct bundle **bundle)
{
    struct bundle *ended = TAKE(*bundle);
    TRY(bundle_check(ended, round->err));
    round->may_claim = true;
    if (own_rank(round->placement) > 0)
        return bundle_report(round->placement, ended, 0, false, round->err);
    bundle_drop(ended);
    round->awaited -= !ended->is_spare;
    return ADANET_OK;
}

static adanet_status poll_ranks(struct round *round, struct bundle **bundle)
{
    (void)bundle;
    return own_rank(round->placement) > 0
               ? cluster_check(round->placement->cluster, round->err)
               : replies_handle(round->placement, &round->replies, false, round->err);
}

static bool locked(struct round *round, adanet_status (*step)(struct round *, struct bundle **),
                   struct bundle **bundle)
{
    pthread_mutex_lock(&round->placement->lock);
    if (round->status == ADANET_OK)
        round->status = step(round, bundle);
    pthread_mutex_unlock(&round->placement->lock);
    return round->status == ADANET_OK;
}

/* ---- Rounds ---- */

static void take_turn(struct round *round, const struct bundle *bundle)
{
    struct slice slice = slice_for(round, bundle);
    round->steps += bundle->overlaps ? bundle_receive(bundle) : bundle_advance(bundle, slice);
    if (bundle->overlaps)
        bundle_send(bundle, slice);
}

/* The first thread is owed a slice, so that no round is in vain. */
static void work(void *context, size_t index, int thread)
{
    (void)thread;
    struct round *round = context;
    struct bundle *bundle = NULL;
    for (bool owed = index == 0; owed || !round_is_over(round); owed = false) {
        if (!bundle && (!locked(round, take, &bundle) || !bundle))
            return;
        take_turn(round, bundle);
        if (!bundle_is_running(bundle))
            locked(round, release, &bundle);
        else if (placement_has_gpus(round->placement))
            locked(round, join_line, &bundle);
        if (round->placement->cluster)
            locked(round, poll_ranks, NULL);
    }
}

/* No steps stay on their way between rounds. */
static void finish_turn(void *context, size_t index, int thread)
{
    (void)thread;
    struct round *round = context;
    struct bundle *bundle = &round->placement->bundles[index];
    if (!bundle->overlaps || bundle->holder != own_rank(round->placement))
        return;
    round->steps += bundle_receive(bundle);
    if (!bundle_is_running(bundle))
        locked(round, release, &bundle);
}

static struct round round_new(struct placement *placement, struct round_order order,
                              adanet_error *err)
{
    return (struct round){
        .placement = placement,
        .end = clock_seconds() + order.seconds,
        .step_limit = order.step_limit,
        .awaited = INT_MAX,
        .may_claim = bundles_move_freely(placement), /* else they have just been dealt */
        .replies.awaited = worker_count(placement),
        .err = err,
    };
}

/* Three bundles would take two threads as long as four do. So the last few of a stage take short
 * turns, the longest first, and end together. */
static void plan_ending(struct round *round)
{
    struct placement *placement = round->placement;
    int awaited = 0, threads = pool_threads(placement->pool);
    for (int b = 0; b < placement->bundle_count; b++)
        awaited += !placement->bundles[b].is_spare && bundle_is_running(&placement->bundles[b]);
    round->awaited = awaited;
    round->takes_turns = threads > 1 && awaited <= BUNDLES_PER_THREAD * threads;
    if (!round->takes_turns)
        return;
    round->end = fmin(round->end, clock_seconds() + TURN_SECONDS);
    for (int b = 0; b < placement->bundle_count; b++)
        bundle_drop(&placement->bundles[b]);
}

static void line_up(struct round *round, bool overlapping)
{
    for (int b = 0; b < round->placement->bundle_count; b++) {
        struct bundle *bundle = &round->placement->bundles[b];
        if (bundle->holder == own_rank(round->placement) && bundle->overlaps == overlapping)
            join_line(round, &bundle);
    }
}

/* The GPUs are set going first, as one tree may take a whole round. */
static adanet_status work_on_all_threads(struct round *round)
{
    struct placement *placement = round->placement;
    line_up(round, true);
    line_up(round, false);
    pool_run(placement->pool, (size_t)pool_threads(placement->pool), work, round);
    if (placement_has_gpus(placement))
        pool_run(placement->pool, (size_t)placement->bundle_count, finish_turn, round);
    return round->status;
}

/* One network at a time, so that every rank takes the same sums in the same order. */
static adanet_status work_as_replicas(struct round *round, int64_t *steps)
{
    struct placement *placement = round->placement;
    for (int b = 0; b < placement->bundle_count; b++) {
        struct bundle *bundle = &placement->bundles[b];
        while (bundle_is_running(bundle)) {
            TRY(slice_replicate(placement, bundle, slice_for(round, bundle), steps, round->err));
            round->steps = *steps;
            if (round_is_over(round))
                return ADANET_OK;
        }
    }
    return ADANET_OK;
}

static adanet_status order_round(struct placement *placement, struct round_order order,
                                 adanet_error *err)
{
    struct rank_message message = {MESSAGE_ROUND, .rank = EVERY_WORKER};
    ARCHIVE(&message.archive, &order, 1);
    TRY(message_send(placement->cluster, &message, ADANET_OK, err));
    return cluster_flush(placement->cluster, err);
}

adanet_status placement_round(struct placement *placement, double seconds, int64_t step_limit,
                              int64_t *steps, adanet_error *err)
{
    struct round_order order = {seconds, step_limit};
    if (!bundles_move_freely(placement) && !replicates(placement))
        TRY(bundles_deal(placement, false, err));
    if (placement->cluster && !replicates(placement))
        TRY(order_round(placement, order, err));
    struct round round = round_new(placement, order, err);
    *steps = 0;
    if (replicates(placement))
        return work_as_replicas(&round, steps);
    if (bundles_move_freely(placement))
        plan_ending(&round);
    TRY(work_on_all_threads(&round));
    TRY(replies_handle(placement, &round.replies, true, err));
    count_steps(placement, 0, round.steps);
    *steps = round.steps + round.replies.steps;
    return ADANET_OK;
}

adanet_status round_follow(struct placement *placement, struct rank_message *message,
                           adanet_error *err)
{
    struct round_order order = {0};
    ARCHIVE(&message->archive, &order, 1);
    struct round round = round_new(placement, order, err);
    TRY(work_on_all_threads(&round));
    return bundles_report(placement, 0, false, round.steps, err);
}
