#include "search/placement/stage.h"

#include "ensemble/model/file/encode.h"
#include "ensemble/model/model.h"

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
            observer_tell(placement->problem->observer, ADANET_WARNING,
                          "split_layers names \"%s\", but no subnetwork of iteration %d has such a "
                          "layer",
                          names->items[n], iteration->number);
    }
}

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

adanet_status placement_begin(struct placement *placement, const struct iteration *iteration,
                              adanet_error *err)
{
    check_split_layers(placement, iteration);
    if (!placement->cluster)
        return ADANET_OK;
    TRY(send_members(placement, &iteration->progress->leader.ensemble, err));
    placement->announced_iteration = iteration->number;
    struct rank_message message = {MESSAGE_ITERATION, .rank = EVERY_WORKER};
    ARCHIVE(&message.archive, &placement->announced_iteration, 1);
    TRY(message_send(placement->cluster, &message,
                     message_add_json(&message, describe(iteration), err), err));
    return cluster_flush(placement->cluster, err);
}

static void add_spare_bundles(struct placement *placement, const struct iteration *iteration,
                              const struct stage *stage)
{
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        for (int k = 0; trial_is_live(trial) && k < stage->spare_folds; k++)
            placement->bundles[placement->bundle_count++] = (struct bundle){
                &trial->tasks[stage->end_fold + k], 1, NULL, NOBODY, NOBODY, .is_spare = true};
    }
}

/* Trial by trial, so that the first is finished early. A failed trial's other folds still run:
 * stopping them would make the work done depend on timing. Nor does a bundle depend on the number
 * of devices, as a batched product's rounding may depend on its size. */
static adanet_status make_bundles(struct placement *placement, struct iteration *iteration,
                                  const struct stage *stage, adanet_error *err)
{
    bool has_gpus = placement_has_gpus(placement) && placement->spread.kind == SPREAD_NONE;
    size_t most = (size_t)iteration->trial_count * (size_t)placement->problem->folds.count;
    placement->bundle_count = 0;
    placement->bundles = ARENA_NEW(&iteration->arena, struct bundle, most);
    if (!placement->bundles)
        return fail_memory(err);
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        for (int fold = stage->first_fold; trial_is_live(trial) && fold < stage->end_fold;) {
            const struct tap_list *taps = stage->taps && fold == 0 ? &stage->taps[i] : NULL;
            struct bundle bundle = {&trial->tasks[fold],
                                    1,
                                    taps,
                                    NOBODY,
                                    NOBODY,
                                    .overlaps = has_gpus && !trial->tasks->setup.plan->forest};
            if (bundle.overlaps && !taps && placement->problem->config.run.batch_folds) {
                bundle.count = stage->end_fold + stage->spare_folds - fold;
                bundle.guided = stage->spare_folds > 0 && trial->guide_count > 0 ? trial : NULL;
            }
            placement->bundles[placement->bundle_count++] = bundle;
            fold += bundle.count;
        }
    }
    bool fit = bundles_fit_together(placement);
    for (int b = 0; b < placement->bundle_count; b++)
        placement->bundles[b].may_trail = placement->bundles[b].guided && fit;
    if (bundles_move_freely(placement))
        add_spare_bundles(placement, iteration, stage);
    return ADANET_OK;
}

static void archive_stage(struct iteration *iteration, struct stage *stage, struct archive *archive)
{
    ARCHIVE(archive, stage, 1);
    for (int i = 0; i < iteration->trial_count; i++)
        ARCHIVE(archive, &iteration->trials[i].verdict.outcome, 1);
}

adanet_status placement_stage(struct placement *placement, struct iteration *iteration,
                              struct stage stage, adanet_error *err)
{
    TRY(make_bundles(placement, iteration, &stage, err));
    if (!placement->cluster)
        return ADANET_OK;
    struct rank_message message = {MESSAGE_STAGE, .rank = EVERY_WORKER};
    archive_stage(iteration, &stage, &message.archive);
    if (stage.taps)
        ARCHIVE(&message.archive, stage.taps, (size_t)iteration->trial_count);
    return message_send(placement->cluster, &message, ADANET_OK, err);
}

/* The message's pointers are rank 0's, so each is replaced by memory of this rank's own. */
adanet_status stage_follow(struct placement *placement, struct iteration *iteration,
                           struct rank_message *message, adanet_error *err)
{
    struct stage stage = {0};
    archive_stage(iteration, &stage, &message->archive);
    if (stage.taps)
        stage.taps = ARENA_NEW(&iteration->arena, struct tap_list, (size_t)iteration->trial_count);
    for (int i = 0; stage.taps && i < iteration->trial_count; i++) {
        struct tap_list *taps = &stage.taps[i];
        ARCHIVE(&message->archive, taps, 1);
        for (struct tap *tap = taps->items; tap < taps->items + taps->count; tap++) {
            size_t width = member_width(iteration->trials[i].member, tap->layer);
            tap->values = ARENA_NEW(&iteration->arena, float, width *stage.slice_rows);
        }
    }
    return iteration->arena.failed ? fail_memory(err)
                                   : make_bundles(placement, iteration, &stage, err);
}

bool placement_has_work(const struct placement *placement)
{
    for (int b = 0; b < placement->bundle_count; b++) {
        if (!placement->bundles[b].is_spare && bundle_is_running(&placement->bundles[b]))
            return true;
    }
    return false;
}
