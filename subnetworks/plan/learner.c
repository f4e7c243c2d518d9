/* Networks in training. */
#include <stdlib.h>

#include "subnetworks/plan/binding.h"

struct learner {
    struct binding binding;
    uint64_t key;
    struct region regions[MAX_REGIONS];
};

static const enum space owned_spaces[] = {SPACE_DERIVED, SPACE_GRADIENTS, SPACE_STATE,
                                          SPACE_SCRATCH};

static size_t batch_size(const struct plan *plan)
{
    return (size_t)plan->spec->recipe.batch_size;
}

double learner_bytes(const struct plan *plan)
{
    const struct plan_code *code = &plan->code;
    double scratch = (double)code->train_width * (double)batch_size(plan);
    return sizeof(float) * (scratch + (double)code->state_size + (double)code->gradient_size +
                            (double)code->derived_size);
}

size_t learner_state_size(const struct plan *plan)
{
    return plan->code.state_size;
}

static adanet_status allocate(struct learner *learner, adanet_error *err)
{
    const struct plan *plan = learner->binding.plan;
    const struct plan_code *code = &plan->code;
    struct device *device = learner->binding.device;
    if (learner_bytes(plan) >= (double)PTRDIFF_MAX)
        return fail_memory(err);
    const size_t sizes[] = {
        [SPACE_DERIVED] = code->derived_size,
        [SPACE_GRADIENTS] = code->gradient_size,
        [SPACE_STATE] = code->state_size,
        [SPACE_SCRATCH] = MAX(code->train_width * batch_size(plan),
                              binding_predict_size(&learner->binding, SIZE_MAX)),
    };
    for (size_t i = 0; i < COUNT_OF(owned_spaces); i++)
        TRY(device->backend->allocate(device, sizes[owned_spaces[i]],
                                      &learner->regions[owned_spaces[i]].memory, err));
    learner->regions[SPACE_PARAMETERS] = learner->regions[SPACE_STATE];
    TRY(device->backend->share(device, code->constants, code->constant_size,
                               &learner->regions[SPACE_CONSTANTS].memory, err));
    return device->backend->queue_new(device, &learner->binding.queue, err);
}

static adanet_status put_state(struct learner *learner, size_t offset, const float *words,
                               size_t size, adanet_error *err)
{
    return learner->binding.device->backend->upload(
        learner->binding.queue, learner->regions[SPACE_STATE].memory, offset, words, size, err);
}

static adanet_status get_state(struct learner *learner, size_t offset, float *words, size_t size,
                               adanet_error *err)
{
    return learner->binding.device->backend->download(
        learner->binding.queue, learner->regions[SPACE_STATE].memory, offset, words, size, err);
}

static adanet_status start_adagrad(struct learner *learner, adanet_error *err)
{
    const struct plan *plan = learner->binding.plan;
    float *squares = NEW(float, plan->parameter_span);
    if (!squares)
        return fail_memory(err);
    for (size_t i = 0; i < plan->parameter_span; i++)
        squares[i] = (float)plan->spec->recipe.optimizer.initial_accumulator;
    adanet_status status =
        put_state(learner, plan->code.squares_offset, squares, plan->parameter_span, err);
    free(squares);
    return status;
}

static adanet_status start(struct learner *learner, const struct feed *feed,
                           const float *parameters, adanet_error *err)
{
    const struct plan *plan = learner->binding.plan;
    TRY(allocate(learner, err));
    TRY(binding_share_feed(&learner->binding, feed, true, err));
    TRY(put_state(learner, 0, parameters, plan->parameter_span, err));
    if (plan->code.average_offset)
        TRY(put_state(learner, plan->code.average_offset, parameters, plan->parameter_span, err));
    if (plan->spec->recipe.optimizer.name == OPTIMIZER_ADAGRAD)
        TRY(start_adagrad(learner, err));
    return ADANET_OK;
}

adanet_status learner_new(const struct plan *plan, struct device *device, const struct feed *feed,
                          const float *parameters, uint64_t key, struct learner **out,
                          adanet_error *err)
{
    *out = NULL;
    struct learner *learner = NEW(struct learner, 1);
    if (!learner)
        return fail_memory(err);
    learner->binding = (struct binding){plan, device, NULL, learner->regions};
    learner->key = key;
    adanet_status status = start(learner, feed, parameters, err);
    if (status == ADANET_OK)
        *out = learner;
    else
        learner_free(learner);
    return status;
}

void learner_free(struct learner *learner)
{
    if (!learner)
        return;
    struct device *device = learner->binding.device;
    device->backend->queue_free(learner->binding.queue);
    binding_unshare_feed(&learner->binding);
    device->backend->unshare(device, learner->regions[SPACE_CONSTANTS].memory);
    for (size_t i = 0; i < COUNT_OF(owned_spaces); i++)
        device->backend->release(device, learner->regions[owned_spaces[i]].memory);
    free(learner);
}

adanet_status learner_train(struct learner *learner, const struct training_slice *slice,
                            adanet_error *err)
{
    const struct plan *plan = learner->binding.plan;
    for (int s = 0; s < slice->step_count; s++)
        if (slice->steps[s].row_count < 1 || (size_t)slice->steps[s].row_count > batch_size(plan))
            return fail(err, ADANET_ERR_USAGE, "a step has %d rows; it needs 1 to %zu",
                        slice->steps[s].row_count, batch_size(plan));

    struct readout readouts[MAX_LAYERS];
    TRY(tap_readouts(plan, slice->taps, slice->tap_count, 0, readouts, err));
    struct lane lane = {
        .steps = slice->steps,
        .rows = slice->rows,
        .key = learner->key,
        .losses = slice->losses,
        .readouts = readouts,
        .readout_count = slice->tap_count,
    };
    const struct program programs[] = {plan->code.prepare, plan->code.gradient, plan->code.update};
    return binding_run(&learner->binding, programs, COUNT_OF(programs), batch_size(plan), &lane,
                       slice->step_count, err);
}

adanet_status learner_run(struct learner *learner, struct row_list rows, struct tap tap,
                          adanet_error *err)
{
    learner->regions[SPACE_PARAMETERS].offset = learner->binding.plan->code.average_offset;
    adanet_status status = binding_prepare(&learner->binding, err);
    if (status == ADANET_OK)
        status = binding_predict(&learner->binding, rows, &tap, 1, err);
    learner->regions[SPACE_PARAMETERS].offset = 0;
    return status;
}

adanet_status learner_parameters(struct learner *learner, float *out, adanet_error *err)
{
    const struct plan *plan = learner->binding.plan;
    return get_state(learner, plan->code.average_offset, out, plan->parameter_span, err);
}

adanet_status learner_save(struct learner *learner, float *state, adanet_error *err)
{
    return get_state(learner, 0, state, learner->binding.plan->code.state_size, err);
}

adanet_status learner_restore(struct learner *learner, const float *state, adanet_error *err)
{
    return put_state(learner, 0, state, learner->binding.plan->code.state_size, err);
}
