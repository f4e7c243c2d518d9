#include "subnetworks/learners/learner.h"

#include <stdlib.h>

#include "subnetworks/learners/replicated.h"
#include "subnetworks/learners/single.h"
#include "subnetworks/learners/split/layer_split.h"

double learner_bytes(const struct plan *plan)
{
    const struct plan_code *code = &plan->code;
    double scratch = (double)code->train_width * (double)plan_batch_size(plan);
    return sizeof(float) * (scratch + (double)code->state_size + (double)code->gradient_size +
                            (double)code->prepared_size);
}

size_t learner_state_size(const struct plan *plan)
{
    return plan->code.state_size;
}

static adanet_status write_copy(struct learner *learner, size_t offset, const float *words,
                                adanet_error *err)
{
    return learner->kind->write(learner, offset, words, learner->plan->parameter_span, err);
}

static adanet_status start_adagrad(struct learner *learner, adanet_error *err)
{
    const struct plan *plan = learner->plan;
    OWNED(free) float *squares = NEW(float, plan->parameter_span);
    if (!squares)
        return fail_memory(err);
    for (size_t i = 0; i < plan->parameter_span; i++)
        squares[i] = (float)plan->spec->recipe.optimizer.initial_accumulator;
    return write_copy(learner, plan->code.squares_offset, squares, err);
}

adanet_status learner_spread(const struct plan *plan, const struct spread *spread,
                             const struct feed *feed, const float *parameters, uint64_t key,
                             struct learner **out, adanet_error *err)
{
    *out = NULL;
    if (learner_bytes(plan) >= (double)PTRDIFF_MAX)
        return fail_memory(err);
    OWNED(learner_free) struct learner *learner = NULL;
    TRY(spread->kind == SPREAD_BATCHES ? replicated_new(plan, spread, feed, key, &learner, err)
        : spread->kind == SPREAD_LAYERS
            ? layer_split_new(plan, spread, feed, key, &learner, err)
            : single_new(plan, spread->devices[0], feed, key, &learner, err));
    TRY(write_copy(learner, 0, parameters, err));
    if (plan->code.average_offset)
        TRY(write_copy(learner, plan->code.average_offset, parameters, err));
    if (plan->spec->recipe.optimizer.name == OPTIMIZER_ADAGRAD)
        TRY(start_adagrad(learner, err));
    *out = TAKE(learner);
    return ADANET_OK;
}

adanet_status learner_new(const struct plan *plan, struct device *device, const struct feed *feed,
                          const float *parameters, uint64_t key, struct learner **out,
                          adanet_error *err)
{
    struct spread alone = {.devices = &device, .device_count = 1};
    return learner_spread(plan, &alone, feed, parameters, key, out, err);
}

void learner_free(struct learner *learner)
{
    if (learner)
        learner->kind->free(learner);
}

static adanet_status check_slice(const struct plan *plan, const struct training_slice *slice,
                                 adanet_error *err)
{
    for (int s = 0; !plan->forest && s < slice->step_count; s++) {
        int rows = slice->steps[s].row_count;
        if (rows < 1 || (size_t)rows > plan_batch_size(plan))
            return fail(err, ADANET_ERR_USAGE, "a step has %d rows; it needs 1 to %zu", rows,
                        plan_batch_size(plan));
    }
    return ADANET_OK;
}

adanet_status learners_send(struct learner *const *learners, const struct training_slice *slices,
                            int count, adanet_error *err)
{
    for (int i = 0; i < count; i++)
        TRY(check_slice(learners[i]->plan, &slices[i], err));
    return count == 1 ? learners[0]->kind->train(learners[0], slices, err)
                      : single_train_group(learners, slices, count, err);
}

adanet_status learner_wait(struct learner *learner, adanet_error *err)
{
    return learner->kind->wait ? learner->kind->wait(learner, err) : ADANET_OK;
}

adanet_status learner_train(struct learner *learner, const struct training_slice *slice,
                            adanet_error *err)
{
    TRY(learners_send(&learner, slice, 1, err));
    return learner_wait(learner, err);
}

adanet_status learner_run(struct learner *learner, struct row_list rows, struct tap tap,
                          adanet_error *err)
{
    return learner->kind->run(learner, rows, tap, err);
}

adanet_status learner_parameters(struct learner *learner, float *out, adanet_error *err)
{
    const struct plan *plan = learner->plan;
    return learner->kind->read(learner, plan->code.average_offset, out, plan->parameter_span, err);
}

adanet_status learner_save(struct learner *learner, float *state, adanet_error *err)
{
    return learner->kind->read(learner, 0, state, learner->plan->code.state_size, err);
}

adanet_status learner_restore(struct learner *learner, const float *state, adanet_error *err)
{
    return learner->kind->write(learner, 0, state, learner->plan->code.state_size, err);
}
