#include "subnetworks/learners/split/layer_split.h"

#include <stdlib.h>

#include "subnetworks/learners/split/route.h"

struct layer_split {
    struct learner learner;
    struct arena arena;
    uint64_t key;
    int count;
    struct device_part parts[MAX_DEVICES];
    struct plan_binding bindings[MAX_DEVICES];
    struct route training, predicting;
};

static const enum space owned_spaces[] = {SPACE_PREPARED, SPACE_GRADIENTS, SPACE_STATE,
                                          SPACE_SCRATCH};

static struct layer_split *split_of(struct learner *learner)
{
    return (struct layer_split *)learner;
}

/* ---- Steps ---- */

static adanet_status run_segment(const struct layer_split *split, const struct segment *segment,
                                 size_t capacity, struct lane lane, adanet_error *err)
{
    const struct plan_binding *binding = &split->bindings[segment->part];
    for (const struct move *move = segment->moves; move < segment->moves + segment->move_count;
         move++) {
        size_t offset = move->block * capacity;
        TRY(binding->device->backend->copy(
            binding_place(binding, move->space, offset + move->to_offset),
            binding_place(&split->bindings[move->from], move->space, offset),
            move->width * capacity + move->size, err));
    }
    if (!segment->has_loss)
        lane.losses = NULL;
    return binding_submit(binding, job_of_step(&segment->program, 1, capacity, &lane), err);
}

/* Runs the lane's one step. Its readouts go to the parts that hold their values. */
static adanet_status run_route(const struct layer_split *split, const struct route *route,
                               size_t capacity, const struct lane *whole, adanet_error *err)
{
    struct lane lane = *whole;
    lane.readout_count = 0;
    for (int i = 0; i < route->segment_count; i++)
        TRY(run_segment(split, &route->segments[i], capacity, lane, err));
    lane.losses = NULL;
    lane.readout_count = 1;
    for (int r = 0; r < whole->readout_count; r++) {
        lane.readouts = &whole->readouts[r];
        int part = MAX(route->holders[lane.readouts->from.block / LINE_WORDS], 0);
        TRY(binding_submit(&split->bindings[part], job_of_step(NULL, 0, capacity, &lane), err));
    }
    return ADANET_OK;
}

/* Waits even after a failure, so that no device writes results to memory that has been freed. */
static adanet_status wait_for_all(const struct layer_split *split, adanet_status status,
                                  adanet_error *err)
{
    for (int p = 0; p < split->count; p++) {
        adanet_status waited = binding_wait(&split->bindings[p], status == ADANET_OK ? err : NULL);
        status = status == ADANET_OK ? waited : status;
    }
    return status;
}

static adanet_status start_steps(const struct layer_split *split,
                                 const struct training_slice *slice, adanet_error *err)
{
    const struct plan *plan = split->learner.plan;
    struct readout readouts[MAX_LAYERS];
    size_t row = 0;
    for (int s = 0; s < slice->step_count; row += (size_t)slice->steps[s++].row_count) {
        TRY(tap_readouts(plan, slice->taps, slice->tap_count, row, readouts, err));
        struct lane lane = {
            .steps = &slice->steps[s],
            .rows = slice->rows + row,
            .key = split->key,
            .losses = slice->losses ? &slice->losses[s] : NULL,
            .readouts = readouts,
            .readout_count = slice->tap_count,
        };
        TRY(run_route(split, &split->training, plan_batch_size(plan), &lane, err));
    }
    return ADANET_OK;
}

static adanet_status split_train(struct learner *learner, const struct training_slice *slice,
                                 adanet_error *err)
{
    return wait_for_all(split_of(learner), start_steps(split_of(learner), slice, err), err);
}

static adanet_status start_rows(const struct layer_split *split, struct row_list rows,
                                struct tap tap, adanet_error *err)
{
    size_t capacity = binding_predict_rows(split->bindings, rows.count);
    struct prediction batch;
    for (size_t first = 0; first < rows.count; first += capacity) {
        TRY(prediction_start(&batch, split->learner.plan, rows, first, capacity, &tap, 1, err));
        TRY(run_route(split, &split->predicting, capacity, &batch.lane, err));
    }
    return ADANET_OK;
}

/* Makes the copy at `offset` of the plan's state stand for the parameters. */
static void choose_parameters(struct layer_split *split, size_t offset)
{
    size_t copy = offset / split->learner.plan->parameter_span;
    for (int p = 0; p < split->count; p++)
        split->bindings[p].regions[SPACE_PARAMETERS].offset = copy * split->parts[p].span;
}

static adanet_status split_run(struct learner *learner, struct row_list rows, struct tap tap,
                               adanet_error *err)
{
    struct layer_split *split = split_of(learner);
    choose_parameters(split, learner->plan->code.average_offset);
    adanet_status status = wait_for_all(split, start_rows(split, rows, tap, err), err);
    choose_parameters(split, 0);
    return status;
}

/* ---- The learner ---- */

/* Copies into `to`, or else out of `from`. */
static adanet_status transfer(const struct layer_split *split, size_t offset, float *to,
                              const float *from, size_t size, adanet_error *err)
{
    size_t span = split->learner.plan->parameter_span;
    for (size_t done = 0; done < size; done += span) {
        for (int p = 0; p < split->count; p++) {
            const struct plan_binding *binding = &split->bindings[p];
            const struct device_part *part = &split->parts[p];
            size_t there = (offset + done) / span * part->span, here = done + part->first;
            if (part->span > 0)
                TRY(to ? binding_download(binding, SPACE_STATE, there, to + here, part->span, err)
                       : binding_upload(binding, SPACE_STATE, there, from + here, part->span, err));
        }
    }
    return ADANET_OK;
}

static adanet_status split_read(struct learner *learner, size_t offset, float *words, size_t size,
                                adanet_error *err)
{
    return transfer(split_of(learner), offset, words, NULL, size, err);
}

static adanet_status split_write(struct learner *learner, size_t offset, const float *words,
                                 size_t size, adanet_error *err)
{
    return transfer(split_of(learner), offset, NULL, words, size, err);
}

static void split_free(struct learner *learner)
{
    struct layer_split *split = split_of(learner);
    for (struct plan_binding *part = split->bindings; part < split->bindings + split->count;
         part++) {
        const struct backend *backend = part->device->backend;
        backend->queue_free(part->queue);
        binding_unshare_feed(part);
        backend->unshare(part->device, part->regions[SPACE_CONSTANTS].memory);
        for (size_t i = 0; i < COUNT_OF(owned_spaces); i++)
            backend->release(part->device, part->regions[owned_spaces[i]].memory);
    }
    arena_free(&split->arena);
    free(split);
}

static adanet_status add_part(struct layer_split *split, struct device *device,
                              const struct feed *feed, adanet_error *err)
{
    const struct plan *plan = split->learner.plan;
    const struct plan_code *code = &plan->code;
    struct region *regions = ARENA_NEW(&split->arena, struct region, MAX_REGIONS);
    if (!regions)
        return fail_memory(err);
    const struct device_part *part = &split->parts[split->count];
    struct plan_binding *binding = &split->bindings[split->count++];
    *binding = (struct plan_binding){plan, device, NULL, regions};

    const size_t sizes[] = {
        [SPACE_PREPARED] = code->prepared_size,
        [SPACE_GRADIENTS] = part->gradient_span + code->gradient_size - plan->parameter_span,
        [SPACE_STATE] = code->state_size / plan->parameter_span * part->span,
        [SPACE_SCRATCH] = learner_scratch_size(binding),
    };
    for (size_t i = 0; i < COUNT_OF(owned_spaces); i++)
        TRY(device->backend->allocate(device, sizes[owned_spaces[i]],
                                      &regions[owned_spaces[i]].memory, err));
    regions[SPACE_PARAMETERS] = regions[SPACE_STATE];
    TRY(device->backend->share(device, code->constants, code->constant_size,
                               &regions[SPACE_CONSTANTS].memory, err));
    TRY(binding_share_feed(binding, feed, true, err));
    return device->backend->queue_new(device, &binding->queue, err);
}

adanet_status layer_split_new(const struct plan *plan, const struct spread *spread,
                              const struct feed *feed, uint64_t key, struct learner **out,
                              adanet_error *err)
{
    static const struct learner_kind kind = {split_train, split_run,  split_read,
                                             split_write, split_free, NULL};
    struct layer_split *split = NEW(struct layer_split, 1);
    if (!split)
        return fail_memory(err);
    *out = &split->learner;
    *split = (struct layer_split){.learner = {&kind, plan}, .key = key};
    parts_choose(plan, spread, split->parts);
    for (int d = 0; d < spread->device_count; d++)
        TRY(add_part(split, spread->devices[d], feed, err));

    const struct plan_code *code = &plan->code;
    const struct program training[] = {code->prepare, code->gradient, code->update};
    const struct program predicting[] = {code->prepare, code->predict};
    bool made = route_make(plan, split->parts, split->count, training, COUNT_OF(training),
                           &split->arena, &split->training) &&
                route_make(plan, split->parts, split->count, predicting, COUNT_OF(predicting),
                           &split->arena, &split->predicting);
    return made ? ADANET_OK : fail_memory(err);
}
