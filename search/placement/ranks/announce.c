/* How the workers learn of an iteration: the leader's new members, and then the trials' specs. From
 * those each makes the tasks that rank 0 has. */
#include <stdlib.h>

#include "ensemble/model/file/decode.h"
#include "ensemble/model/file/encode.h"
#include "ensemble/model/model.h"
#include "search/budget/budget.h"
#include "search/placement/private.h"

/* ---- Rank 0 ---- */

static adanet_status send_members(struct placement *placement, adanet_error *err)
{
    struct member **members;
    int count;
    TRY(ensemble_closure(&placement->search->leader.ensemble, &members, &count, err));
    adanet_status status = ADANET_OK;
    for (int i = 0; i < count && status == ADANET_OK; i++) {
        struct letter letter = {LETTER_MEMBER, .rank = EVERY_WORKER};
        if (member_iteration(members[i]) >= placement->briefed_iteration)
            status = letter_send(placement, &letter,
                                 member_encode(members[i], &letter.archive.bytes, err), err);
    }
    free(members);
    return status;
}

static cJSON *write_brief(const struct search *search, const struct iteration *iteration)
{
    cJSON *brief = cJSON_CreateObject();
    json_add_number(brief, "iteration", search->totals.iterations);
    if (search_has_leader(search))
        json_add(brief, "leader", ensemble_to_json(&search->leader.ensemble));
    cJSON *specs = json_add_list(brief, "specs");
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        json_add(specs, NULL,
                 trial_is_live(trial) ? spec_to_json(member_spec(trial->member))
                                      : cJSON_CreateNull());
    }
    return brief;
}

adanet_status workers_brief(struct placement *placement, const struct iteration *iteration,
                            adanet_error *err)
{
    TRY(send_members(placement, err));
    placement->briefed_iteration = placement->search->totals.iterations;
    struct letter letter = {LETTER_BRIEF, .rank = EVERY_WORKER};
    TRY(letter_send(placement, &letter,
                    letter_add_json(&letter, write_brief(placement->search, iteration), err), err));
    return cluster_flush(placement->cluster, err);
}

static void check_split_layers(struct placement *placement, const struct iteration *iteration)
{
    const struct text_list *names = &placement->spread.first_layers;
    for (int n = 0; n < names->count && !placement->has_warned; n++) {
        bool found = iteration->trial_count == 0;
        for (int i = 0; i < iteration->trial_count; i++)
            found |=
                spec_find_layer(member_spec(iteration->trials[i].member), names->items[n]) >= 0;
        placement->has_warned = !found;
        if (!found)
            observer_tell(placement->search->observer, ADANET_WARNING,
                          "split_layers names \"%s\", but no subnetwork of iteration %d has such a "
                          "layer",
                          names->items[n], placement->search->totals.iterations);
    }
}

adanet_status placement_begin(struct search *search, struct iteration *iteration, adanet_error *err)
{
    struct placement *placement = search->placement;
    placement->iteration = iteration;
    check_split_layers(placement, iteration);
    return placement->cluster ? workers_brief(placement, iteration, err) : ADANET_OK;
}

/* ---- Workers ---- */

static adanet_status add_member(struct search *search, struct briefing *briefing,
                                const struct letter *letter, adanet_error *err)
{
    if (!memory_reserve(&briefing->members, &briefing->member_capacity, briefing->member_count + 1,
                        sizeof(struct member *)))
        return fail_memory(err);
    const struct buffer *bytes = &letter->archive.bytes;
    TRY(member_decode(&search->context, bytes->data, bytes->size, briefing->members,
                      (int)briefing->member_count, &briefing->members[briefing->member_count],
                      err));
    briefing->member_count++;
    return ADANET_OK;
}

static void forget_members(struct briefing *briefing)
{
    while (briefing->member_count > 0)
        member_release(briefing->members[--briefing->member_count]);
}

static adanet_status adopt_leader(struct search *search, struct briefing *briefing,
                                  const cJSON *json, adanet_error *err)
{
    struct ensemble *leader = &search->leader.ensemble;
    ensemble_free(leader);
    TRY(ensemble_from_json(search->objective, json, briefing->members, (int)briefing->member_count,
                           leader, err));
    struct member **needed;
    int count;
    TRY(ensemble_closure(leader, &needed, &count, err));
    forget_members(briefing);
    for (int i = 0; i < count; i++)
        briefing->members[briefing->member_count++] = member_retain(needed[i]);
    free(needed);
    return cache_trim(search->cache, leader, budget_cache_bytes(search), err);
}

static adanet_status read_brief(struct search *search, struct briefing *briefing,
                                const cJSON *brief, adanet_error *err)
{
    search->totals.iterations = (int)json_number(brief, "iteration", 0);
    if (json_get(brief, "leader"))
        TRY(adopt_leader(search, briefing, json_get(brief, "leader"), err));

    struct iteration *iteration = search->placement->iteration = &briefing->iteration;
    const cJSON *specs = json_get(brief, "specs"), *spec;
    iteration->trials =
        ARENA_NEW(&iteration->arena, struct trial, (size_t)cJSON_GetArraySize(specs));
    if (!iteration->trials)
        return fail_memory(err);
    cJSON_ArrayForEach (spec, specs) {
        struct trial *trial = &iteration->trials[iteration->trial_count++];
        if (cJSON_IsNull(spec))
            trial->verdict.outcome = OUTCOME_ABANDONED;
        else
            TRY(member_build(search, spec, &trial->member, err));
    }
    return iteration_make_tasks(search, iteration, err);
}

static adanet_status start_iteration(struct search *search, struct briefing *briefing,
                                     const struct letter *letter, adanet_error *err)
{
    iteration_free(search, &briefing->iteration);
    briefing->iteration = (struct iteration){0};
    cJSON *brief;
    TRY(letter_read_json(letter, &brief, err));
    adanet_status status = read_brief(search, briefing, brief, err);
    cJSON_Delete(brief);
    return status;
}

void briefing_follow(struct search *search, struct briefing *briefing, const struct letter *letter)
{
    if (briefing->status != ADANET_OK)
        return;
    briefing->status = letter->kind == LETTER_MEMBER
                           ? add_member(search, briefing, letter, &briefing->error)
                           : start_iteration(search, briefing, letter, &briefing->error);
}

void briefing_free(struct search *search, struct briefing *briefing)
{
    iteration_free(search, &briefing->iteration);
    forget_members(briefing);
    free(briefing->members);
}
