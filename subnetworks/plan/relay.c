/* A learner whose layers lie on several devices, which hand a step on from one to the next. */
#include <stdlib.h>

#include "subnetworks/plan/learner.h"
#include "subnetworks/plan/route.h"

struct relay {
    struct learner learner;
    struct arena arena;
    uint64_t key;
    int count;
    struct part parts[MAX_DEVICES];
    struct binding bindings[MAX_DEVICES];
    struct route training, predicting;
};

static const enum space owned_spaces[] = {SPACE_DERIVED, SPACE_GRADIENTS, SPACE_STATE,
                                          SPACE_SCRATCH};

static struct relay *relay_of(struct learner *learner)
{
    return (struct relay *)learner;
}

/* ---- Steps ---- */

static adanet_status run_leg(const struct relay *relay, const struct leg *leg, size_t capacity,
                             struct lane lane, adanet_error *err)
{
    const struct binding *binding = &relay->bindings[leg->part];
    for (const struct move *move = leg->moves; move < leg->moves + leg->move_count; move++) {
        size_t offset = move->block * capacity;
        TRY(binding->device->backend->copy(
            binding_place(binding, move->space, offset + move->to_offset),
            binding_place(&relay->bindings[move->from], move->space, offset),
            move->width * capacity + move->size, err));
    }
    if (!leg->has_loss)
        lane.losses = NULL;
    return binding_submit(binding, job_of_step(&leg->program, 1, capacity, &lane), err);
}

/* Runs the lane's one step. Its readouts go to the parts that hold their values. */
static adanet_status follow(const struct relay *relay, const struct route *route, size_t capacity,
                            const struct lane *whole, adanet_error *err)
{
    struct lane lane = *whole;
    lane.readout_count = 0;
    for (int i = 0; i < route->leg_count; i++)
        TRY(run_leg(relay, &route->legs[i], capacity, lane, err));
    lane.losses = NULL;
    lane.readout_count = 1;
    for (int r = 0; r < whole->readout_count; r++) {
        lane.readouts = &whole->readouts[r];
        int part = MAX(route->holders[lane.readouts->from.block / LINE_WORDS], 0);
        TRY(binding_submit(&relay->bindings[part], job_of_step(NULL, 0, capacity, &lane), err));
    }
    return ADANET_OK;
}

/* Even after a failure, lest results arrive when their place has gone. */
static adanet_status finish(const struct relay *relay, adanet_status status, adanet_error *err)
{
    for (int p = 0; p < relay->count; p++) {
        adanet_status waited = binding_wait(&relay->bindings[p], status == ADANET_OK ? err : NULL);
        status = status == ADANET_OK ? waited : status;
    }
    return status;
}

static adanet_status start_steps(const struct relay *relay, const struct training_slice *slice,
                                 adanet_error *err)
{
    const struct plan *plan = relay->learner.plan;
    struct readout readouts[MAX_LAYERS];
    size_t row = 0;
    for (int s = 0; s < slice->step_count; row += (size_t)slice->steps[s++].row_count) {
        TRY(tap_readouts(plan, slice->taps, slice->tap_count, row, readouts, err));
        struct lane lane = {
            .steps = &slice->steps[s],
            .rows = slice->rows + row,
            .key = relay->key,
            .losses = slice->losses ? &slice->losses[s] : NULL,
            .readouts = readouts,
            .readout_count = slice->tap_count,
        };
        TRY(follow(relay, &relay->training, plan_batch_size(plan), &lane, err));
    }
    return ADANET_OK;
}

static adanet_status relay_train(struct learner *learner, const struct training_slice *slice,
                                 adanet_error *err)
{
    return finish(relay_of(learner), start_steps(relay_of(learner), slice, err), err);
}

static adanet_status start_rows(const struct relay *relay, struct row_list rows, struct tap tap,
                                adanet_error *err)
{
    size_t capacity = binding_predict_rows(relay->bindings, rows.count);
    struct prediction batch;
    for (size_t first = 0; first < rows.count; first += capacity) {
        TRY(prediction_start(&batch, relay->learner.plan, rows, first, capacity, &tap, 1, err));
        TRY(follow(relay, &relay->predicting, capacity, &batch.lane, err));
    }
    return ADANET_OK;
}

/* Makes the copy at `offset` of the plan's state stand for the parameters. */
static void choose_parameters(struct relay *relay, size_t offset)
{
    size_t copy = offset / relay->learner.plan->parameter_span;
    for (int p = 0; p < relay->count; p++)
        relay->bindings[p].regions[SPACE_PARAMETERS].offset = copy * relay->parts[p].span;
}

static adanet_status relay_run(struct learner *learner, struct row_list rows, struct tap tap,
                               adanet_error *err)
{
    struct relay *relay = relay_of(learner);
    choose_parameters(relay, learner->plan->code.average_offset);
    adanet_status status = finish(relay, start_rows(relay, rows, tap, err), err);
    choose_parameters(relay, 0);
    return status;
}

/* ---- The learner ---- */

/* Copies into `to`, or else out of `from`. */
static adanet_status transfer(const struct relay *relay, size_t offset, float *to,
                              const float *from, size_t size, adanet_error *err)
{
    size_t span = relay->learner.plan->parameter_span;
    for (size_t done = 0; done < size; done += span) {
        for (int p = 0; p < relay->count; p++) {
            const struct binding *binding = &relay->bindings[p];
            const struct part *part = &relay->parts[p];
            size_t there = (offset + done) / span * part->span, here = done + part->first;
            if (part->span > 0)
                TRY(to ? binding_download(binding, SPACE_STATE, there, to + here, part->span, err)
                       : binding_upload(binding, SPACE_STATE, there, from + here, part->span, err));
        }
    }
    return ADANET_OK;
}

static adanet_status relay_read(struct learner *learner, size_t offset, float *words, size_t size,
                                adanet_error *err)
{
    return transfer(relay_of(learner), offset, words, NULL, size, err);
}

static adanet_status relay_write(struct learner *learner, size_t offset, const float *words,
                                 size_t size, adanet_error *err)
{
    return transfer(relay_of(learner), offset, NULL, words, size, err);
}

static void relay_free(struct learner *learner)
{
    struct relay *relay = relay_of(learner);
    for (struct binding *part = relay->bindings; part < relay->bindings + relay->count; part++) {
        const struct backend *backend = part->device->backend;
        backend->queue_free(part->queue);
        binding_unshare_feed(part);
        backend->unshare(part->device, part->regions[SPACE_CONSTANTS].memory);
        for (size_t i = 0; i < COUNT_OF(owned_spaces); i++)
            backend->release(part->device, part->regions[owned_spaces[i]].memory);
    }
    arena_free(&relay->arena);
    free(relay);
}

static adanet_status add_part(struct relay *relay, struct device *device, const struct feed *feed,
                              adanet_error *err)
{
    const struct plan *plan = relay->learner.plan;
    const struct plan_code *code = &plan->code;
    struct region *regions = ARENA_NEW(&relay->arena, struct region, MAX_REGIONS);
    if (!regions)
        return fail_memory(err);
    const struct part *part = &relay->parts[relay->count];
    struct binding *binding = &relay->bindings[relay->count++];
    *binding = (struct binding){plan, device, NULL, regions};

    const size_t sizes[] = {
        [SPACE_DERIVED] = code->derived_size,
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

adanet_status relay_new(const struct plan *plan, const struct spread *spread,
                        const struct feed *feed, uint64_t key, struct learner **out,
                        adanet_error *err)
{
    static const struct learner_kind kind = {relay_train, relay_run, relay_read, relay_write,
                                             relay_free};
    struct relay *relay = NEW(struct relay, 1);
    if (!relay)
        return fail_memory(err);
    *out = &relay->learner;
    *relay = (struct relay){.learner = {&kind, plan}, .key = key};
    parts_choose(plan, spread, relay->parts);
    for (int d = 0; d < spread->device_count; d++)
        TRY(add_part(relay, spread->devices[d], feed, err));

    const struct plan_code *code = &plan->code;
    const struct program training[] = {code->prepare, code->gradient, code->update};
    const struct program predicting[] = {code->prepare, code->predict};
    bool made = route_make(plan, relay->parts, relay->count, training, COUNT_OF(training),
                           &relay->arena, &relay->training) &&
                route_make(plan, relay->parts, relay->count, predicting, COUNT_OF(predicting),
                           &relay->arena, &relay->predicting);
    return made ? ADANET_OK : fail_memory(err);
}
