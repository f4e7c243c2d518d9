/* What the parts of placement share. */
#pragma once

#include <pthread.h>

#include "adanet/compute/resident.h"
#include "search/placement/placement.h"

/* Tasks that are placed, and train, as one: a fold, or on a GPU a stage's folds of one trial. */
struct bundle {
    struct task *tasks;
    int count;
    const struct taps *taps; /* of one that follows lockstep's batches; else NULL */
    int holder;              /* the rank that trains it, or NOBODY */
    int device;              /* its position among the holder's, on that rank; else NOBODY */
    bool is_spare;
};

enum { NOBODY = -1 };

struct slice {
    int steps;
    struct row_list rows; /* only in lockstep */
};

struct rank {
    int threads;
    int64_t steps; /* of all the tasks that it has trained */
};

struct placement {
    struct search *search;
    struct cluster *cluster; /* NULL in a lone process */
    struct rank *ranks;      /* only on rank 0 of a cluster */
    adanet_observer lookout; /* stops a worker's reading when the job is over */

    struct device *devices[MAX_DEVICES];
    struct resident_rows resident[MAX_DEVICES];
    int device_count;
    struct spread spread;

    struct iteration *iteration;
    int briefed_iteration; /* the workers hold the members that are older */
    bool has_warned;

    struct stage stage;
    struct bundle *bundles; /* alike on every rank */
    int bundle_count;
    pthread_mutex_t lock; /* in a round: guards holders and devices, and the exchange of messages */
};

static inline int own_rank(const struct placement *placement)
{
    return cluster_rank(placement->cluster);
}

static inline int worker_count(const struct placement *placement)
{
    return cluster_size(placement->cluster) - 1;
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

/* ---- letters.c ---- */

enum letter_kind {
    /* From rank 0. */
    LETTER_WELCOME,
    LETTER_MEMBER,
    LETTER_BRIEF,
    LETTER_STAGE,
    LETTER_GRANT, /* a bundle to train, or none */
    LETTER_ROUND,
    LETTER_SLICE,
    LETTER_GATHER,
    LETTER_STUDY, /* a share of the columns' importance */
    /* From a worker. */
    LETTER_HELLO,
    LETTER_READY,
    LETTER_CLAIM, /* a thread has come free */
    LETTER_NEWS,  /* of one bundle */
    LETTER_DONE,  /* with a round, slice or gathering */
    LETTER_FINDINGS,
};

/* One function lists a letter's parts, for its writer and its reader. */
struct letter {
    enum letter_kind kind;
    int rank; /* at the other end */
    struct archive archive;
};

/* Sends a letter, unless `status`, that of writing it, is a failure. Either way it is released. */
adanet_status letter_send(struct placement *placement, struct letter *letter, adanet_status status,
                          adanet_error *err);

/* `kind` may be ANY_TAG. Without `wait` there may be no letter, and then its rank is NOBODY. */
adanet_status letter_receive(struct placement *placement, int kind, bool wait, struct letter *out,
                             adanet_error *err);
void letter_free(struct letter *letter);

/* These two end a letter with JSON, and read that back. The first takes over the tree. */
adanet_status letter_add_json(struct letter *letter, cJSON *json, adanet_error *err);
adanet_status letter_read_json(const struct letter *letter, cJSON **out, adanet_error *err);

/* ---- handshake.c ---- */

/* What a rank is to use. */
struct terms {
    char isa[16];
    int neighbours; /* the ranks that may run on the same cores, itself too */
};

adanet_status ranks_meet(struct placement *placement, struct terms *terms, adanet_error *err);
adanet_status ranks_compare(struct placement *placement, adanet_error *err);

/* ---- bundles.c ---- */

bool bundle_is_running(const struct bundle *bundle);

/* Takes the slice here, and returns the steps of all its tasks. */
int bundle_advance(const struct bundle *bundle, struct slice slice);

/* A network may fail alone. This fails if its device did, as that would fail every later one. */
adanet_status bundle_check(const struct bundle *bundle, adanet_error *err);

/* The steps that are worth taking between looks at the clock. */
int bundle_slice_steps(const struct bundle *bundle);

/* This rank starts and stops holding it. */
void bundle_hold(struct placement *placement, struct bundle *bundle);
void bundle_drop(struct bundle *bundle);

/* The first that is running and that nobody holds, or NULL. */
struct bundle *bundle_next(const struct placement *placement);

/* The same, but the one with the most work left. */
struct bundle *bundle_longest(const struct placement *placement);

/* Whether any thread may take up any bundle at no cost. */
bool bundles_move_freely(const struct placement *placement);

adanet_status stage_follow(struct placement *placement, struct letter *letter, adanet_error *err);

/* ---- dispatch.c: bundles between ranks ---- */

/* To a worker, or under `replicate` a copy to every one. NULL tells a worker that none is left. */
adanet_status bundle_grant(struct placement *placement, struct bundle *bundle, int rank,
                           adanet_error *err);
adanet_status bundle_accept(struct placement *placement, struct letter *grant, struct bundle **out,
                            adanet_error *err);

/* Hands bundles to the least busy ranks: all that nobody holds, or until every thread has one. */
adanet_status bundles_deal(struct placement *placement, bool all, adanet_error *err);

/* A worker tells how far a bundle is, and its taps for `rows` rows. It goes back to rank 0 if it
 * has ended or is `recalled`. */
adanet_status bundle_report(struct placement *placement, struct bundle *bundle, size_t rows,
                            bool recalled, adanet_error *err);

/* The same for all that it holds, and then that it is done, after that many steps. */
adanet_status bundles_report(struct placement *placement, size_t rows, bool recalled, int64_t steps,
                             adanet_error *err);

/* What rank 0 has yet to hear after an order, and the steps that it has heard of. */
struct replies {
    int awaited;
    int64_t steps;
};

/* Deals with the workers' letters: those that have come, or with `wait` until none is awaited. */
adanet_status replies_attend(struct placement *placement, struct replies *replies, bool wait,
                             adanet_error *err);

/* ---- round.c, slice.c ---- */

/* A worker's part in placement_round() and placement_slice(). */
adanet_status round_follow(struct placement *placement, struct letter *letter, adanet_error *err);
adanet_status slice_follow(struct placement *placement, struct letter *letter, adanet_error *err);

/* Under `replicate`: every rank takes this slice of this bundle. Adds its steps to `steps`. */
adanet_status slice_replicate(struct placement *placement, struct bundle *bundle,
                              struct slice slice, int64_t *steps, adanet_error *err);

/* ---- importance.c ---- */

adanet_status importance_follow(struct placement *placement, struct letter *letter,
                                adanet_error *err);

/* Has rank 0 measure every column itself. */
adanet_status importance_decline(struct placement *placement, adanet_error *err);

/* ---- brief.c ---- */

/* Tells the workers of the leader, and of this iteration's trials. */
adanet_status workers_brief(struct placement *placement, const struct iteration *iteration,
                            adanet_error *err);

/* What a worker has been told of the search. */
struct briefing {
    struct iteration iteration;
    struct member **members; /* the leader's and all that they read, and then those just sent */
    size_t member_count, member_capacity;
    adanet_status status; /* of the first letter that it could not follow */
    adanet_error error;
};

void briefing_follow(struct search *search, struct briefing *briefing, const struct letter *letter);
void briefing_free(struct search *search, struct briefing *briefing);
