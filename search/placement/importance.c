/* The columns' importance costs a fixed share of a search's work, so the more ranks did that work,
 * the longer they would wait for rank 0 to measure it alone. */
#include "adanet/base/clock.h"
#include "search/placement/private.h"

struct study_order {
    double max_flops, seconds;
    struct thread_share share;
};

static adanet_status measure(const struct search *search, struct study_order order,
                             struct arena *arena, struct importance *out, adanet_error *err)
{
    const struct sample *sample = search_reported_sample(search);
    struct halt halt = halt_for(search->observer);
    halt.deadline = clock_seconds() + order.seconds;
    struct importance_request request = {
        .model = &(struct model){search->context, .ensemble = search->leader.ensemble},
        .rows = &search->dataset->rows,
        .parts = sample->parts,
        .part_count = sample->part_count,
        .labels = sample->labels,
        .max_flops = order.max_flops,
        .halt = &halt,
        .pool = search->pool,
        .share = order.share,
    };
    TRY(importance_measure(&request, arena, out, err));
    return halt_check(&halt, err);
}

/* Restoring adds a worker's share to rank 0's. One that was late may have no columns. */
static void archive_findings(struct importance *importance, struct archive *archive)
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

static double seconds_left(const struct search *search)
{
    return search->timing.deadline - clock_seconds();
}

static struct study_order order_for(const struct placement *placement, int rank, double max_flops)
{
    struct study_order order = {max_flops, .seconds = seconds_left(placement->search)};
    for (int other = 0; other <= worker_count(placement); other++) {
        order.share.first += other < rank ? placement->ranks[other].threads : 0;
        order.share.total += placement->ranks[other].threads;
    }
    return order;
}

static adanet_status order_shares(struct placement *placement, double max_flops, adanet_error *err)
{
    TRY(workers_brief(placement, &(struct iteration){0}, err));
    for (int rank = 1; rank <= worker_count(placement); rank++) {
        struct study_order order = order_for(placement, rank, max_flops);
        struct letter letter = {LETTER_STUDY, .rank = rank};
        ARCHIVE(&letter.archive, &order, 1);
        TRY(letter_send(placement, &letter, ADANET_OK, err));
    }
    return cluster_flush(placement->cluster, err);
}

static adanet_status add_shares(struct placement *placement, struct importance *importance,
                                bool *complete, adanet_error *err)
{
    *complete = true;
    for (int heard = 0; heard < worker_count(placement); heard++) {
        struct letter letter;
        TRY(letter_receive(placement, LETTER_FINDINGS, true, &letter, err));
        archive_findings(importance, &letter.archive);
        *complete &= !letter.archive.too_short;
        letter_free(&letter);
    }
    return ADANET_OK;
}

adanet_status placement_importance(struct placement *placement, double max_flops,
                                   struct arena *arena, struct importance *out, adanet_error *err)
{
    const struct search *search = placement->search;
    /* A last resort is reported on fewer rows than the workers know of. */
    bool is_last_resort = search->totals.iterations == 0;
    if (placement->cluster && !is_last_resort && seconds_left(search) > 0) {
        bool complete = false;
        TRY(order_shares(placement, max_flops, err));
        TRY(measure(search, order_for(placement, 0, max_flops), arena, out, err));
        TRY(add_shares(placement, out, &complete, err));
        if (complete)
            return ADANET_OK;
    }
    struct study_order whole = {max_flops, seconds_left(search), {0, pool_threads(search->pool)}};
    return measure(search, whole, arena, out, err);
}

adanet_status importance_decline(struct placement *placement, adanet_error *err)
{
    return letter_send(placement, &(struct letter){.kind = LETTER_FINDINGS}, ADANET_OK, err);
}

adanet_status importance_follow(struct placement *placement, struct letter *letter,
                                adanet_error *err)
{
    struct study_order order = {0};
    ARCHIVE(&letter->archive, &order, 1);
    struct importance share;
    if (measure(placement->search, order, &placement->iteration->arena, &share, err) != ADANET_OK)
        return importance_decline(placement, err);
    struct letter findings = {.kind = LETTER_FINDINGS};
    archive_findings(&share, &findings.archive);
    return letter_send(placement, &findings, ADANET_OK, err);
}
