/* A worker does what rank 0's letters say. It writes no file, and never runs the generator. */
#include "search/placement/private.h"

static adanet_status obey(struct placement *placement, struct letter *letter, adanet_error *err)
{
    struct bundle *bundle;
    switch (letter->kind) {
    case LETTER_STAGE:
        return stage_follow(placement, letter, err);
    case LETTER_GRANT:
        return bundle_accept(placement, letter, &bundle, err);
    case LETTER_ROUND:
        return round_follow(placement, letter, err);
    case LETTER_SLICE:
        return slice_follow(placement, letter, err);
    case LETTER_GATHER:
        return bundles_report(placement, 0, true, 0, err);
    case LETTER_STUDY:
        return importance_follow(placement, letter, err);
    default:
        return fail(err, ADANET_ERR_DATA, "rank 0 sent a message of unknown kind %d", letter->kind);
    }
}

/* A briefing that failed, say for want of memory, ends the job only if there is more to train. */
static adanet_status attend(struct search *search, struct briefing *briefing, struct letter *letter,
                            adanet_error *err)
{
    if (letter->kind == LETTER_MEMBER || letter->kind == LETTER_BRIEF) {
        briefing_follow(search, briefing, letter);
        return ADANET_OK;
    }
    if (briefing->status == ADANET_OK)
        return obey(search->placement, letter, err);
    if (letter->kind == LETTER_STUDY)
        return importance_decline(search->placement, err);
    return fail(err, briefing->status, "%s", briefing->error.message);
}

adanet_status placement_serve(struct search *search, adanet_error *err)
{
    struct briefing briefing = {0};
    adanet_status status = ADANET_OK;
    while (status == ADANET_OK) {
        struct letter letter;
        status = letter_receive(search->placement, ANY_TAG, true, &letter, err);
        if (status == ADANET_OK)
            status = attend(search, &briefing, &letter, err);
        letter_free(&letter);
    }
    briefing_free(search, &briefing);
    return status;
}
