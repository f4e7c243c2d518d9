#include "search/placement/ranks/announce.h"

#include <stdlib.h>

#include "ensemble/model/file/encode.h"
#include "ensemble/model/model.h"
#include "search/placement/ranks/message.h"

static adanet_status send_members(struct placement *placement, const struct ensemble *leader,
                                  adanet_error *err)
{
    OWNED(free) struct member **members = NULL;
    int count;
    TRY(ensemble_closure(leader, &members, &count, err));
    for (int i = 0; i < count; i++) {
        struct rank_message message = {MESSAGE_MEMBER, .rank = EVERY_WORKER};
        if (member_iteration(members[i]) >= placement->announced_iteration)
            TRY(message_send(placement->cluster, &message,
                             member_encode(members[i], &message.archive.bytes, err), err));
    }
    return ADANET_OK;
}

static cJSON *describe(const struct iteration *iteration)
{
    cJSON *json = cJSON_CreateObject();
    if (progress_has_leader(iteration->progress))
        json_add(json, "leader", ensemble_to_json(&iteration->progress->leader.ensemble));
    cJSON *specs = json_add_list(json, "specs");
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        json_add(specs, NULL,
                 trial_is_live(trial) ? spec_to_json(member_spec(trial->member))
                                      : cJSON_CreateNull());
    }
    return json;
}

adanet_status announce_iteration(struct placement *placement, const struct iteration *iteration,
                                 adanet_error *err)
{
    TRY(send_members(placement, &iteration->progress->leader.ensemble, err));
    placement->announced_iteration = iteration->number;
    struct rank_message message = {MESSAGE_ITERATION, .rank = EVERY_WORKER};
    ARCHIVE(&message.archive, &placement->announced_iteration, 1);
    TRY(message_send(placement->cluster, &message,
                     message_add_json(&message, describe(iteration), err), err));
    return cluster_flush(placement->cluster, err);
}
