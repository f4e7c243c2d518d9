/* Bundles between ranks. One stays with its worker until it ends or rank 0 gathers it; meanwhile
 * rank 0's tasks show its progress, but hold no weights. */
#include <stdlib.h>

#include "search/placement/private.h"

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
    struct letter letter = {LETTER_GRANT, .rank = rank};
    ARCHIVE(&letter.archive, &(int){position_of(placement, bundle)}, 1);
    TRY(letter_send(placement, &letter,
                    bundle ? archive_tasks(bundle, &letter.archive, err) : ADANET_OK, err));
    if (bundle && rank != EVERY_WORKER) {
        bundle->holder = rank;
        release_tasks(bundle);
    }
    return ADANET_OK;
}

adanet_status bundle_accept(struct placement *placement, struct letter *grant, struct bundle **out,
                            adanet_error *err)
{
    int position = NOBODY;
    ARCHIVE(&grant->archive, &position, 1);
    *out = position == NOBODY ? NULL : &placement->bundles[position];
    if (!*out)
        return ADANET_OK;
    bundle_hold(placement, *out);
    return archive_tasks(*out, &grant->archive, err);
}

static int least_busy(const struct placement *placement, const int *held)
{
    const struct rank *ranks = placement->ranks;
    int best = 0;
    for (int rank = 1; rank <= worker_count(placement); rank++) {
        if (held[rank] * ranks[best].threads < held[best] * ranks[rank].threads)
            best = rank;
    }
    return best;
}

adanet_status bundles_deal(struct placement *placement, bool all, adanet_error *err)
{
    int *held = NEW(int, (size_t)cluster_size(placement->cluster));
    if (!held)
        return fail_memory(err);
    for (int b = 0; b < placement->bundle_count; b++) {
        if (placement->bundles[b].holder != NOBODY)
            held[placement->bundles[b].holder]++;
    }
    adanet_status status = ADANET_OK;
    for (struct bundle *bundle; status == ADANET_OK && (bundle = bundle_next(placement));) {
        int rank = least_busy(placement, held);
        if (!all && held[rank] >= placement->ranks[rank].threads)
            break;
        held[rank]++;
        if (rank == 0)
            bundle_hold(placement, bundle);
        else
            status = bundle_grant(placement, bundle, rank, err);
    }
    free(held);
    return status;
}

/* ---- Back to rank 0 ---- */

struct news {
    int position;
    bool returns;
    size_t rows;
};

static adanet_status archive_news(struct placement *placement, struct news *news,
                                  struct archive *archive, adanet_error *err)
{
    ARCHIVE(archive, news, 1);
    struct bundle *bundle = &placement->bundles[news->position];
    for (int t = 0; bundle->taps && t < bundle->taps->count; t++) {
        struct tap tap = bundle->taps->items[t];
        size_t width = (size_t)bundle->tasks->setup.plan->shapes[tap.layer].width;
        ARCHIVE(archive, tap.values, news->rows * width);
    }
    if (news->returns) {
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
    struct news news = {position_of(placement, bundle), recalled || !bundle_is_running(bundle),
                        rows};
    struct letter letter = {.kind = LETTER_NEWS};
    adanet_status status = archive_news(placement, &news, &letter.archive, err);
    if (news.returns)
        release_tasks(bundle);
    return letter_send(placement, &letter, status, err);
}

adanet_status bundles_report(struct placement *placement, size_t rows, bool recalled, int64_t steps,
                             adanet_error *err)
{
    for (int b = 0; b < placement->bundle_count; b++) {
        if (placement->bundles[b].holder != NOBODY)
            TRY(bundle_report(placement, &placement->bundles[b], rows, recalled, err));
    }
    struct letter letter = {.kind = LETTER_DONE};
    ARCHIVE(&letter.archive, &steps, 1);
    return letter_send(placement, &letter, ADANET_OK, err);
}

static adanet_status attend(struct placement *placement, struct replies *replies,
                            struct letter *letter, adanet_error *err)
{
    if (letter->kind == LETTER_NEWS)
        return archive_news(placement, &(struct news){0}, &letter->archive, err);
    if (letter->kind == LETTER_CLAIM)
        return bundle_grant(placement, bundle_next(placement), letter->rank, err);
    int64_t steps = 0;
    ARCHIVE(&letter->archive, &steps, 1);
    count_steps(placement, letter->rank, steps);
    replies->steps += steps;
    replies->awaited--;
    return ADANET_OK;
}

adanet_status replies_attend(struct placement *placement, struct replies *replies, bool wait,
                             adanet_error *err)
{
    while (replies->awaited > 0) {
        struct letter letter;
        TRY(letter_receive(placement, ANY_TAG, wait, &letter, err));
        if (letter.rank == NOBODY)
            break;
        adanet_status status = attend(placement, replies, &letter, err);
        letter_free(&letter);
        TRY(status);
    }
    return ADANET_OK;
}

adanet_status placement_gather(struct placement *placement, adanet_error *err)
{
    if (!placement->cluster || replicates(placement))
        return ADANET_OK;
    TRY(letter_send(placement, &(struct letter){LETTER_GATHER, .rank = EVERY_WORKER}, ADANET_OK,
                    err));
    return replies_attend(placement, &(struct replies){.awaited = worker_count(placement)}, true,
                          err);
}
