#include "subnetworks/plan/binding.h"

static adanet_status share(const struct binding *binding, int space, const void *words, size_t size,
                           adanet_error *err)
{
    if (!words)
        return ADANET_OK;
    return binding->device->backend->share(binding->device, words, size,
                                           &binding->regions[space].memory, err);
}

adanet_status binding_share_feed(const struct binding *binding, const struct feed *feed,
                                 bool training, adanet_error *err)
{
    const struct plan *plan = binding->plan;
    const struct rows *rows = feed->rows;
    for (int space = SPACE_NUMBERS; space < SPACE_LINKS + plan->link_count; space++)
        binding->regions[space] = (struct region){0};

    TRY(share(binding, SPACE_NUMBERS, rows->numbers, rows->count * rows->number_count, err));
    TRY(share(binding, SPACE_CODES, rows->codes, rows->count * rows->category_count, err));
    for (int i = 0; i < plan->spec->layer_count; i++) {
        const struct layer_shape *shape = &plan->shapes[i];
        if (plan->spec->layers[i].kind == LAYER_LINK)
            TRY(share(binding, SPACE_LINKS + shape->link, feed->links[shape->link],
                      rows->count * shape->width, err));
    }
    if (!training)
        return ADANET_OK;

    const struct objective *objective = plan->objective;
    TRY(share(binding, SPACE_TARGETS, feed->targets, rows->count * objective->target_count, err));
    TRY(share(binding, SPACE_WEIGHTS, rows->weights, rows->count, err));
    TRY(share(binding, SPACE_OFFSET, feed->offset, rows->count * objective->logit_count, err));
    return share(binding, SPACE_TEACHER, feed->teacher, rows->count * objective->logit_count, err);
}

void binding_unshare_feed(const struct binding *binding)
{
    for (int space = SPACE_NUMBERS; space < SPACE_LINKS + binding->plan->link_count; space++)
        binding->device->backend->unshare(binding->device, binding->regions[space].memory);
}

adanet_status binding_run(const struct binding *binding, const struct program *programs,
                          int program_count, size_t capacity, const struct lane *lane,
                          int step_count, adanet_error *err)
{
    struct job job = {
        .programs = programs,
        .program_count = program_count,
        .regions = binding->regions,
        .region_count = SPACE_LINKS + binding->plan->link_count,
        .capacity = capacity,
        .lanes = lane,
        .lane_count = 1,
        .step_count = step_count,
    };
    TRY(binding->device->backend->submit(binding->queue, &job, err));
    return binding->device->backend->wait(binding->queue, err);
}

adanet_status binding_prepare(const struct binding *binding, adanet_error *err)
{
    struct training_step no_rows = {0};
    return binding_run(binding, &binding->plan->code.prepare, 1, 0,
                       &(struct lane){.steps = &no_rows}, 1, err);
}

static size_t predict_capacity(const struct binding *binding, size_t row_count)
{
    const struct backend *backend = binding->device->backend;
    size_t fitting = MAX(1, backend->batch_words / binding->plan->code.predict_width);
    return MIN(row_count, MIN(backend->batch_rows, fitting));
}

size_t binding_predict_size(const struct binding *binding, size_t row_count)
{
    return predict_capacity(binding, row_count) * binding->plan->code.predict_width;
}

adanet_status tap_readouts(const struct plan *plan, const struct tap *taps, int tap_count,
                           size_t row, struct readout out[MAX_LAYERS], adanet_error *err)
{
    if (tap_count > MAX_LAYERS)
        return fail(err, ADANET_ERR_USAGE, "at most %d layers can be read at once", MAX_LAYERS);
    for (int t = 0; t < tap_count; t++) {
        int width = plan->shapes[taps[t].layer].width;
        out[t] =
            (struct readout){plan->code.values[taps[t].layer], width, taps[t].values + row * width};
    }
    return ADANET_OK;
}

adanet_status binding_predict(const struct binding *binding, struct row_list rows,
                              const struct tap *taps, int tap_count, adanet_error *err)
{
    size_t capacity = predict_capacity(binding, rows.count);
    struct readout readouts[MAX_LAYERS];
    for (size_t first = 0; first < rows.count; first += capacity) {
        TRY(tap_readouts(binding->plan, taps, tap_count, first, readouts, err));
        struct training_step batch = {.row_count = (int)MIN(capacity, rows.count - first)};
        struct lane lane = {
            .steps = &batch,
            .rows = rows.items ? rows.items + first : NULL,
            .first_row = first,
            .readouts = readouts,
            .readout_count = tap_count,
        };
        TRY(binding_run(binding, &binding->plan->code.predict, 1, capacity, &lane, 1, err));
    }
    return ADANET_OK;
}
