/* The threads and devices of this process. */
#include <stdlib.h>

#include "adanet/compute/backend.h"
#include "search/placement/private.h"

static int job_is_over(void *cluster)
{
    return cluster_check(cluster, NULL) != ADANET_OK;
}

/* A thread drives one stream, so under round_robin each GPU needs one. */
static int thread_count(const struct placement *placement, const struct terms *terms)
{
    const struct run_settings *run = &placement->search->config.run;
    int threads = run->threads > 0 ? run->threads : pool_default_threads() / terms->neighbours;
    return MAX(threads, run->placement == PLACEMENT_ROUND_ROBIN ? placement->device_count : 1);
}

static adanet_status choose_spread(struct placement *placement, adanet_error *err)
{
    const struct search *search = placement->search;
    const struct run_settings *run = &search->config.run;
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
        observer_tell(search->observer, ADANET_NOTE,
                      "placement %s has no effect on one device; it needs %s",
                      placement_names[run->placement],
                      run->placement == PLACEMENT_LAYERS ? "GPUs, such as --device cuda:0,1"
                                                         : "mpirun, or --device cuda:0,1");
    }
    return ADANET_OK;
}

adanet_status placement_open(struct search *search, struct cluster *cluster, adanet_error *err)
{
    struct placement *placement = search->placement = NEW(struct placement, 1);
    if (!placement)
        return fail_memory(err);
    *placement = (struct placement){
        .search = search,
        .cluster = cluster,
        .lookout = {sizeof placement->lookout, cluster, .should_stop = job_is_over},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (own_rank(placement) > 0)
        search->observer = &placement->lookout;
    struct terms terms = {.neighbours = 1};
    if (cluster)
        TRY(ranks_meet(placement, &terms, err));

    const char *name = search->config.run.device;
    TRY(devices_count(name, &placement->device_count, err));
    TRY(pool_new(thread_count(placement, &terms), &search->pool, err));
    TRY(devices_open(name, cluster ? terms.isa : NULL, search->pool, placement->devices, err));
    search->context.device = placement->devices[0];
    return choose_spread(placement, err);
}

adanet_status placement_settle(struct search *search, adanet_error *err)
{
    struct placement *placement = search->placement;
    for (int d = 0; d < placement->device_count; d++)
        TRY(resident_rows_hold(&placement->resident[d], placement->devices[d],
                               &search->dataset->rows, err));
    return placement->cluster ? ranks_compare(placement, err) : ADANET_OK;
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

void placement_close(struct search *search)
{
    struct placement *placement = search->placement;
    if (!placement)
        return;
    if (placement->spread.team)
        placement->devices[0]->backend->team_free(placement->spread.team);
    for (int d = 0; d < placement->device_count; d++) {
        resident_rows_release(&placement->resident[d]);
        device_close(placement->devices[d]);
    }
    pool_free(search->pool);
    free(placement->ranks);
    free(placement);
}
