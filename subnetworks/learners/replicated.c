#include "subnetworks/learners/replicated.h"

#include <stdlib.h>
#include <string.h>

#include "subnetworks/learners/single.h"

struct replicated {
    struct learner learner;
    const struct spread *spread;
    uint64_t key;
    struct learner *copies[MAX_DEVICES];
    float losses[MAX_DEVICES];
    float *exchanged; /* the gradients and then the loss, on their way between ranks */
};

static struct replicated *replicated_of(struct learner *learner)
{
    return (struct replicated *)learner;
}

/* The rows that one of this rank's devices leaves to others. Shares differ by at most one. */
static struct share share_of(const struct spread *spread, int device, int rows)
{
    int64_t count = (int64_t)cluster_size(spread->cluster) * spread->device_count;
    int64_t place = (int64_t)cluster_rank(spread->cluster) * spread->device_count + device;
    return (struct share){(int)(place * rows / count), rows - (int)((place + 1) * rows / count)};
}

/* `row` counts the rows of the slice's earlier steps. */
static adanet_status start_gradient(struct replicated *replicated, int device,
                                    const struct training_slice *slice, int step, size_t row,
                                    adanet_error *err)
{
    const struct plan *plan = replicated->learner.plan;
    const struct plan_binding *binding = single_binding(replicated->copies[device]);
    struct training_step own = slice->steps[step];
    struct share share = share_of(replicated->spread, device, own.row_count);
    own.row_count -= share.before + share.after;
    row += (size_t)share.before;
    replicated->losses[device] = 0;
    if (own.row_count == 0) {
        memset(replicated->exchanged, 0, plan->code.gradient_size * sizeof(float));
        return binding_upload(binding, SPACE_GRADIENTS, 0, replicated->exchanged,
                              plan->code.gradient_size, err);
    }

    struct readout readouts[MAX_LAYERS];
    TRY(tap_readouts(plan, slice->taps, slice->tap_count, row, readouts, err));
    struct lane lane = {
        .steps = &own,
        .rows = slice->rows + row,
        .share = share,
        .key = replicated->key,
        .losses = &replicated->losses[device],
        .readouts = readouts,
        .readout_count = slice->tap_count,
    };
    const struct program programs[] = {plan->code.prepare, plan->code.gradient};
    return binding_submit(
        binding, job_of_step(programs, COUNT_OF(programs), plan_batch_size(plan), &lane), err);
}

static adanet_status sum_over_devices(const struct replicated *replicated, adanet_error *err)
{
    const struct spread *spread = replicated->spread;
    struct place places[MAX_DEVICES];
    for (int d = 0; d < spread->device_count; d++)
        places[d] = binding_place(single_binding(replicated->copies[d]), SPACE_GRADIENTS, 0);
    return spread->devices[0]->backend->all_reduce(
        spread->team, places, replicated->learner.plan->code.gradient_size, err);
}

static adanet_status sum_over_ranks(const struct replicated *replicated, float *loss,
                                    adanet_error *err)
{
    size_t size = replicated->learner.plan->code.gradient_size;
    float *exchanged = replicated->exchanged;
    TRY(binding_download(single_binding(replicated->copies[0]), SPACE_GRADIENTS, 0, exchanged, size,
                         err));
    exchanged[size] = *loss;
    TRY(cluster_sum(replicated->spread->cluster, exchanged, size + 1, err));
    *loss = exchanged[size];
    for (int d = 0; d < replicated->spread->device_count; d++)
        TRY(binding_upload(single_binding(replicated->copies[d]), SPACE_GRADIENTS, 0, exchanged,
                           size, err));
    return ADANET_OK;
}

static adanet_status take_step(struct replicated *replicated, const struct training_slice *slice,
                               int step, size_t row, adanet_error *err)
{
    const struct plan *plan = replicated->learner.plan;
    const struct spread *spread = replicated->spread;
    for (int d = 0; d < spread->device_count; d++)
        TRY(start_gradient(replicated, d, slice, step, row, err));
    if (spread->device_count > 1)
        TRY(sum_over_devices(replicated, err));
    float loss = 0;
    for (int d = 0; d < spread->device_count; d++) {
        TRY(binding_wait(single_binding(replicated->copies[d]), err));
        loss += replicated->losses[d];
    }
    if (spread->cluster)
        TRY(sum_over_ranks(replicated, &loss, err));
    if (slice->losses)
        slice->losses[step] = loss;

    /* The whole batch, as an embedding's update visits the levels that its rows select. */
    struct lane lane = {.steps = &slice->steps[step], .rows = slice->rows + row};
    for (int d = 0; d < spread->device_count; d++)
        TRY(binding_submit(single_binding(replicated->copies[d]),
                           job_of_step(&plan->code.update, 1, plan_batch_size(plan), &lane), err));
    return ADANET_OK;
}

static size_t tap_size(const struct plan *plan, const struct training_slice *slice, int tap)
{
    size_t rows = 0;
    for (int s = 0; s < slice->step_count; s++)
        rows += (size_t)slice->steps[s].row_count;
    return rows * (size_t)plan->shapes[slice->taps[tap].layer].width;
}

/* A rank leaves zeros in the taps for the others' rows, so a sum completes them. */
static adanet_status replicated_train(struct learner *learner, const struct training_slice *slice,
                                      adanet_error *err)
{
    struct replicated *replicated = replicated_of(learner);
    struct cluster *cluster = replicated->spread->cluster;
    for (int t = 0; cluster && t < slice->tap_count; t++)
        memset(slice->taps[t].values, 0, tap_size(learner->plan, slice, t) * sizeof(float));
    size_t row = 0;
    for (int s = 0; s < slice->step_count; row += (size_t)slice->steps[s++].row_count)
        TRY(take_step(replicated, slice, s, row, err));
    for (int t = 0; cluster && t < slice->tap_count; t++)
        TRY(cluster_sum(cluster, slice->taps[t].values, tap_size(learner->plan, slice, t), err));
    return ADANET_OK;
}

static adanet_status replicated_run(struct learner *learner, struct row_list rows, struct tap tap,
                                    adanet_error *err)
{
    struct learner *first = replicated_of(learner)->copies[0];
    return first->kind->run(first, rows, tap, err);
}

static adanet_status replicated_read(struct learner *learner, size_t offset, float *words,
                                     size_t size, adanet_error *err)
{
    struct learner *first = replicated_of(learner)->copies[0];
    return first->kind->read(first, offset, words, size, err);
}

static adanet_status replicated_write(struct learner *learner, size_t offset, const float *words,
                                      size_t size, adanet_error *err)
{
    struct replicated *replicated = replicated_of(learner);
    for (int d = 0; d < replicated->spread->device_count; d++)
        TRY(replicated->copies[d]->kind->write(replicated->copies[d], offset, words, size, err));
    return ADANET_OK;
}

static void replicated_free(struct learner *learner)
{
    struct replicated *replicated = replicated_of(learner);
    for (int d = 0; d < replicated->spread->device_count; d++)
        if (replicated->copies[d])
            replicated->copies[d]->kind->free(replicated->copies[d]);
    free(replicated->exchanged);
    free(replicated);
}

adanet_status replicated_new(const struct plan *plan, const struct spread *spread,
                             const struct feed *feed, uint64_t key, struct learner **out,
                             adanet_error *err)
{
    static const struct learner_kind kind = {replicated_train, replicated_run,  replicated_read,
                                             replicated_write, replicated_free, NULL};
    struct replicated *replicated = NEW(struct replicated, 1);
    if (!replicated)
        return fail_memory(err);
    *out = &replicated->learner;
    *replicated = (struct replicated){
        .learner = {&kind, plan},
        .spread = spread,
        .key = key,
        .exchanged = NEW(float, plan->code.gradient_size + 1),
    };
    for (int d = 0; d < spread->device_count; d++)
        TRY(single_new(plan, spread->devices[d], feed, key, &replicated->copies[d], err));
    return replicated->exchanged ? ADANET_OK : fail_memory(err);
}
