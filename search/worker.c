#include "search/worker.h"

#include <stdlib.h>

#include "ensemble/model/file/decode.h"
#include "search/placement/importance.h"
#include "search/placement/ranks/dispatch.h"
#include "search/placement/round.h"
#include "search/placement/slice.h"
#include "search/placement/stage.h"
#include "search/steps/training/tasks.h"

struct worker {
    const struct problem *problem;
    struct placement *placement;
    struct progress progress; /* just the leader's ensemble and the count of iterations */
    struct iteration iteration;
    /* It has no mixture, and holds the leader's members, all that they read, and those just sent.
     */
    struct ensemble known;
    adanet_status status; /* of the first announcement that it could not follow */
    adanet_error error;
};

static adanet_status add_member(struct worker *worker, const struct rank_message *message,
                                adanet_error *err)
{
    struct ensemble *known = &worker->known;
    struct member **members =
        reallocarray(known->members, (size_t)known->count + 1, sizeof(struct member *));
    if (!members)
        return fail_memory(err);
    known->members = members;
    const struct buffer *bytes = &message->archive.bytes;
    TRY(member_decode(&worker->problem->context, bytes->data, bytes->size, members, known->count,
                      &members[known->count], err));
    known->count++;
    return ADANET_OK;
}

static adanet_status adopt_leader(struct worker *worker, const cJSON *json, adanet_error *err)
{
    struct ensemble *leader = &worker->progress.leader.ensemble;
    ensemble_free(leader);
    struct ensemble *known = &worker->known;
    TRY(ensemble_from_json(worker->problem->objective, json, known->members, known->count, leader,
                           err));
    ensemble_free(known);
    TRY(ensemble_closure(leader, &known->members, &known->count, err));
    for (int i = 0; i < known->count; i++)
        member_retain(known->members[i]);
    return cache_trim(worker->problem->cache, leader, err);
}

static adanet_status add_trials(struct iteration *iteration, const cJSON *specs, adanet_error *err)
{
    const cJSON *spec;
    iteration->trials =
        ARENA_NEW(&iteration->arena, struct trial, (size_t)cJSON_GetArraySize(specs));
    if (!iteration->trials)
        return fail_memory(err);
    cJSON_ArrayForEach (spec, specs) {
        struct trial *trial = &iteration->trials[iteration->trial_count++];
        if (cJSON_IsNull(spec))
            trial->verdict.outcome = OUTCOME_ABANDONED;
        else
            TRY(iteration_build_member(iteration, spec, &trial->member, err));
    }
    return ADANET_OK;
}

static adanet_status start_iteration(struct worker *worker, struct rank_message *message,
                                     adanet_error *err)
{
    ARCHIVE(&message->archive, &worker->progress.totals.iterations, 1);
    iteration_free(&worker->iteration);
    worker->iteration = iteration_new(worker->problem, &worker->progress);
    OWNED(cJSON_Delete) cJSON *json = NULL;
    TRY(message_read_json(message, &json, err));
    if (json_get(json, "leader"))
        TRY(adopt_leader(worker, json_get(json, "leader"), err));
    TRY(add_trials(&worker->iteration, json_get(json, "specs"), err));
    return iteration_make_tasks(&worker->iteration, worker->placement, err);
}

static adanet_status follow_order(struct worker *worker, struct rank_message *message,
                                  adanet_error *err)
{
    struct placement *placement = worker->placement;
    struct bundle *bundle;
    switch (message->kind) {
    case MESSAGE_STAGE:
        return stage_follow(placement, &worker->iteration, message, err);
    case MESSAGE_GRANT:
        return bundle_accept(placement, message, &bundle, err);
    case MESSAGE_ROUND:
        return round_follow(placement, message, err);
    case MESSAGE_SLICE:
        return slice_follow(placement, message, err);
    case MESSAGE_GATHER:
        return bundles_report(placement, 0, true, 0, err);
    case MESSAGE_IMPORTANCE_REQUEST:
        return importance_follow(placement, &worker->progress.leader.ensemble, message, err);
    default:
        return fail(err, ADANET_ERR_DATA, "rank 0 sent a message of unknown kind %d",
                    message->kind);
    }
}

/* A failed announcement ends the job only if there is more to train. */
static adanet_status handle(struct worker *worker, struct rank_message *message, adanet_error *err)
{
    if (message->kind == MESSAGE_MEMBER || message->kind == MESSAGE_ITERATION) {
        if (worker->status == ADANET_OK)
            worker->status = message->kind == MESSAGE_MEMBER
                                 ? add_member(worker, message, &worker->error)
                                 : start_iteration(worker, message, &worker->error);
        return ADANET_OK;
    }
    if (worker->status == ADANET_OK)
        return follow_order(worker, message, err);
    if (message->kind == MESSAGE_IMPORTANCE_REQUEST)
        return importance_follow(worker->placement, NULL, message, err);
    return fail(err, worker->status, "%s", worker->error.message);
}

adanet_status worker_serve(const struct problem *problem, struct placement *placement,
                           adanet_error *err)
{
    struct worker worker = {.problem = problem, .placement = placement};
    adanet_status status = ADANET_OK;
    while (status == ADANET_OK) {
        struct rank_message message;
        status = message_receive(placement->cluster, ANY_TAG, true, &message, err);
        if (status == ADANET_OK)
            status = handle(&worker, &message, err);
        message_free(&message);
    }
    iteration_free(&worker.iteration);
    ensemble_free(&worker.progress.leader.ensemble);
    ensemble_free(&worker.known);
    return status;
}
