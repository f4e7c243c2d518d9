#include "subnetworks/learners/network.h"

#include <stdlib.h>

#include "subnetworks/learners/binding.h"

struct network {
    const struct plan *plan;
    struct device *device;
    struct memory *constants, *parameters, *prepared;
    const float *trees; /* a forest's parameters, which stay off the device */
};

struct workspace {
    struct device *device;
    struct queue *queue;
    struct memory *scratch;
    size_t scratch_size;
    struct region regions[MAX_REGIONS];
    float *forest_scratch;
    size_t forest_capacity;
};

adanet_status workspace_new(struct device *device, struct workspace **out, adanet_error *err)
{
    *out = NULL;
    struct workspace *workspace = NEW(struct workspace, 1);
    if (!workspace)
        return fail_memory(err);
    workspace->device = device;
    adanet_status status = device->backend->queue_new(device, &workspace->queue, err);
    if (status == ADANET_OK)
        *out = workspace;
    else
        workspace_free(workspace);
    return status;
}

void workspace_free(struct workspace *workspace)
{
    if (!workspace)
        return;
    workspace->device->backend->queue_free(workspace->queue);
    workspace->device->backend->release(workspace->device, workspace->scratch);
    free(workspace->forest_scratch);
    free(workspace);
}

static adanet_status workspace_reserve(struct workspace *workspace, size_t size, adanet_error *err)
{
    const struct backend *backend = workspace->device->backend;
    if (size > workspace->scratch_size) {
        backend->release(workspace->device, workspace->scratch);
        workspace->scratch = NULL;
        workspace->scratch_size = 0;
        TRY(backend->allocate(workspace->device, size, &workspace->scratch, err));
        workspace->scratch_size = size;
    }
    workspace->regions[SPACE_SCRATCH].memory = workspace->scratch;
    return ADANET_OK;
}

static struct plan_binding bind(const struct network *network, struct workspace *workspace)
{
    workspace->regions[SPACE_CONSTANTS].memory = network->constants;
    workspace->regions[SPACE_PARAMETERS].memory = network->parameters;
    workspace->regions[SPACE_PREPARED].memory = network->prepared;
    return (struct plan_binding){network->plan, network->device, workspace->queue,
                                 workspace->regions};
}

static adanet_status load(struct network *network, const float *parameters, adanet_error *err)
{
    const struct plan *plan = network->plan;
    struct device *device = network->device;
    const struct backend *backend = device->backend;
    if (plan->forest) {
        network->trees = parameters;
        return forest_check(plan->forest, parameters, err);
    }
    TRY(backend->share(device, plan->code.constants, plan->code.constant_size, &network->constants,
                       err));
    TRY(backend->share(device, parameters, plan->parameter_span, &network->parameters, err));
    if (plan->code.prepare.count == 0)
        return ADANET_OK;

    struct workspace *workspace = NULL;
    TRY(backend->allocate(device, plan->code.prepared_size, &network->prepared, err));
    TRY(workspace_new(device, &workspace, err));
    struct plan_binding binding = bind(network, workspace);
    adanet_status status = binding_prepare(&binding, err);
    workspace_free(workspace);
    return status;
}

adanet_status network_new(const struct plan *plan, struct device *device, const float *parameters,
                          struct network **out, adanet_error *err)
{
    *out = NULL;
    struct network *network = NEW(struct network, 1);
    if (!network)
        return fail_memory(err);
    network->plan = plan;
    network->device = device;
    adanet_status status = load(network, parameters, err);
    if (status == ADANET_OK)
        *out = network;
    else
        network_free(network);
    return status;
}

void network_free(struct network *network)
{
    if (!network)
        return;
    struct device *device = network->device;
    device->backend->unshare(device, network->constants);
    device->backend->unshare(device, network->parameters);
    device->backend->release(device, network->prepared);
    free(network);
}

static adanet_status run_forest(const struct network *network, struct workspace *workspace,
                                const struct feed *feed, struct row_list rows, float *out,
                                adanet_error *err)
{
    const struct forest *forest = network->plan->forest;
    if (!RESERVE(workspace->forest_scratch, workspace->forest_capacity,
                 forest_scratch_size(forest)))
        return fail_memory(err);
    forest_predict(forest, network->trees, feed->rows, rows, workspace->forest_scratch, out);
    return ADANET_OK;
}

adanet_status network_run(const struct network *network, struct workspace *workspace,
                          const struct feed *feed, struct row_list rows, const struct tap *taps,
                          int tap_count, adanet_error *err)
{
    if (network->plan->forest) {
        for (int i = 0; i < tap_count; i++)
            TRY(run_forest(network, workspace, feed, rows, taps[i].values, err));
        return ADANET_OK;
    }
    struct plan_binding binding = bind(network, workspace);
    TRY(workspace_reserve(workspace, binding_predict_size(&binding, rows.count), err));
    adanet_status status = binding_share_feed(&binding, feed, false, err);
    if (status == ADANET_OK)
        status = binding_predict(&binding, rows, taps, tap_count, err);
    binding_unshare_feed(&binding);
    return status;
}
