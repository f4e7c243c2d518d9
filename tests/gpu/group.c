#include "tests/gpu/group.h"

#include "tests/support/check.h"

static const enum space owned[] = {SPACE_PREPARED, SPACE_GRADIENTS, SPACE_STATE, SPACE_SCRATCH};

void assert_all_near(const void *got, const void *want, size_t bytes, double tolerance)
{
    for (size_t i = 0; i < bytes / sizeof(float); i++)
        assert_near(((const float *)got)[i], ((const float *)want)[i], tolerance);
}

struct fixture *group_fixture(void)
{
    return fixture_new("c2 b1 r1 weights offset teacher",
                       "'inputs': [{'type': 'numeric'}, {'type': 'indicator', 'max_levels': 3}, "
                       "{'type': 'link', 'member': 'm'}, {'type': 'embedding', 'units': 2}, "
                       "{'type': 'bag', 'units': 2, 'dropout': 0.2}, "
                       "{'type': 'piecewise', 'units': 2, 'bins': 5, 'columns': ['n3', 'n9']}, "
                       "{'type': 'periodic', 'columns': ['n1'], 'frequencies': 2}], 'layers': ["
                       "{'type': 'dense', 'units': 14, 'activation': 'silu', 'dropout': 0.2}, "
                       "{'type': 'layer_norm'}, "
                       "{'type': 'dense', 'units': 9, 'activation': 'tanh', 'name': 'hidden'}], "
                       "'weight_averaging': 0.1, 'batch_size': 12, "
                       "'optimizer': {'name': 'momentum', 'clip_norm': 1}");
}

static adanet_status allocate(struct group *group, adanet_error *err)
{
    const struct plan_code *code = &group->fixture->plan->code;
    struct device *device = group->binding.device;
    const size_t sizes[] = {code->prepared_size, code->gradient_size, code->state_size,
                            code->train_width * BATCH};
    for (size_t i = 0; i < COUNT_OF(owned); i++) {
        struct region *region = &group->regions[owned[i]];
        region->stride = sizes[i];
        TRY(device->backend->allocate(device, LANES * sizes[i], &region->memory, err));
    }
    group->regions[SPACE_PARAMETERS] = group->regions[SPACE_STATE];
    TRY(device->backend->share(device, code->constants, code->constant_size,
                               &group->regions[SPACE_CONSTANTS].memory, err));
    TRY(binding_share_feed(&group->binding, &group->fixture->feed, true, err));
    return device->backend->queue_new(device, &group->binding.queue, err);
}

adanet_status group_open(struct group *group, struct fixture *fixture, struct device *device)
{
    const struct plan *plan = fixture->plan;
    *group = (struct group){fixture, .binding = {plan, device, .regions = group->regions}};
    group->states = fixture_floats(fixture, LANES * plan->code.state_size);
    for (int n = 0; n < LANES; n++) {
        plan_initialize(plan, (uint64_t)n, group->states + n * plan->code.state_size);
        for (int s = 0; s < STEPS; s++)
            group->steps[n][s] = (struct training_step){
                .number = s + n,
                .row_count = BATCH,
                .learning_rate = 0.01f * (float)(1 + n + s),
                .averaging_rate = s % 2 ? 0.5f : 0,
            };
    }
    TRY(allocate(group, &test_error));
    return device->backend->upload(group->binding.queue, group->regions[SPACE_STATE].memory, 0,
                                   group->states, LANES * plan->code.state_size, &test_error);
}

void group_close(struct group *group)
{
    struct device *device = group->binding.device;
    device->backend->queue_free(group->binding.queue);
    binding_unshare_feed(&group->binding);
    device->backend->unshare(device, group->regions[SPACE_CONSTANTS].memory);
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        device->backend->release(device, group->regions[owned[i]].memory);
}

/* The first network reads its rows in order, and each reads out one layer more than the last. */
adanet_status group_submit(struct group *group, int first, int end)
{
    const struct plan *plan = group->fixture->plan;
    const uint32_t *rows = fixture_rows(group->fixture, LANES * STEPS * BATCH);
    const struct operand *values = plan->code.values;
    struct readout readouts[LANES][2];
    struct lane lanes[LANES];
    for (int n = 0; n < LANES; n++) {
        struct outcome *outcome = &group->outcomes[n];
        size_t before = 0;
        for (int s = 0; s < first; s++)
            before += (size_t)group->steps[n][s].row_count;
        readouts[n][0] = (struct readout){values[spec_find_layer(plan->spec, "logits")], LOGITS,
                                          outcome->logits + before * LOGITS};
        readouts[n][1] = (struct readout){values[spec_find_layer(plan->spec, "hidden")], HIDDEN,
                                          outcome->hidden + before * HIDDEN};
        lanes[n] = (struct lane){
            .steps = group->steps[n] + first,
            .rows = n > 0 ? rows + n * STEPS * BATCH + before : NULL,
            .first_row = 7 + before,
            .key = (uint64_t)n,
            .losses = outcome->losses + first,
            .readouts = readouts[n],
            .readout_count = n,
        };
    }
    const struct program programs[] = {plan->code.prepare, plan->code.gradient, plan->code.update};
    struct job job = {
        .programs = programs,
        .program_count = COUNT_OF(programs),
        .regions = group->regions,
        .region_count = SPACE_LINKS + plan->link_count,
        .capacity = BATCH,
        .lanes = lanes,
        .lane_count = LANES,
        .step_count = end - first,
    };
    return group->binding.device->backend->submit(group->binding.queue, &job, &test_error);
}

adanet_status group_finish(struct group *group)
{
    const struct backend *backend = group->binding.device->backend;
    TRY(backend->wait(group->binding.queue, &test_error));
    return backend->download(group->binding.queue, group->regions[SPACE_STATE].memory, 0,
                             group->states, LANES * group->fixture->plan->code.state_size,
                             &test_error);
}
