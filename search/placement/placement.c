#include "search/placement/placement.h"

#include <stdlib.h>

#include "adanet/compute/backend.h"

/* Of the memory, for bundles on GPUs. The rest is for the table, and for what estimates miss. */
#define GPU_ROOM_SHARE 0.25

static int thread_count(const struct placement *placement, const struct rank_terms *terms)
{
    int threads = placement->problem->config.run.threads;
    return threads > 0 ? threads : MAX(pool_default_threads() / terms->neighbours, 1);
}

/* Derived columns take the host's memory too. */
static double gpu_room(const struct placement *placement)
{
    size_t smallest = SIZE_MAX;
    for (int d = 0; d < placement->device_count; d++)
        smallest = MIN(smallest, placement->devices[d]->bytes);
    return GPU_ROOM_SHARE * (double)MIN(smallest * (size_t)placement->device_count, memory_limit());
}

static adanet_status choose_spread(struct placement *placement, adanet_error *err)
{
    const struct run_settings *run = &placement->problem->config.run;
    struct spread *spread = &placement->spread;
    *spread = (struct spread){.devices = placement->devices,
                              .device_count = placement->device_count,
                              .first_layers = run->split_layers};
    bool has_several = placement->device_count > 1;
    if (run->placement == PLACEMENT_LAYERS && has_several) {
        spread->kind = SPREAD_LAYERS;
    } else if (run->placement == PLACEMENT_REPLICATE && (has_several || placement->cluster)) {
        spread->kind = SPREAD_BATCHES;
        spread->cluster = placement->cluster;
        if (has_several)
            return placement->devices[0]->backend->team_new(
                placement->devices, placement->device_count, &spread->team, err);
    } else if (run->placement != PLACEMENT_ROUND_ROBIN) {
        observer_tell(placement->problem->observer, ADANET_NOTE,
                      "placement %s has no effect on one device; it needs %s",
                      placement_names[run->placement],
                      run->placement == PLACEMENT_LAYERS ? "GPUs, such as `device=cuda:0,1`"
                                                         : "mpirun, or `device=cuda:0,1`");
    }
    return ADANET_OK;
}

adanet_status placement_open(const struct problem *problem, struct cluster *cluster,
                             const struct rank_terms *terms, struct placement **out,
                             adanet_error *err)
{
    struct placement *placement = *out = NEW(struct placement, 1);
    if (!placement)
        return fail_memory(err);
    *placement = (struct placement){problem, cluster, .lock = PTHREAD_MUTEX_INITIALIZER};
    const char *name = problem->config.run.device;
    TRY(devices_count(name, &placement->device_count, err));
    TRY(pool_new(thread_count(placement, terms), &placement->pool, err));
    TRY(devices_open(name, cluster ? terms->isa : NULL, placement->pool, placement->devices, err));
    placement->gpu_room = gpu_room(placement);
    return choose_spread(placement, err);
}

adanet_status placement_hold_rows(struct placement *placement, adanet_error *err)
{
    for (int d = 0; d < placement->device_count; d++)
        TRY(resident_rows_hold(&placement->resident[d], placement->devices[d],
                               &placement->problem->dataset->rows, err));
    return ADANET_OK;
}

void placement_equip(const struct placement *placement, int trial, struct task_setup *setup)
{
    bool is_spread = placement->spread.kind != SPREAD_NONE;
    setup->spread = is_spread ? &placement->spread : NULL;
    setup->device = placement->devices[is_spread ? 0 : trial % placement->device_count];
}

void placement_describe(const struct placement *placement, cJSON *summary)
{
    cJSON *list = placement->ranks ? json_add_list(summary, "ranks") : NULL;
    for (int rank = 0; list && rank <= worker_count(placement); rank++) {
        cJSON *item = json_add_object(list, NULL);
        json_add_number(item, "threads", placement->ranks[rank].threads);
        json_add_number(item, "steps", (double)placement->ranks[rank].steps);
    }
}

void placement_close(struct placement *placement)
{
    if (!placement)
        return;
    if (placement->spread.team)
        placement->devices[0]->backend->team_free(placement->spread.team);
    for (int d = 0; d < placement->device_count; d++) {
        resident_rows_release(&placement->resident[d]);
        device_close(placement->devices[d]);
    }
    pool_free(placement->pool);
    free(placement->ranks);
    free(placement);
}
