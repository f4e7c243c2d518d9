/* A learner with a copy on each device of each rank. Each copy finds the gradient of its share of a
 * batch, and all take the same step by the sum. */
#include <stdlib.h>
#include <string.h>

#include "subnetworks/plan/learner.h"

struct replicas {
    struct learner learner;
    const struct spread *spread;
    uint64_t key;
    struct learner *copies[MAX_DEVICES];
    float losses[MAX_DEVICES];
    float *parcel; /* the gradients and then the loss, on their way between ranks */
};

static struct replicas *replicas_of(struct learner *learner)
{
    return (struct replicas *)learner;
}

/* The rows that one of this rank's devices leaves to others. Shares differ by at most one. */
static struct share share_of(const struct spread *spread, int device, int rows)
{
    int64_t count = (int64_t)cluster_size(spread->cluster) * spread->device_count;
    int64_t place = (int64_t)cluster_rank(spread->cluster) * spread->device_count + device;
    return (struct share){(int)(place * rows / count), rows - (int)((place + 1) * rows / count)};
}

/* `row` counts the rows of the slice's earlier steps. */
static adanet_status start_gradient(struct replicas *replicas, int device,
                                    const struct training_slice *slice, int step, size_t row,
                                    adanet_error *err)
{
    const struct plan *plan = replicas->learner.plan;
    const struct binding *binding = solo_binding(replicas->copies[device]);
    struct training_step own = slice->steps[step];
    struct share share = share_of(replicas->spread, device, own.row_count);
    own.row_count -= share.before + share.after;
    row += (size_t)share.before;
    replicas->losses[device] = 0;
    if (own.row_count == 0) {
        memset(replicas->parcel, 0, plan->code.gradient_size * sizeof(float));
        return binding_upload(binding, SPACE_GRADIENTS, 0, replicas->parcel,
                              plan->code.gradient_size, err);
    }

    struct readout readouts[MAX_LAYERS];
    TRY(tap_readouts(plan, slice->taps, slice->tap_count, row, readouts, err));
    struct lane lane = {
        .steps = &own,
        .rows = slice->rows + row,
        .share = share,
        .key = replicas->key,
        .losses = &replicas->losses[device],
        .readouts = readouts,
        .readout_count = slice->tap_count,
    };
    const struct program programs[] = {plan->code.prepare, plan->code.gradient};
    return binding_submit(
        binding, job_of_step(programs, COUNT_OF(programs), plan_batch_size(plan), &lane), err);
}

static adanet_status sum_over_devices(const struct replicas *replicas, adanet_error *err)
{
    const struct spread *spread = replicas->spread;
    struct place places[MAX_DEVICES];
    for (int d = 0; d < spread->device_count; d++)
        places[d] = binding_place(solo_binding(replicas->copies[d]), SPACE_GRADIENTS, 0);
    return spread->devices[0]->backend->all_reduce(spread->team, places,
                                                   replicas->learner.plan->code.gradient_size, err);
}

static adanet_status sum_over_ranks(const struct replicas *replicas, float *loss, adanet_error *err)
{
    size_t size = replicas->learner.plan->code.gradient_size;
    float *parcel = replicas->parcel;
    TRY(binding_download(solo_binding(replicas->copies[0]), SPACE_GRADIENTS, 0, parcel, size, err));
    parcel[size] = *loss;
    TRY(cluster_sum(replicas->spread->cluster, parcel, size + 1, err));
    *loss = parcel[size];
    for (int d = 0; d < replicas->spread->device_count; d++)
        TRY(binding_upload(solo_binding(replicas->copies[d]), SPACE_GRADIENTS, 0, parcel, size,
                           err));
    return ADANET_OK;
}

static adanet_status take_step(struct replicas *replicas, const struct training_slice *slice,
                               int step, size_t row, adanet_error *err)
{
    const struct plan *plan = replicas->learner.plan;
    const struct spread *spread = replicas->spread;
    for (int d = 0; d < spread->device_count; d++)
        TRY(start_gradient(replicas, d, slice, step, row, err));
    if (spread->device_count > 1)
        TRY(sum_over_devices(replicas, err));
    float loss = 0;
    for (int d = 0; d < spread->device_count; d++) {
        TRY(binding_wait(solo_binding(replicas->copies[d]), err));
        loss += replicas->losses[d];
    }
    if (spread->cluster)
        TRY(sum_over_ranks(replicas, &loss, err));
    if (slice->losses)
        slice->losses[step] = loss;

    /* The whole batch, as an embedding's update visits the levels that its rows select. */
    struct lane lane = {.steps = &slice->steps[step], .rows = slice->rows + row};
    for (int d = 0; d < spread->device_count; d++)
        TRY(binding_submit(solo_binding(replicas->copies[d]),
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
static adanet_status replicas_train(struct learner *learner, const struct training_slice *slice,
                                    adanet_error *err)
{
    struct replicas *replicas = replicas_of(learner);
    struct cluster *cluster = replicas->spread->cluster;
    for (int t = 0; cluster && t < slice->tap_count; t++)
        memset(slice->taps[t].values, 0, tap_size(learner->plan, slice, t) * sizeof(float));
    size_t row = 0;
    for (int s = 0; s < slice->step_count; row += (size_t)slice->steps[s++].row_count)
        TRY(take_step(replicas, slice, s, row, err));
    for (int t = 0; cluster && t < slice->tap_count; t++)
        TRY(cluster_sum(cluster, slice->taps[t].values, tap_size(learner->plan, slice, t), err));
    return ADANET_OK;
}

static adanet_status replicas_run(struct learner *learner, struct row_list rows, struct tap tap,
                                  adanet_error *err)
{
    return learner_run(replicas_of(learner)->copies[0], rows, tap, err);
}

static adanet_status replicas_read(struct learner *learner, size_t offset, float *words,
                                   size_t size, adanet_error *err)
{
    struct learner *first = replicas_of(learner)->copies[0];
    return first->kind->read(first, offset, words, size, err);
}

static adanet_status replicas_write(struct learner *learner, size_t offset, const float *words,
                                    size_t size, adanet_error *err)
{
    struct replicas *replicas = replicas_of(learner);
    for (int d = 0; d < replicas->spread->device_count; d++)
        TRY(replicas->copies[d]->kind->write(replicas->copies[d], offset, words, size, err));
    return ADANET_OK;
}

static void replicas_free(struct learner *learner)
{
    struct replicas *replicas = replicas_of(learner);
    for (int d = 0; d < replicas->spread->device_count; d++)
        learner_free(replicas->copies[d]);
    free(replicas->parcel);
    free(replicas);
}

adanet_status replicas_new(const struct plan *plan, const struct spread *spread,
                           const struct feed *feed, uint64_t key, struct learner **out,
                           adanet_error *err)
{
    static const struct learner_kind kind = {replicas_train, replicas_run, replicas_read,
                                             replicas_write, replicas_free};
    struct replicas *replicas = NEW(struct replicas, 1);
    if (!replicas)
        return fail_memory(err);
    *out = &replicas->learner;
    *replicas = (struct replicas){
        .learner = {&kind, plan},
        .spread = spread,
        .key = key,
        .parcel = NEW(float, plan->code.gradient_size + 1),
    };
    for (int d = 0; d < spread->device_count; d++)
        TRY(solo_new(plan, spread->devices[d], feed, key, &replicas->copies[d], err));
    return replicas->parcel ? ADANET_OK : fail_memory(err);
}
