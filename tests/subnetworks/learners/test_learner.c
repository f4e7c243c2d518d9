/* What must not change a bit, and what must not allocate. */
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "tests/subnetworks/suite.h"
#include "tests/support/check.h"

#define EVERYTHING                                                                              \
    "'inputs': [{'type': 'numeric'}, {'type': 'indicator', 'max_levels': 3}, {'type': 'link', " \
    "'member': 'm'}, {'type': 'embedding', 'units': 3}, {'type': 'piecewise', 'units': 2}, "    \
    "{'type': 'bag', 'units': 2, 'dropout': 0.2}, "                                             \
    "{'type': 'periodic', 'columns': ['n0', 'n1']}], 'input_gain': true, 'layers': ["           \
    "{'type': 'dense', 'units': 37, 'activation': 'silu', 'dropout': 0.1}, "                    \
    "{'type': 'layer_norm'}, {'type': 'dense', 'units': 9, 'activation': 'relu'}], "            \
    "'weight_averaging': 0.1, 'batch_size': 16, "                                               \
    "'optimizer': {'name': 'adamw', 'weight_decay': 0.1, 'clip_norm': 1}"

enum { STEPS = 6, BATCH = 16, LOGITS = 4 };

struct course {
    struct training_step steps[STEPS];
    size_t starts[STEPS + 1];
    const uint32_t *rows;
    float losses[STEPS], logits[STEPS * BATCH * LOGITS];
};

static struct course new_course(struct fixture *fixture)
{
    struct course course = {.rows = fixture_rows(fixture, STEPS * BATCH)};
    for (int s = 0; s < STEPS; s++) {
        course.steps[s] = (struct training_step){s, s == 2 ? 5 : BATCH, 0.01f, s % 2 ? 0.5f : 0};
        course.starts[s + 1] = course.starts[s] + (size_t)course.steps[s].row_count;
    }
    return course;
}

static void follow(struct fixture *fixture, struct learner *learner, struct course *course,
                   int first, int end)
{
    size_t start = course->starts[first];
    struct tap tap = {fixture->spec->layer_count - 1, course->logits + start * LOGITS};
    struct training_slice slice = {course->steps + first,  end - first, course->rows + start,
                                   course->losses + first, &tap,        1};
    assert_ok(learner_train(learner, &slice, &test_error));
}

static void test_slices_scoring_and_restarts_change_no_bit(void **state)
{
    struct device *device = fixture_device(*state);
    struct fixture *fixture = fixture_new("c3 r1 weights offset teacher", EVERYTHING);
    struct course whole = new_course(fixture);
    struct course cut = whole;
    struct learner *learner = new_learner(fixture, device);
    long before = allocations;
    follow(fixture, learner, &whole, 0, STEPS);
    assert_int_equal(allocations, before);
    const float *want = saved_state(fixture, learner);
    learner_free(learner);

    learner = new_learner(fixture, device);
    follow(fixture, learner, &cut, 0, 2);
    struct tap tap = {fixture->spec->layer_count - 1, fixture_floats(fixture, 20 * LOGITS)};
    assert_ok(learner_run(learner, (struct row_list){NULL, 20}, tap, &test_error));
    follow(fixture, learner, &cut, 2, 3);
    const float *saved = saved_state(fixture, learner);
    learner_free(learner);
    learner = new_learner(fixture, device);
    assert_ok(learner_restore(learner, saved, &test_error));
    follow(fixture, learner, &cut, 3, STEPS);

    assert_memory_equal(saved_state(fixture, learner), want,
                        learner_state_size(fixture->plan) * sizeof *want);
    assert_memory_equal(cut.losses, whole.losses, sizeof cut.losses);
    assert_memory_equal(cut.logits, whole.logits, sizeof cut.logits);
    assert_memory_not_equal(want, saved, sizeof *want * fixture->plan->parameter_span);

    /* Scoring gives what the frozen network will. */
    assert_ok(learner_run(learner, (struct row_list){NULL, 20}, tap, &test_error));
    assert_ok(learner_parameters(learner, fixture->parameters, &test_error));
    assert_memory_equal(
        run_layer(fixture, device, fixture->parameters, "logits", (struct row_list){NULL, 20}),
        tap.values, sizeof(float) * 20 * LOGITS);
    learner_free(learner);
    fixture_free(fixture);
    device_close(device);
}

static void test_taps_show_what_a_step_saw(void **state)
{
    (void)state;
    struct device *device = fixture_device("plain");
    struct fixture *fixture = fixture_new("c4 offset", "'hidden_units': [5], 'batch_size': 16");
    struct course course = new_course(fixture);
    for (int s = 0; s < STEPS - 1; s++)
        course.steps[s].learning_rate = 0;
    struct learner *learner = new_learner(fixture, device);
    follow(fixture, learner, &course, 0, STEPS);
    struct row_list rows = {(uint32_t *)course.rows, course.starts[STEPS]};
    assert_memory_equal(run_layer(fixture, device, fixture->parameters, "logits", rows),
                        course.logits, rows.count * LOGITS * sizeof(float));

    course.steps[0].row_count = BATCH + 1;
    struct training_slice slice = {course.steps, 1, course.rows, .losses = course.losses};
    assert_refused(learner_train(learner, &slice, &test_error), ADANET_ERR_USAGE, "1 to 16");
    learner_free(learner);
    fixture_free(fixture);
    device_close(device);
}

static void check_batches(struct device *device, const char *heads, const char *spec, size_t count)
{
    struct fixture *fixture = fixture_new(heads, spec);
    size_t width = (size_t)fixture->objective.logit_count;
    const float *all =
        run_layer(fixture, device, fixture->parameters, "logits", (struct row_list){NULL, count});
    uint32_t items[11];
    for (size_t size = 1; size <= COUNT_OF(items); size += 1 + size / 2) {
        for (size_t r = 0; r < size; r++)
            items[r] = (uint32_t)((count - 1 + 37 * r * size) % count);
        const float *some = run_layer(fixture, device, fixture->parameters, "logits",
                                      (struct row_list){items, size});
        for (size_t r = 0; r < size; r++)
            assert_memory_equal(some + r * width, all + items[r] * width, width * sizeof *all);
    }
    fixture_free(fixture);
}

static void test_a_prediction_is_the_same_in_any_batch(void **state)
{
    struct device *device = fixture_device(*state);
    check_batches(device, "b1", EVERYTHING, 200);
    check_batches(device, "c26", "'hidden_units': [270], 'activation': 'selu'", 14);
    device_close(device);
}

/* The kernels under test, with a count of the calls that did only a part of a product. */
static struct isa watched;
static kernel *watched_product;
static atomic_int parts_done;

static void watch_product(const struct op *op, const struct op_call *call)
{
    parts_done += call->part_count > 1;
    watched_product(op, call);
}

static void install_watched(struct kernels *kernels)
{
    watched.install(kernels);
    watched_product = kernels->run[OP_PRODUCT];
    kernels->run[OP_PRODUCT] = watch_product;
}

static const float *train_briefly(struct fixture *fixture, struct device *device, int batch)
{
    struct learner *learner = new_learner(fixture, device);
    for (int s = 0; s < 2; s++)
        take_step(learner, (struct training_step){s, batch, 0.01f, 0},
                  fixture_rows(fixture, (size_t)batch));
    const float *after = saved_state(fixture, learner);
    learner_free(learner);
    return after;
}

static const float *train_on_threads(struct fixture *fixture, int threads, int batch)
{
    struct pool *pool = NULL;
    struct device *device = NULL;
    assert_ok(pool_new(threads, &pool, &test_error));
    struct isa isa = {"watched", .install = install_watched, .has_bf16 = watched.has_bf16};
    assert_ok(cpu_open(&isa, pool, &device, &test_error));
    while (threads > 1 && !pool_has_idle(pool))
        sched_yield();
    parts_done = 0;
    const float *after = train_briefly(fixture, device, batch);
    assert_int_equal(parts_done > 0, threads > 1);
    device_close(device);
    pool_free(pool);
    return after;
}

static void test_threads_change_no_bit(void **state)
{
    watched = fixture_isa(*state);
    struct fixture *fixture =
        fixture_new("c10", "'hidden_units': [430, 410], 'activation': 'silu', 'dropout': 0.1, "
                           "'optimizer': 'adam', 'batch_size': 128, 'mixed_precision': true");
    for (int batch = 37; batch < 128; batch += 70) {
        const float *want = train_on_threads(fixture, 1, batch);
        for (int threads = 2; threads <= 5; threads += 3)
            assert_memory_equal(train_on_threads(fixture, threads, batch), want,
                                learner_state_size(fixture->plan) * sizeof *want);
    }
    fixture_free(fixture);
}

static struct kernels whole;

static void run_in_parts(const struct op *op, const struct op_call *call)
{
    struct op_call part = *call;
    part.part_count = 3;
    for (part.part = 0; part.part < part.part_count; part.part++, parts_done++)
        whole.run[op->kind](op, &part);
}

static void install_curves_in_parts(struct kernels *kernels)
{
    watched.install(kernels);
    whole = *kernels;
    kernels->run[OP_PIECEWISE] = kernels->run[OP_PIECEWISE_GRADIENT] = run_in_parts;
}

/* The fixture has too few numbers for threads to share its curves. */
static void test_curves_in_parts_change_no_bit(void **state)
{
    watched = fixture_isa(*state);
    struct fixture *fixture = fixture_new(
        "b1", "'inputs': [{'type': 'piecewise'}], 'hidden_units': [9], 'batch_size': 200");
    const float *want = train_on_threads(fixture, 1, 200);
    struct device *device = NULL;
    struct isa isa = {"parted", .install = install_curves_in_parts, .has_bf16 = watched.has_bf16};
    assert_ok(cpu_open(&isa, NULL, &device, &test_error));
    assert_memory_equal(train_briefly(fixture, device, 200), want,
                        learner_state_size(fixture->plan) * sizeof *want);
    assert_true(parts_done > 0);
    device_close(device);
    fixture_free(fixture);
}

static void test_mixed_precision_rounds_only_in_training(void **state)
{
    struct device *device = fixture_device(*state);
    float trained[2][BATCH * LOGITS], predicted[2][BATCH * LOGITS];
    for (int mixed = 0; mixed <= 1; mixed++) {
        struct fixture *fixture =
            fixture_new("c4", quoted("'hidden_units': [40, 30], 'mixed_precision': %s",
                                     mixed ? "true" : "false"));
        struct course course = new_course(fixture);
        struct learner *learner = new_learner(fixture, device);
        struct tap tap = {fixture->spec->layer_count - 1, predicted[mixed]};
        assert_ok(learner_run(learner, (struct row_list){NULL, BATCH}, tap, &test_error));
        follow(fixture, learner, &course, 0, 1);
        memcpy(trained[mixed], course.logits, sizeof *trained);
        learner_free(learner);
        fixture_free(fixture);
    }
    assert_memory_equal(predicted[0], predicted[1], sizeof *predicted);
    assert_memory_not_equal(trained[0], trained[1], sizeof *trained);
    for (int i = 0; i < BATCH * LOGITS; i++)
        assert_near(trained[1][i], trained[0][i], 0.02);
    device_close(device);
}

/* Everything that allocates, from a spec to a prediction. */
static adanet_status build_and_run(const struct fixture *fixture, float *logits)
{
    struct device *device = NULL;
    struct plan *plan = NULL;
    struct learner *learner = NULL;
    struct network *network = NULL;
    struct workspace *workspace = NULL;
    adanet_error *err = &test_error;
    struct tap tap = {fixture->spec->layer_count - 1, logits};
    adanet_status status = device_open("cpu", NULL, NULL, &device, err);
    if (status == ADANET_OK)
        status = plan_compile(fixture->spec, &fixture->encoder, &fixture->objective,
                              &(int){LINK_WIDTH}, &plan, err);
    if (status == ADANET_OK)
        status = learner_new(plan, device, &fixture->feed, fixture->parameters, 0, &learner, err);
    if (status == ADANET_OK)
        status = network_new(plan, device, fixture->parameters, &network, err);
    if (status == ADANET_OK)
        status = workspace_new(device, &workspace, err);
    for (size_t rows = 1; status == ADANET_OK && rows <= 2; rows++)
        status = network_run(network, workspace, &fixture->feed, (struct row_list){NULL, rows},
                             &tap, 1, err);
    workspace_free(workspace);
    network_free(network);
    learner_free(learner);
    plan_free(plan);
    device_close(device);
    return status;
}

static void test_every_allocation_may_fail(void **state)
{
    (void)state;
    struct fixture *fixture = fixture_new("C3 r1", EVERYTHING);
    float logits[2 * LOGITS];
    long start = allocations;
    assert_ok(build_and_run(fixture, logits));
    long count = allocations - start;
    assert_true(count > 10);
    for (long n = 0; n < count; n++) {
        failing_allocation = allocations + n;
        assert_refused(build_and_run(fixture, logits), ADANET_ERR_NOMEM, "out of memory");
    }
    fixture_free(fixture);
}

int run_learner_tests(void)
{
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(test_slices_scoring_and_restarts_change_no_bit),
        cmocka_unit_test(test_taps_show_what_a_step_saw),
        ON_ISA(test_a_prediction_is_the_same_in_any_batch, "plain"),
        ON_OUR_KERNELS(test_a_prediction_is_the_same_in_any_batch),
        ON_OUR_KERNELS(test_curves_in_parts_change_no_bit),
        ON_ISA(test_threads_change_no_bit, "avx2"),
        ON_ISA(test_threads_change_no_bit, "avx512"),
        ON_ISA(test_threads_change_no_bit, "avx512bf16"),
        ON_ISA(test_threads_change_no_bit, "avx2 with bf16"),
        ON_ISA(test_mixed_precision_rounds_only_in_training, "avx512bf16"),
        ON_ISA(test_mixed_precision_rounds_only_in_training, "plain with bf16"),
        cmocka_unit_test(test_every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
