#include "subnetworks/learners/single.h"

#include <stdlib.h>

struct group {
    const struct plan *plan;
    struct device *device;
    struct queue *queue;
    int lane_count, holders;
    struct region regions[MAX_REGIONS]; /* those with a stride are its own, and the rest shared */
};

struct single {
    struct learner learner;
    struct feed feed;
    uint64_t key;
    struct group *group;
    int lane;
    struct plan_binding binding;
    struct region regions[MAX_REGIONS]; /* the group's, from its lane on */
};

static struct single *single_of(struct learner *learner)
{
    return (struct single *)learner;
}

/* ---- Groups ---- */

static void group_release(struct group *group)
{
    if (!group || --group->holders > 0)
        return;
    const struct backend *backend = group->device->backend;
    backend->queue_free(group->queue);
    for (int space = 0; space < plan_space_count(group->plan); space++) {
        const struct region *region = &group->regions[space];
        (region->stride ? backend->release : backend->unshare)(group->device, region->memory);
    }
    free(group);
}
OWNABLE(group_release)

static adanet_status allocate(struct group *group, int space, size_t size, adanet_error *err)
{
    struct region *region = &group->regions[space];
    region->stride = (size / LINE_WORDS + 1) * LINE_WORDS;
    return group->device->backend->allocate(
        group->device, region->stride * (size_t)group->lane_count, &region->memory, err);
}

/* What all read is shared. What each has its own of, such as its fold's links, is copied. */
static adanet_status bind_feeds(struct group *group, struct learner *const *learners, int space,
                                adanet_error *err)
{
    const struct backend *backend = group->device->backend;
    struct region *region = &group->regions[space];
    struct words first = feed_words(group->plan, &single_of(learners[0])->feed, space);
    if (!first.start)
        return ADANET_OK;
    bool alike = true;
    for (int i = 1; i < group->lane_count; i++)
        alike &= feed_words(group->plan, &single_of(learners[i])->feed, space).start == first.start;
    if (alike)
        return backend->share(group->device, first.start, first.size, &region->memory, err);

    TRY(allocate(group, space, first.size, err));
    for (int i = 0; i < group->lane_count; i++) {
        const struct single *single = single_of(learners[i]);
        TRY(backend->upload(group->queue, region->memory, (size_t)i * region->stride,
                            feed_words(group->plan, &single->feed, space).start, first.size, err));
    }
    return ADANET_OK;
}

static adanet_status move_state(struct learner *learner, const struct group *group, int lane,
                                adanet_error *err)
{
    const struct region *to = &group->regions[SPACE_STATE];
    size_t size = learner->plan->code.state_size;
    OWNED(free) float *state = NEW(float, size);
    if (!state)
        return fail_memory(err);
    TRY(binding_download(single_binding(learner), SPACE_STATE, 0, state, size, err));
    return group->device->backend->upload(group->queue, to->memory, (size_t)lane * to->stride,
                                          state, size, err);
}

static adanet_status allocate_group(struct group *group, struct learner *const *learners,
                                    adanet_error *err)
{
    const struct plan_code *code = &group->plan->code;
    TRY(group->device->backend->queue_new(group->device, &group->queue, err));
    TRY(allocate(group, SPACE_PREPARED, code->prepared_size, err));
    TRY(allocate(group, SPACE_GRADIENTS, code->gradient_size, err));
    TRY(allocate(group, SPACE_STATE, code->state_size, err));
    TRY(allocate(group, SPACE_SCRATCH, learner_scratch_size(single_binding(learners[0])), err));
    TRY(group->device->backend->share(group->device, code->constants, code->constant_size,
                                      &group->regions[SPACE_CONSTANTS].memory, err));
    for (int space = SPACE_NUMBERS; space < plan_space_count(group->plan); space++)
        TRY(bind_feeds(group, learners, space, err));
    for (int i = 0; i < group->lane_count; i++) {
        if (single_of(learners[i])->group)
            TRY(move_state(learners[i], group, i, err));
    }
    return ADANET_OK;
}

static void take_lane(struct single *single, struct group *group, int lane)
{
    group_release(single->group);
    group->holders++;
    single->group = group;
    single->lane = lane;
    single->binding.queue = group->queue;
    for (int space = 0; space < plan_space_count(group->plan); space++) {
        single->regions[space] = group->regions[space];
        single->regions[space].offset = (size_t)lane * group->regions[space].stride;
    }
    single->regions[SPACE_PARAMETERS] = single->regions[SPACE_STATE];
}

/* A failure leaves each learner in its old group. */
static adanet_status form_group(struct learner *const *learners, int count, adanet_error *err)
{
    OWNED(group_release) struct group *group = NEW(struct group, 1);
    if (!group)
        return fail_memory(err);
    group->plan = learners[0]->plan;
    group->device = single_binding(learners[0])->device;
    group->lane_count = count;
    group->holders = 1;
    TRY(allocate_group(group, learners, err));
    for (int i = 0; i < count; i++)
        take_lane(single_of(learners[i]), group, i);
    return ADANET_OK;
}

static bool are_adjacent(struct learner *const *learners, int count)
{
    const struct single *first = single_of(learners[0]);
    for (int i = 1; i < count; i++) {
        const struct single *single = single_of(learners[i]);
        if (single->group != first->group || single->lane != first->lane + i)
            return false;
    }
    return true;
}

/* ---- Training ---- */

static struct lane lane_of(struct learner *learner, const struct training_slice *slice)
{
    return (struct lane){
        .steps = slice->steps,
        .rows = slice->rows,
        .key = single_of(learner)->key,
        .losses = slice->losses,
    };
}

static adanet_status send_lanes(struct learner *first, const struct lane *lanes, int count,
                                int step_count, adanet_error *err)
{
    const struct plan_code *code = &first->plan->code;
    const struct program programs[] = {code->prepare, code->gradient, code->update};
    return binding_submit(single_binding(first),
                          (struct job){
                              .programs = programs,
                              .program_count = COUNT_OF(programs),
                              .capacity = plan_batch_size(first->plan),
                              .lanes = lanes,
                              .lane_count = count,
                              .step_count = step_count,
                          },
                          err);
}

adanet_status single_train_group(struct learner *const *learners,
                                 const struct training_slice *slices, int count, adanet_error *err)
{
    if (!are_adjacent(learners, count))
        TRY(form_group(learners, count, err));
    struct lane lanes[MAX_GROUP];
    for (int i = 0; i < count; i++)
        lanes[i] = lane_of(learners[i], &slices[i]);
    return send_lanes(learners[0], lanes, count, slices->step_count, err);
}

static adanet_status single_train(struct learner *learner, const struct training_slice *slice,
                                  adanet_error *err)
{
    struct readout readouts[MAX_LAYERS];
    TRY(tap_readouts(learner->plan, slice->taps, slice->tap_count, 0, readouts, err));
    struct lane lane = lane_of(learner, slice);
    lane.readouts = readouts;
    lane.readout_count = slice->tap_count;
    return send_lanes(learner, &lane, 1, slice->step_count, err);
}

static adanet_status single_wait(struct learner *learner, adanet_error *err)
{
    return binding_wait(single_binding(learner), err);
}

static adanet_status single_run(struct learner *learner, struct row_list rows, struct tap tap,
                                adanet_error *err)
{
    struct single *single = single_of(learner);
    single->regions[SPACE_PARAMETERS].offset += learner->plan->code.average_offset;
    adanet_status status = binding_prepare(&single->binding, err);
    if (status == ADANET_OK)
        status = binding_predict(&single->binding, rows, &tap, 1, err);
    single->regions[SPACE_PARAMETERS] = single->regions[SPACE_STATE];
    return status;
}

/* ---- The learner ---- */

static adanet_status single_read(struct learner *learner, size_t offset, float *words, size_t size,
                                 adanet_error *err)
{
    return binding_download(single_binding(learner), SPACE_STATE, offset, words, size, err);
}

static adanet_status single_write(struct learner *learner, size_t offset, const float *words,
                                  size_t size, adanet_error *err)
{
    return binding_upload(single_binding(learner), SPACE_STATE, offset, words, size, err);
}

static void single_free(struct learner *learner)
{
    struct single *single = single_of(learner);
    group_release(single->group);
    free(single);
}

adanet_status single_new(const struct plan *plan, struct device *device, const struct feed *feed,
                         uint64_t key, struct learner **out, adanet_error *err)
{
    static const struct learner_kind kind = {single_train, single_run,  single_read,
                                             single_write, single_free, single_wait};
    struct single *single = NEW(struct single, 1);
    if (!single)
        return fail_memory(err);
    *out = &single->learner;
    single->learner = (struct learner){&kind, plan};
    single->feed = *feed;
    single->key = key;
    single->binding = (struct plan_binding){plan, device, NULL, single->regions};
    return form_group(out, 1, err);
}

const struct plan_binding *single_binding(const struct learner *learner)
{
    return &((const struct single *)learner)->binding;
}
