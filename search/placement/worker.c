/* A worker does what rank 0's letters say. It writes no file, and never runs the generator. */
#include "search/placement/private.h"

static adanet_status obey(struct search *search, struct briefing *briefing, struct letter *letter,
                          adanet_error *err)
{
    struct placement *placement = search->placement;
    struct bundle *bundle;
    switch (letter->kind) {
    case LETTER_MEMBER:
        return briefing_add_member(search, briefing, letter, err);
    case LETTER_BRIEF:
        return briefing_start_iteration(search, briefing, letter, err);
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

adanet_status placement_serve(struct search *search, adanet_error *err)
{
    struct briefing briefing = {0};
    adanet_status status = ADANET_OK;
    while (status == ADANET_OK) {
        struct letter letter;
        status = letter_receive(search->placement, ANY_TAG, true, &letter, err);
        if (status == ADANET_OK)
            status = obey(search, &briefing, &letter, err);
        letter_free(&letter);
    }
    briefing_free(search, &briefing);
    return status;
}
