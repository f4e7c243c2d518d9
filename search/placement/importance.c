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

adanet_status placement_importance(struct placement *placement, const struct progress *progress,
                                   const struct sample *sample, double max_flops, double deadline,
                                   struct arena *arena, struct importance *out, adanet_error *err)
{
    const struct problem *problem = placement->problem;
    const struct ensemble *leader = &progress->leader.ensemble;
    bool workers_have_sample = placement->cluster && sample == problem_reported_sample(problem);
    if (workers_have_sample && clock_seconds() < deadline) {
        struct iteration no_trials = iteration_new(problem, progress);
        TRY(placement_begin(placement, &no_trials, err));
        for (int rank = 1; rank <= worker_count(placement); rank++) {
            struct importance_order order = order_for(placement, rank, max_flops, deadline);
            struct rank_message request = {MESSAGE_IMPORTANCE_REQUEST, .rank = rank};
            ARCHIVE(&request.archive, &order, 1);
            TRY(message_send(placement->cluster, &request, ADANET_OK, err));
        }
        TRY(cluster_flush(placement->cluster, err));
        TRY(measure(problem, leader, sample, order_for(placement, 0, max_flops, deadline), arena,
                    out, err));
        bool complete = true;
        for (int heard = 0; heard < worker_count(placement); heard++) {
            SCOPED(message_free) struct rank_message reply = {0};
            TRY(message_receive(placement->cluster, MESSAGE_IMPORTANCE_SHARE, true, &reply, err));
            archive_share(out, &reply.archive);
            complete &= !reply.archive.too_short;
        }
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
    SCOPED(arena_free) struct arena arena = {0};
    struct importance share;
    struct rank_message reply = {.kind = MESSAGE_IMPORTANCE_SHARE}; /* left empty, it declines */
    if (leader && measure(problem, leader, problem_reported_sample(problem), order, &arena, &share,
                          err) == ADANET_OK)
        archive_share(&share, &reply.archive);
    return message_send(placement->cluster, &reply, ADANET_OK, err);
}
