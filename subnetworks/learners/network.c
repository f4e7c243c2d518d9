#include "subnetworks/learners/network.h"

#include <stdlib.h>

#include "subnetworks/gather.h"
#include "subnetworks/learners/binding.h"
#include "subnetworks/trees/predict.h"

/* The most words of input that are gathered beside derived columns at once. */
enum { GATHERED_WORDS = 1 << 20 };

struct network {
    const struct plan *plan;
    struct device *device;
    struct memory *constants, *parameters, *prepared;
    /* Derived columns and a forest stay off the device. */
    const float *host_parameters;
    struct forest_predictor *forest;
};

struct workspace {
    struct device *device;
    struct queue *queue;
    struct memory *scratch;
    size_t scratch_size;
    struct region regions[MAX_REGIONS];
    struct forest_scratch forest_scratch;
    float *gathered;
    size_t gathered_capacity;
};

adanet_status workspace_new(struct device *device, struct workspace **out, adanet_error *err)
{
    *out = NULL;
    OWNED(workspace_free) struct workspace *workspace = NEW(struct workspace, 1);
    if (!workspace)
        return fail_memory(err);
    workspace->device = device;
    TRY(device->backend->queue_new(device, &workspace->queue, err));
    *out = TAKE(workspace);
    return ADANET_OK;
}

void workspace_free(struct workspace *workspace)
{
    if (!workspace)
        return;
    workspace->device->backend->queue_free(workspace->queue);
    workspace->device->backend->release(workspace->device, workspace->scratch);
    free(workspace->forest_scratch.words);
    free(workspace->gathered);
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
    network->host_parameters = parameters;
    if (plan->derived)
        TRY(derived_check(plan->derived, parameters, err));
    if (plan->forest)
        return forest_predictor_new(plan->forest, parameters, &network->forest, err);
    TRY(backend->share(device, plan->code.constants, plan->code.constant_size, &network->constants,
                       err));
    TRY(backend->share(device, parameters, plan->parameter_span, &network->parameters, err));
    if (plan->code.prepare.count == 0)
        return ADANET_OK;

    OWNED(workspace_free) struct workspace *workspace = NULL;
    TRY(backend->allocate(device, plan->code.prepared_size, &network->prepared, err));
    TRY(workspace_new(device, &workspace, err));
    struct plan_binding binding = bind(network, workspace);
    return binding_prepare(&binding, err);
}

adanet_status network_new(const struct plan *plan, struct device *device, const float *parameters,
                          struct network **out, adanet_error *err)
{
    *out = NULL;
    OWNED(network_free) struct network *network = NEW(struct network, 1);
    if (!network)
        return fail_memory(err);
    network->plan = plan;
    network->device = device;
    TRY(load(network, parameters, err));
    *out = TAKE(network);
    return ADANET_OK;
}

void network_free(struct network *network)
{
    if (!network)
        return;
    struct device *device = network->device;
    device->backend->unshare(device, network->constants);
    device->backend->unshare(device, network->parameters);
    device->backend->release(device, network->prepared);
    forest_predictor_free(network->forest);
    free(network);
}

static adanet_status run_forest(const struct network *network, struct workspace *workspace,
                                const struct feed *feed, struct row_list rows, struct tap tap,
                                adanet_error *err)
{
    const struct plan *plan = network->plan;
    if (plan->spec->layers[tap.layer].kind == LAYER_DERIVED) {
        derived_values(plan->derived, network->host_parameters, feed->rows, rows, tap.values);
        return ADANET_OK;
    }
    if (!forest_predict(network->forest, feed->rows, rows, &workspace->forest_scratch, tap.values))
        return fail_memory(err);
    return ADANET_OK;
}

static adanet_status run(const struct network *network, struct workspace *workspace,
                         const struct feed *feed, struct row_list rows, const struct tap *taps,
                         int tap_count, adanet_error *err)
{
    if (network->plan->forest) {
        for (int i = 0; i < tap_count; i++)
            TRY(run_forest(network, workspace, feed, rows, taps[i], err));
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

/* Copies the rows of one of the feed's arrays to `*room`, and moves that on. */
static void *gather(const struct plan *plan, const struct feed *feed, int space,
                    struct row_list rows, float **room)
{
    struct words words = feed_words(plan, feed, space);
    size_t width = words.size / feed->rows->count;
    float *copy = *room;
    if (width > 0)
        gather_rows(words.start, (int)width, rows, copy);
    *room += width * rows.count;
    return copy;
}

/* A device finds a row at the same place in every array. So that derived columns need be made only
 * for the rows that are run, those rows become a table of their own. */
static adanet_status run_gathered(const struct network *network, struct workspace *workspace,
                                  const struct feed *feed, struct row_list rows,
                                  const struct tap *taps, int tap_count, adanet_error *err)
{
    const struct plan *plan = network->plan;
    float *room = workspace->gathered;
    struct rows table = {
        .count = rows.count,
        .number_count = feed->rows->number_count,
        .category_count = feed->rows->category_count,
        .derived_count = plan->derived->width,
        .pixel_words = feed->rows->pixel_words,
        .bag_count = feed->rows->bag_count,
        .terms = feed->rows->terms,
        .term_count = feed->rows->term_count,
    };
    table.numbers = gather(plan, feed, SPACE_NUMBERS, rows, &room);
    table.codes = gather(plan, feed, SPACE_CODES, rows, &room);
    table.bags = gather(plan, feed, SPACE_BAGS, rows, &room);
    table.pixels = gather(plan, feed, SPACE_PIXELS, rows, &room);
    const float *links[MAX_LAYERS];
    for (int i = 0; i < plan->link_count; i++)
        links[i] = gather(plan, feed, SPACE_LINKS + i, rows, &room);
    struct row_list all = {NULL, rows.count};
    derived_values(plan->derived, network->host_parameters, &table, all, room);
    table.derived = room;
    return run(network, workspace, &(struct feed){&table, .links = links}, all, taps, tap_count,
               err);
}

adanet_status network_run(const struct network *network, struct workspace *workspace,
                          const struct feed *feed, struct row_list rows, const struct tap *taps,
                          int tap_count, adanet_error *err)
{
    enum { MOST_ROWS = 2048 };
    const struct plan *plan = network->plan;
    if (!plan->derived || rows.count == 0 || tap_count > MAX_LAYERS)
        return run(network, workspace, feed, rows, taps, tap_count, err);

    size_t width = (size_t)plan->derived->width + (size_t)feed->rows->number_count +
                   (size_t)feed->rows->category_count + feed->rows->pixel_words +
                   feed_words(plan, feed, SPACE_BAGS).size / feed->rows->count;
    for (int i = 0; i < plan->link_count; i++)
        width += feed_words(plan, feed, SPACE_LINKS + i).size / feed->rows->count;
    size_t most = MIN(rows.count, MIN(GATHERED_WORDS / width + 1, MOST_ROWS));
    if (!RESERVE(workspace->gathered, workspace->gathered_capacity, most * width))
        return fail_memory(err);
    for (size_t first = 0; first < rows.count; first += most) {
        uint32_t items[MOST_ROWS];
        struct row_list some = {items, MIN(rows.count - first, most)};
        for (size_t i = 0; i < some.count; i++)
            items[i] = rows.items ? rows.items[first + i] : (uint32_t)(first + i);
        struct tap moved[MAX_LAYERS];
        for (int i = 0; i < tap_count; i++) {
            moved[i] = taps[i];
            moved[i].values += first * (size_t)plan->shapes[taps[i].layer].width;
        }
        TRY(run_gathered(network, workspace, feed, some, moved, tap_count, err));
    }
    return ADANET_OK;
}
