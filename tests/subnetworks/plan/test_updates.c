/* The optimizers against values worked out from their definitions in kinds.h. */
#include <string.h>

#include "tests/subnetworks/suite.h"
#include "tests/support/check.h"

/* y = w x + b, from w = 1 and b = 0, under squared loss on the one row x = 2, y = 1. The first
 * gradients are 4 for w and 2 for b; the rate is 0.1. */
static void check_two_steps(struct device *device, const char *settings, const double want[4])
{
    struct fixture *fixture = fixture_new(
        "r1", quoted("'inputs': [{'type': 'numeric', 'columns': ['n0'], 'squash': false}], "
                     "'initial_weights': {'logits.kernel': [1]}, %s",
                     settings));
    fixture->rows.numbers[0] = 2;
    fixture->rows.targets[0] = 1;
    struct learner *learner = new_learner(fixture, device);
    for (int s = 0; s < 2; s++) {
        take_step(learner, (struct training_step){s, 1, 0.1f, s ? 0.25f : 0}, &(uint32_t){0});
        assert_ok(learner_parameters(learner, fixture->parameters, &test_error));
        assert_near(fixture->parameters[tensor_named(fixture, "logits", "kernel")->offset],
                    want[2 * s], 1e-6);
        assert_near(fixture->parameters[tensor_named(fixture, "logits", "bias")->offset],
                    want[2 * s + 1], 1e-6);
    }
    learner_free(learner);
    fixture_free(fixture);
}

static void test_optimizers(void **state)
{
    static const struct {
        const char *settings;
        double want[4]; /* w and b after each step */
    } cases[] = {
        {"'optimizer': {'name': 'sgd'}", {0.6, -0.2, 0.6, -0.2}},
        {"'optimizer': {'name': 'sgd', 'weight_decay': 0.5}", {0.55, -0.2, 0.5625, -0.18}},
        {"'optimizer': {'name': 'sgd', 'clip_norm': 1}",
         {0.9105573, -0.04472136, 0.8211146, -0.08944272}},
        {"'optimizer': {'name': 'sgd', 'clip_norm': 5}", {0.6, -0.2, 0.6, -0.2}},
        {"'optimizer': {'name': 'sgd', 'weight_decay': 0.5}, 'logits': {'rate_multiplier': 0.5, "
         "'decay_multiplier': 2, 'l1': 1}",
         {0.7, -0.1, 0.555, -0.13}},
        {"'optimizer': {'name': 'sgd'}, 'weight_averaging': 0.1", {1, 0, 0.9, -0.05}},
        {"'optimizer': {'name': 'momentum', 'momentum': 0.5}", {0.6, -0.2, 0.4, -0.3}},
        {"'optimizer': {'name': 'adagrad', 'initial_accumulator': 9, 'epsilon': 0.5}",
         {0.9272727, -0.04871453, 0.8772905, -0.08493685}},
        {"'optimizer': {'name': 'adam', 'beta1': 0.5, 'beta2': 0.75, 'epsilon': 0.5, "
         "'weight_decay': 0.5}",
         {0.91, -0.08, 0.8244966, -0.154401}},
        {"'optimizer': {'name': 'adamw', 'beta1': 0.5, 'beta2': 0.75, 'epsilon': 0.5, "
         "'weight_decay': 0.5}",
         {0.8611111, -0.08, 0.7370486, -0.1514993}},
    };
    struct device *device = fixture_device(*state);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_two_steps(device, cases[i].settings, cases[i].want);
    device_close(device);
}

/* Steps from `parameters` with no gradient, as every row weighs nothing. */
static const float *state_after_decay(struct fixture *fixture, struct device *device)
{
    memset(fixture->rows.weights, 0, TABLE_ROWS * sizeof(float));
    struct learner *learner = new_learner(fixture, device);
    take_step(learner, (struct training_step){0, 1, 0.5f, 0}, &(uint32_t){0});
    const float *after = saved_state(fixture, learner);
    learner_free(learner);
    return after;
}

static void test_biases_and_norms_do_not_decay(void **state)
{
    static const struct {
        const char *layer, *role;
        double factor;
    } cases[] = {
        {"w", "slopes", 0.5}, {"w", "bias", 1},      {"p", "frequency", 0.5},   {"p", "phase", 1},
        {"p", "kernel", 0.5}, {"p", "bias", 1},      {"g", "gain", 0.75},       {"n", "gain", 1},
        {"n", "bias", 1},     {"logits", "bias", 1}, {"logits", "kernel", 0.5},
    };
    struct device *device = fixture_device(*state);
    struct fixture *fixture = fixture_new(
        "r1 weights",
        "'inputs': [{'type': 'piecewise', 'name': 'w'}, {'type': 'periodic', 'name': 'p'}], "
        "'layers': [{'type': 'gain', 'name': 'g', 'decay_multiplier': 0.5}, "
        "{'type': 'layer_norm', 'name': 'n'}], 'optimizer': {'name': 'adamw', 'weight_decay': 1}");
    fixture_scramble(fixture);
    const float *after = state_after_decay(fixture, device);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t at = tensor_named(fixture, cases[i].layer, cases[i].role)->offset;
        assert_near(after[at] / fixture->parameters[at], cases[i].factor, 1e-6);
    }
    fixture_free(fixture);
    device_close(device);
}

static void test_embeddings_change_only_where_used(void **state)
{
    struct device *device = fixture_device(*state);
    struct fixture *fixture = fixture_new(
        "r1", "'inputs': [{'type': 'embedding', 'name': 'e', 'columns': ['many'], 'units': 3}], "
              "'optimizer': {'name': 'adamw', 'weight_decay': 0.5}");
    const uint32_t codes[] = {4, 9, 4, 30, 30, 9};
    for (size_t r = 0; r < COUNT_OF(codes); r++)
        fixture->rows.codes[r * CATEGORIES + 1] = codes[r];
    struct learner *learner = new_learner(fixture, device);
    take_step(learner, (struct training_step){0, 3, 0.1f, 0}, (uint32_t[]){0, 1, 2});
    const float *first = saved_state(fixture, learner);
    take_step(learner, (struct training_step){1, 3, 0.1f, 0}, (uint32_t[]){3, 4, 5});
    const float *second = saved_state(fixture, learner);

    /* A level used twice still takes one of Adam's first steps, which is as long as the rate. */
    double move = first[4 * 3] - 0.95 * fixture->parameters[4 * 3];
    assert_near(move * move, 0.01, 1e-6);
    size_t span = fixture->plan->parameter_span;
    for (size_t part = 0; part < learner_state_size(fixture->plan); part += span)
        for (size_t i = 0; i < 40 * 3; i++)
            assert_int_equal(second[part + i] != first[part + i], i / 3 == 9 || i / 3 == 30);
    learner_free(learner);
    fixture_free(fixture);
    device_close(device);
}

static void test_bags_change_only_where_used(void **state)
{
    struct device *device = fixture_device(*state);
    for (size_t units = 1; units <= 3; units += 2) {
        struct fixture *fixture = fixture_new(
            "r1", quoted("'inputs': [{'type': 'bag', 'columns': ['long'], 'units': %zu, "
                         "'spread': 1}], 'optimizer': {'name': 'adamw', 'weight_decay': 0.5}",
                         units));
        struct learner *learner = new_learner(fixture, device);
        take_step(learner, (struct training_step){0, 1, 0.1f, 0}, (uint32_t[]){19});
        const float *first = saved_state(fixture, learner);
        take_step(learner, (struct training_step){1, 1, 0.1f, 0}, (uint32_t[]){39});
        const float *second = saved_state(fixture, learner);

        bool is_used[700] = {false};
        struct bag bag = fixture->rows.bags[39 * BAGS + 1];
        assert_int_equal(bag.count, 300);
        for (uint32_t i = 0; i < bag.count; i++)
            is_used[fixture->rows.terms[bag.first + i].index] = true;
        size_t span = fixture->plan->parameter_span;
        for (size_t part = 0; part < learner_state_size(fixture->plan); part += span)
            for (size_t i = 0; i < COUNT_OF(is_used) * units; i++)
                assert_int_equal(second[part + i] != first[part + i], is_used[i / units]);
        learner_free(learner);
        fixture_free(fixture);
    }
    device_close(device);
}

int run_update_tests(void)
{
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(test_optimizers),
        ON_EVERY_DEVICE(test_biases_and_norms_do_not_decay),
        ON_EVERY_DEVICE(test_embeddings_change_only_where_used),
        ON_EVERY_DEVICE(test_bags_change_only_where_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
