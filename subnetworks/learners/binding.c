#include "subnetworks/learners/binding.h"

/* ---- Feeds ---- */

static int link_width(const struct plan *plan, int link)
{
    int layer = 0;
    while (plan->spec->layers[layer].kind != LAYER_LINK || plan->shapes[layer].link != link)
        layer++;
    return plan->shapes[layer].width;
}

struct words feed_words(const struct plan *plan, const struct feed *feed, int space)
{
    const struct rows *rows = feed->rows;
    switch (space) {
    case SPACE_TERMS:
        return (struct words){rows->term_count ? rows->terms : NULL,
                              rows->term_count * (sizeof *rows->terms / sizeof(float))};
    case SPACE_NUMBERS:
        return (struct words){rows->numbers, rows->count * rows->number_count};
    case SPACE_CODES:
        return (struct words){rows->codes, rows->count * rows->category_count};
    case SPACE_BAGS:
        return (struct words){rows->bag_count ? rows->bags : NULL,
                              rows->count * rows->bag_count * (sizeof *rows->bags / sizeof(float))};
    case SPACE_PIXELS:
        return (struct words){rows->pixel_words ? rows->pixels : NULL,
                              rows->count * rows->pixel_words};
    case SPACE_DERIVED:
        return (struct words){rows->derived, rows->count * rows->derived_count};
    case SPACE_TARGETS:
        return (struct words){feed->targets, rows->count * plan->objective->target_count};
    case SPACE_WEIGHTS:
        return (struct words){rows->weights, rows->count};
    case SPACE_OFFSET:
        return (struct words){feed->offset, rows->count * plan->objective->logit_count};
    case SPACE_TEACHER:
        return (struct words){feed->teacher, rows->count * plan->objective->logit_count};
    default:
        return (struct words){feed->links[space - SPACE_LINKS],
                              rows->count * link_width(plan, space - SPACE_LINKS)};
    }
}

adanet_status binding_share_feed(const struct plan_binding *binding, const struct feed *feed,
                                 bool training, adanet_error *err)
{
    int end = plan_space_count(binding->plan);
    for (int space = SPACE_NUMBERS; space < end; space++)
        binding->regions[space] = (struct region){0};
    for (int space = SPACE_NUMBERS; space < end; space++) {
        struct words words = feed_words(binding->plan, feed, space);
        if (words.start && (training || space < SPACE_TARGETS || space >= SPACE_LINKS))
            TRY(binding->device->backend->share(binding->device, words.start, words.size,
                                                &binding->regions[space].memory, err));
    }
    return ADANET_OK;
}

void binding_unshare_feed(const struct plan_binding *binding)
{
    for (int space = SPACE_NUMBERS; space < plan_space_count(binding->plan); space++)
        binding->device->backend->unshare(binding->device, binding->regions[space].memory);
}

/* ---- Transfers and jobs ---- */

struct place binding_place(const struct plan_binding *binding, int space, size_t offset)
{
    const struct region *region = &binding->regions[space];
    return (struct place){binding->queue, region->memory, region->offset + offset};
}

adanet_status binding_upload(const struct plan_binding *binding, int space, size_t offset,
                             const float *words, size_t size, adanet_error *err)
{
    struct place to = binding_place(binding, space, offset);
    return binding->device->backend->upload(to.queue, to.memory, to.offset, words, size, err);
}

adanet_status binding_download(const struct plan_binding *binding, int space, size_t offset,
                               float *words, size_t size, adanet_error *err)
{
    struct place from = binding_place(binding, space, offset);
    return binding->device->backend->download(from.queue, from.memory, from.offset, words, size,
                                              err);
}

struct job job_of_step(const struct program *programs, int program_count, size_t capacity,
                       const struct lane *lane)
{
    return (struct job){
        .programs = programs,
        .program_count = program_count,
        .capacity = capacity,
        .lanes = lane,
        .lane_count = 1,
        .step_count = 1,
    };
}

adanet_status binding_submit(const struct plan_binding *binding, struct job job, adanet_error *err)
{
    job.regions = binding->regions;
    job.region_count = plan_space_count(binding->plan);
    return binding->device->backend->submit(binding->queue, &job, err);
}

adanet_status binding_wait(const struct plan_binding *binding, adanet_error *err)
{
    return binding->device->backend->wait(binding->queue, err);
}

adanet_status binding_run(const struct plan_binding *binding, struct job job, adanet_error *err)
{
    TRY(binding_submit(binding, job, err));
    return binding_wait(binding, err);
}

adanet_status binding_prepare(const struct plan_binding *binding, adanet_error *err)
{
    struct lane no_rows = {.steps = &(struct training_step){0}};
    return binding_run(binding, job_of_step(&binding->plan->code.prepare, 1, 0, &no_rows), err);
}

/* ---- Predictions ---- */

size_t binding_predict_rows(const struct plan_binding *binding, size_t row_count)
{
    const struct backend *backend = binding->device->backend;
    size_t width = binding->plan->code.predict_width, fitting = backend->batch_words / width;
    /* A product's tile takes this many rows, and needs them more than it needs the cache. */
    enum { TILE_ROWS = 6, MOST_EXCESS = 64 };
    fitting = fitting >= TILE_ROWS ? fitting / TILE_ROWS * TILE_ROWS
                                   : MIN(MOST_EXCESS * backend->batch_words / width + 1, TILE_ROWS);
    return MIN(row_count, MIN(backend->batch_rows, fitting));
}

size_t binding_predict_size(const struct plan_binding *binding, size_t row_count)
{
    return binding_predict_rows(binding, row_count) * binding->plan->code.predict_width;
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

adanet_status prediction_start(struct prediction *batch, const struct plan *plan,
                               struct row_list rows, size_t first, size_t capacity,
                               const struct tap *taps, int tap_count, adanet_error *err)
{
    batch->step = (struct training_step){.row_count = (int)MIN(capacity, rows.count - first)};
    batch->lane = (struct lane){
        .steps = &batch->step,
        .rows = rows.items ? rows.items + first : NULL,
        .first_row = first,
        .readouts = batch->readouts,
        .readout_count = tap_count,
    };
    return tap_readouts(plan, taps, tap_count, first, batch->readouts, err);
}

adanet_status binding_predict(const struct plan_binding *binding, struct row_list rows,
                              const struct tap *taps, int tap_count, adanet_error *err)
{
    const struct plan *plan = binding->plan;
    size_t capacity = binding_predict_rows(binding, rows.count);
    struct prediction batch;
    for (size_t first = 0; first < rows.count; first += capacity) {
        TRY(prediction_start(&batch, plan, rows, first, capacity, taps, tap_count, err));
        TRY(binding_run(binding, job_of_step(&plan->code.predict, 1, capacity, &batch.lane), err));
    }
    return ADANET_OK;
}
