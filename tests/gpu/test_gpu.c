/* What must hold on any GPU, and so on the stand-in: groups, streams, copies, sums and searches.
 * The kernels' own cases are in tests/adanet/compute and tests/subnetworks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gpu/group.h"
#include "tests/search/harness.h"
#include "tests/support/check.h"

static void assert_groups_near(const struct group *got, const struct group *want, double tolerance)
{
    assert_true(want->outcomes[LANES - 1].hidden[HIDDEN] != 0 && want->outcomes[0].losses[1] > 0);
    assert_all_near(got->outcomes, want->outcomes, sizeof want->outcomes, tolerance);
    assert_all_near(got->states, want->states,
                    LANES * want->fixture->plan->code.state_size * sizeof(float), tolerance);
}

/* Step 3 is short, for one network or for all. */
static void train(struct group *group, struct fixture *fixture, const char *name, int short_lanes)
{
    struct device *device = fixture_device(name);
    assert_ok(group_open(group, fixture, device));
    for (int n = LANES - short_lanes; n < LANES; n++)
        group->steps[n][3].row_count = 5;
    assert_ok(group_submit(group, 0, STEPS));
    assert_ok(group_finish(group));
    group_close(group);
    device_close(device);
}

static void test_a_group_trains_as_on_the_cpu(void **state)
{
    (void)state;
    static struct group want, got;
    struct fixture *fixture = group_fixture();
    for (int short_lanes = 0; short_lanes <= LANES; short_lanes++) {
        train(&want, fixture, "plain", short_lanes);
        train(&got, fixture, "cuda", short_lanes);
        assert_groups_near(&got, &want, 1e-4);
    }
    train(&got, fixture, "cuda+tf32", LANES);
    assert_groups_near(&got, &want, 2e-2);
    fixture_free(fixture);
}

/* A new step is launched piece by piece and later ones as graphs, so this also compares the two. */
static void test_streams_and_cuts_change_no_bit(void **state)
{
    (void)state;
    static struct group want, groups[3];
    struct fixture *fixture = group_fixture();
    train(&want, fixture, "cuda", 0);
    struct device *device = fixture_device("cuda");
    for (size_t g = 0; g < COUNT_OF(groups); g++)
        assert_ok(group_open(&groups[g], fixture, device));
    for (int s = 0; s < STEPS; s++)
        for (int g = 0; g < (int)COUNT_OF(groups); g++)
            if (s % (g + 1) == 0)
                assert_ok(group_submit(&groups[g], s, MIN(s + g + 1, STEPS)));
    for (size_t g = 0; g < COUNT_OF(groups); g++) {
        assert_ok(group_finish(&groups[g]));
        assert_groups_near(&groups[g], &want, 0);
        group_close(&groups[g]);
    }
    device_close(device);
    fixture_free(fixture);
}

static void check_long_batch(const char *spec)
{
    enum { ROWS = 600, TERMS = 100 };
    struct fixture *fixture = fixture_new(
        "c40 r1",
        quoted("%s, 'batch_size': %d, 'optimizer': {'name': 'sgd', 'clip_norm': 0.5}", spec, ROWS));
    fixture_scramble(fixture);
    for (uint32_t i = 0; i < TABLE_ROWS * BAGS; i++)
        fixture->rows.bags[i] = (struct bag){i % 7, TERMS, i};
    for (uint32_t i = 0; i < TERMS + 7; i++)
        fixture->rows.terms[i] = (struct term){2 * i, 0.1f};
    struct training_slice slice = {&(struct training_step){0, ROWS, 1, 0}, 1,
                                   .rows = fixture_rows(fixture, ROWS)};
    size_t size = learner_state_size(fixture->plan);
    float *states[2], losses[2];
    for (int on_gpu = 0; on_gpu <= 1; on_gpu++) {
        struct device *device = fixture_device(on_gpu ? "cuda" : "plain");
        struct learner *learner = NULL;
        states[on_gpu] = fixture_floats(fixture, size);
        slice.losses = &losses[on_gpu];
        assert_ok(learner_new(fixture->plan, device, &fixture->feed, fixture->parameters, 0,
                              &learner, &test_error));
        assert_ok(learner_train(learner, &slice, &test_error));
        assert_ok(learner_save(learner, states[on_gpu], &test_error));
        learner_free(learner);
        device_close(device);
    }
    assert_near(losses[1], losses[0], 1e-5);
    assert_all_near(states[1], states[0], size * sizeof(float), 1e-6);
    fixture_free(fixture);
}

/* More rows than a block has threads, and more terms than it can list at once. */
static void test_a_long_batch_trains_as_on_the_cpu(void **state)
{
    (void)state;
    check_long_batch("'inputs': [{'type': 'embedding', 'units': 2}, {'type': 'bag', 'units': 9}, "
                     "{'type': 'piecewise', 'bins': 256, 'units': 1}], 'hidden_units': [5]");
    check_long_batch("'layers': [{'type': 'image', 'shift': 1}, {'type': 'conv', 'units': 2}, "
                     "{'type': 'batch_norm'}, {'type': 'pool', 'method': 'mean'}, {'type': 'conv', "
                     "'units': 3}]");
}

/* ---- Several devices ---- */

enum { WORDS = 1000, MOST_GPUS = 3 };

struct rig {
    struct device *devices[MOST_GPUS];
    int count;
    const struct backend *backend;
    struct place places[MOST_GPUS];
};

/* Opens as many GPUs as there are, up to three, or the first again for the `fewest` devices.
 * Word i of device d is i + 1000 d. */
static struct rig rig_open(int fewest)
{
    static const char *const names[MOST_GPUS] = {"cuda:0", "cuda:1", "cuda:2"};
    struct rig rig = {.devices[0] = fixture_device(names[0]), .count = 1};
    while (rig.count < MOST_GPUS && device_open(names[rig.count], NULL, NULL,
                                                &rig.devices[rig.count], &test_error) == ADANET_OK)
        rig.count++;
    if (rig.count < MOST_GPUS)
        assert_contains(test_error.message, "there is no cuda:");
    while (rig.count < fewest)
        rig.devices[rig.count++] = fixture_device(names[0]);
    rig.backend = rig.devices[0]->backend;
    for (int d = 0; d < rig.count; d++) {
        struct place *place = &rig.places[d];
        float words[WORDS];
        for (int i = 0; i < WORDS; i++)
            words[i] = (float)(i + 1000 * d);
        assert_ok(rig.backend->queue_new(rig.devices[d], &place->queue, &test_error));
        assert_ok(rig.backend->allocate(rig.devices[d], WORDS, &place->memory, &test_error));
        assert_ok(rig.backend->upload(place->queue, place->memory, 0, words, WORDS, &test_error));
    }
    return rig;
}

static void rig_close(struct rig *rig)
{
    for (int d = 0; d < rig->count; d++) {
        rig->backend->queue_free(rig->places[d].queue);
        rig->backend->release(rig->devices[d], rig->places[d].memory);
        device_close(rig->devices[d]);
    }
}

/* Starts a job that doubles every word, and leaves it pending. */
static void start_doubling(const struct rig *rig, int device)
{
    static const struct op op = {
        OP_MAP, WORDS,
        .map = {.in = {.space = SPACE_SCRATCH},
                .epilogue = {.out = {.space = SPACE_SCRATCH}, .accumulate = true}}};
    struct region regions[SPACE_SCRATCH + 1] = {[SPACE_SCRATCH].memory =
                                                    rig->places[device].memory};
    struct job job = {
        .programs = &(struct program){&op, 1},
        .program_count = 1,
        .regions = regions,
        .region_count = COUNT_OF(regions),
        .capacity = 1,
        .lanes = &(struct lane){.steps = &(struct training_step){.row_count = 1}},
        .lane_count = 1,
        .step_count = 1,
    };
    assert_ok(rig->backend->submit(rig->places[device].queue, &job, &test_error));
}

static float word_at(const struct rig *rig, int device, size_t offset)
{
    float word = 0;
    const struct place *place = &rig->places[device];
    assert_ok(rig->backend->download(place->queue, place->memory, offset, &word, 1, &test_error));
    return word;
}

static void test_a_copy_takes_its_turn_in_both_queues(void **state)
{
    (void)state;
    for (int first_read = 0; first_read < 2; first_read++) {
        struct rig rig = rig_open(2);
        struct place to = rig.places[1], from = rig.places[0];
        to.offset = 10;
        from.offset = 100;
        start_doubling(&rig, 0);
        assert_ok(rig.backend->copy(to, from, 5, &test_error));
        start_doubling(&rig, 0);
        word_at(&rig, first_read, 0);
        assert_near(word_at(&rig, 0, 100), 400, 0);
        for (size_t i = 9; i <= 15; i++)
            assert_near(word_at(&rig, 1, i), i >= 10 && i < 15 ? 2 * (i + 90) : i + 1000, 0);
        rig_close(&rig);
    }
}

static void test_a_sum_reaches_every_device(void **state)
{
    (void)state;
    struct rig rig = rig_open(1);
    int count = rig.count;
    struct team *team = NULL;
    struct device *twice[] = {rig.devices[0], rig.devices[0]};
    adanet_status status = rig.backend->team_new(twice, 2, &team, &test_error);
    if (count == 1 && status != ADANET_OK && strstr(test_error.message, "needs NCCL")) {
        rig_close(&rig);
        print_message("skipped: there is only one GPU, and no NCCL\n");
        skip();
    }
    assert_refused(status, ADANET_ERR_USAGE, "twice");
    assert_ok(rig.backend->team_new(rig.devices, count, &team, &test_error));
    for (int d = 0; d < count; d++) {
        start_doubling(&rig, d);
        rig.places[d].offset = 1;
    }
    assert_ok(rig.backend->all_reduce(team, rig.places, WORDS - 2, &test_error));
    for (int d = count - 1; d >= 0; d--) {
        assert_near(word_at(&rig, d, 1), 2 * count + 1000 * count * (count - 1), 0);
        assert_near(word_at(&rig, d, WORDS - 2), 1996 * count + 1000 * count * (count - 1), 0);
        assert_near(word_at(&rig, d, 0), 2000 * d, 0);
        assert_near(word_at(&rig, d, WORDS - 1), 1998 + 2000 * d, 0);
    }
    rig.backend->team_free(team);
    rig_close(&rig);
}

/* ---- Searches ---- */

/* The loss of a saved model on its own training rows. */
static double evaluate_on(const char *device, struct attempt attempt)
{
    adanet_model *model = NULL;
    adanet_table *table = NULL;
    char *text = NULL;
    assert_ok(adanet_model_load(model_file(attempt.run), &model, &test_error));
    assert_ok(adanet_table_from_files(&attempt.data, 1, &table, &test_error));
    assert_refused(adanet_model_evaluate(model, table, quoted("{'device': 'cuda:99'}"), NULL, &text,
                                         &test_error),
                   ADANET_ERR_USAGE, "there is no cuda:99");
    assert_ok(adanet_model_evaluate(model, table, quoted("{'device': '%s'}", device), NULL, &text,
                                    &test_error));
    cJSON *result = cJSON_Parse(text);
    double loss = json_number(result, "loss", NAN);
    cJSON_Delete(result);
    adanet_free(text);
    adanet_table_free(table);
    adanet_model_free(model);
    return loss;
}

static void check_search(enum toy toy, const char *keys)
{
    struct attempt attempt = {"on-cpu", .data = toy_file(toy, 120, 1)};
    assert_ok(try_search(attempt, "%s", keys));
    double loss = summary_number("adanet_loss"), candidates = summary_number("subnetworks");
    double score = evaluate_on("cpu", attempt);

    attempt.run = "on-gpu";
    assert_ok(try_search(attempt, "%s, 'device': 'GPU', 'threads': 3", keys));
    assert_near(summary_number("adanet_loss"), loss, 2e-3);
    assert_near(summary_number("subnetworks"), candidates, 0);
    assert_near(evaluate_on("cpu", attempt), score, 2e-3);
    assert_near(evaluate_on("cuda", attempt), evaluate_on("cpu", attempt), 1e-5);

    uint64_t hash = model_hash("on-gpu");
    assert_ok(try_search(attempt, "%s, 'device': 'cuda:0', 'threads': 1", keys));
    assert_int_equal(model_hash("on-gpu"), hash);
}

static void test_the_classic_search(void **state)
{
    (void)state;
    check_search(TOY_CLASSES, "'preset': 'classic', 'max_iterations': 2, "
                              "'max_iteration_steps': 70, 'batch_size': 16");
}

static void test_the_default_search(void **state)
{
    (void)state;
    check_search(TOY_REGRESSION, "'folds': 2, 'max_iterations': 2, 'max_iteration_steps': 8");
}

/* An argument is a pattern for the names of the tests to run. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_group_trains_as_on_the_cpu),
        cmocka_unit_test(test_streams_and_cuts_change_no_bit),
        cmocka_unit_test(test_a_long_batch_trains_as_on_the_cpu),
        cmocka_unit_test(test_a_copy_takes_its_turn_in_both_queues),
        cmocka_unit_test(test_a_sum_reaches_every_device),
        cmocka_unit_test(test_the_classic_search),
        cmocka_unit_test(test_the_default_search),
    };
    return getenv("ADANET_MODULE_PATH") ? cmocka_run_group_tests(tests, NULL, NULL) : 77;
}
