#include "search/placement/importance.h"

#include "adanet/base/clock.h"
#include "search/placement/stage.h"

struct importance_order {
    double max_flops, seconds;
    struct thread_share share;
};

static adanet_status measure(const struct problem *problem, const struct ensemble *leader,
                             const struct sample *sample, struct importance_order order,
                             struct arena *arena, struct importance *out, adanet_error *err)
{
    struct halt halt = halt_for(problem->observer);
    halt.deadline = clock_seconds() + order.seconds;
    struct importance_request request = {
        .model = &(struct model){problem->context, .ensemble = *leader},
        .rows = &problem->dataset->rows,
        .parts = sample->parts,
        .part_count = sample->part_count,
        .labels = sample->labels,
        .max_flops = order.max_flops,
        .halt = &halt,
        .pool = problem->pool,
        .share = order.share,
    };
    TRY(importance_measure(&request, arena, out, err));
    return halt_check(&halt, err);
}

/* Restoring adds a worker's share to rank 0's. One that was late may have no columns. */
static void archive_share(struct importance *importance, struct archive *archive)
{
    bool late = importance->late;
    ARCHIVE(archive, &late, 1);
    importance->late |= late;
    for (int c = 0; c < importance->column_count && !importance->late; c++) {
        struct column_importance *column = &importance->columns[c], share = *column;
        double *sums[] = {&share.rows, &share.rises, &share.squares};
        for (size_t i = 0; i < COUNT_OF(sums); i++)
            ARCHIVE(archive, sums[i], 1);
        if (archive->restoring) {
            column->rows += share.rows;
            column->rises += share.rises;
            column->squares += share.squares;
        }
    }
}

static struct importance_order order_for(const struct placement *placement, int rank,
                                         double max_flops, double deadline)
{
    struct importance_order order = {max_flops, .seconds = deadline - clock_seconds()};
    for (int other = 0; other <= worker_count(placement); other++) {
        order.share.first += other < rank ? placement->ranks[other].threads : 0;
        order.share.total += placement->ranks[other].threads;
    }
    return order;
}

static adanet_status order_shares(struct placement *placement, double max_flops, double deadline,
                                  adanet_error *err)
{
    for (int rank = 1; rank <= worker_count(placement); rank++) {
        struct importance_order order = order_for(placement, rank, max_flops, deadline);
        struct rank_message message = {MESSAGE_IMPORTANCE_REQUEST, .rank = rank};
        ARCHIVE(&message.archive, &order, 1);
        TRY(message_send(placement->cluster, &message, ADANET_OK, err));
    }
    return cluster_flush(placement->cluster, err);
}

static adanet_status add_shares(struct placement *placement, struct importance *importance,
                                bool *complete, adanet_error *err)
{
    *complete = true;
    for (int heard = 0; heard < worker_count(placement); heard++) {
        struct rank_message message;
        TRY(message_receive(placement->cluster, MESSAGE_IMPORTANCE_SHARE, true, &message, err));
        archive_share(importance, &message.archive);
        *complete &= !message.archive.too_short;
        message_free(&message);
    }
    return ADANET_OK;
}

adanet_status placement_importance(struct placement *placement, const struct progress *progress,
                                   const struct sample *sample, double max_flops, double deadline,
                                   struct arena *arena, struct importance *out, adanet_error *err)
{
    const struct problem *problem = placement->problem;
    const struct ensemble *leader = &progress->leader.ensemble;
    bool workers_have_sample = placement->cluster && sample == problem_reported_sample(problem);
    if (workers_have_sample && clock_seconds() < deadline) {
        bool complete = false;
        struct iteration no_trials = iteration_new(problem, progress);
        TRY(placement_begin(placement, &no_trials, err));
        TRY(order_shares(placement, max_flops, deadline, err));
        TRY(measure(problem, leader, sample, order_for(placement, 0, max_flops, deadline), arena,
                    out, err));
        TRY(add_shares(placement, out, &complete, err));
        if (complete)
            return ADANET_OK;
    }
    struct importance_order whole = {
        max_flops, deadline - clock_seconds(), {0, pool_threads(placement->pool)}};
    return measure(problem, leader, sample, whole, arena, out, err);
}

adanet_status importance_follow(struct placement *placement, const struct ensemble *leader,
                                struct rank_message *message, adanet_error *err)
{
    const struct problem *problem = placement->problem;
    struct importance_order order = {0};
    ARCHIVE(&message->archive, &order, 1);
    struct arena arena = {0};
    struct importance share;
    struct rank_message reply = {.kind = MESSAGE_IMPORTANCE_SHARE}; /* left empty, it declines */
    if (leader && measure(problem, leader, problem_reported_sample(problem), order, &arena, &share,
                          err) == ADANET_OK)
        archive_share(&share, &reply.archive);
    arena_free(&arena);
    return message_send(placement->cluster, &reply, ADANET_OK, err);
}
