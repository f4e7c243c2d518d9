#include "tests/gpu/short_training.h"

#include "tests/support/check.h"

/* Among three replicas, one batch splits unevenly and one leaves a replica no row. */
static const int batch_rows[STEPS] = {BATCH, 7, 2, BATCH, 11};

static adanet_status take_steps(struct short_training *training, struct fixture *fixture,
                                struct learner *learner, int first, int end)
{
    struct training_step steps[STEPS];
    size_t before = 0;
    for (int s = 0; s < STEPS; s++) {
        steps[s] = (struct training_step){s, batch_rows[s], 0.02f, s % 2 ? 0.5f : 0};
        before += s < first ? (size_t)batch_rows[s] : 0;
    }
    struct outcome *outcome = &training->outcome;
    struct tap taps[] = {
        {spec_find_layer(fixture->spec, "logits"), outcome->logits + before * LOGITS},
        {spec_find_layer(fixture->spec, "hidden"), outcome->hidden + before * HIDDEN},
    };
    struct training_slice slice = {
        .steps = steps + first,
        .step_count = end - first,
        .rows = fixture_rows(fixture, STEPS * BATCH) + before,
        .losses = outcome->losses + first,
        .taps = taps,
        .tap_count = COUNT_OF(taps),
    };
    return learner_train(learner, &slice, &test_error);
}

static adanet_status learn(struct short_training *training, struct fixture *fixture,
                           const struct spread *spread, struct learner **learner)
{
    struct tap tap = {spec_find_layer(fixture->spec, "logits"), training->predictions};
    for (int half = 0; half < 2; half++) {
        learner_free(*learner);
        TRY(learner_spread(fixture->plan, spread, &fixture->feed, fixture->parameters, 7, learner,
                           &test_error));
        if (half == 1)
            TRY(learner_restore(*learner, training->state, &test_error));
        TRY(take_steps(training, fixture, *learner, half ? 2 : 0, half ? STEPS : 2));
        TRY(learner_save(*learner, training->state, &test_error));
    }
    return learner_run(*learner, (struct row_list){NULL, PREDICTED_ROWS}, tap, &test_error);
}

adanet_status train_briefly(struct short_training *training, struct fixture *fixture,
                            const char *devices, struct spread spread)
{
    *training = (struct short_training){
        .state = fixture_floats(fixture, learner_state_size(fixture->plan))};
    struct device *opened[MAX_DEVICES];
    struct learner *learner = NULL;
    spread.devices = opened;
    int fewest = spread.device_count;
    assert_ok(devices_count(devices, &spread.device_count, &test_error));
    adanet_status status = devices_open(devices, "plain", NULL, opened, &test_error);
    while (status == ADANET_OK && spread.device_count < fewest)
        status = device_open(devices, "plain", NULL, &opened[spread.device_count++], &test_error);
    if (status == ADANET_OK && spread.kind == SPREAD_BATCHES)
        status =
            opened[0]->backend->team_new(opened, spread.device_count, &spread.team, &test_error);
    if (status == ADANET_OK)
        status = learn(training, fixture, &spread, &learner);
    learner_free(learner);
    if (spread.team)
        opened[0]->backend->team_free(spread.team);
    for (int d = 0; d < spread.device_count; d++)
        device_close(opened[d]);
    return status;
}
