/* Every layer's and head's gradient against finite differences, and the loss against the heads'. */
#include <math.h>
#include <string.h>

#include "tests/adanet/heads/coverage.h"
#include "tests/subnetworks/layers/samples.h"
#include "tests/subnetworks/suite.h"
#include "tests/support/check.h"

#define PLAIN_SGD "'optimizer': {'name': 'sgd', 'weight_decay': 0}, "
#define TWO_NUMBERS "'inputs': [{'type': 'numeric', 'columns': ['n0', 'n1']}]"
#define EMBEDDED "{'type': 'embedding', 'name': 'e', 'columns': ['few'], 'units': 2}"
#define NOTHING "{'type': 'embedding', 'name': 'none', 'min_levels': 99}"

enum { ROWS = 5 };

struct probe {
    struct fixture *fixture;
    struct learner *learner;
    const uint32_t *rows;
};

/* Each step has the same number, and so the same dropout. */
static float step_from_start(const struct probe *probe, float learning_rate)
{
    assert_ok(learner_restore(probe->learner, probe->fixture->parameters, &test_error));
    return take_step(probe->learner, (struct training_step){7, ROWS, learning_rate, 0},
                     probe->rows);
}

static double slope_between(const struct probe *probe, size_t i, float reach)
{
    float *weight = &probe->fixture->parameters[i];
    float start = *weight;
    *weight = start + reach;
    double rise = step_from_start(probe, 0);
    *weight = start - reach;
    rise -= step_from_start(probe, 0);
    *weight = start;
    return rise / (2 * reach);
}

static void check_gradient(struct device *device, const char *heads, const char *spec)
{
    struct fixture *fixture = fixture_new(heads, quoted(PLAIN_SGD "%s", spec));
    fixture_scramble(fixture);
    struct probe probe = {fixture, new_learner(fixture, device), fixture_rows(fixture, ROWS)};
    /* The first step shows that nothing is left over for the second. */
    step_from_start(&probe, 1);
    double loss = step_from_start(&probe, 1);
    const float *after = saved_state(fixture, probe.learner);

    for (int t = 0; t < fixture->plan->tensor_count; t++) {
        const struct tensor *tensor = &fixture->plan->tensors[t];
        size_t count = tensor->flags & TENSOR_TRAINED ? tensor->rows * tensor->columns : 0;
        double largest = 0;
        for (size_t i = tensor->offset; i < tensor->offset + count; i++) {
            double got = fixture->parameters[i] - after[i];
            double tolerance = 2e-4 * (1 + loss) + 2e-3 * fabs(got);
            double want = slope_between(&probe, i, 1.0f / 256);
            if (!(fabs(got - want) <= tolerance)) /* a kink may lie within that reach */
                want = slope_between(&probe, i, 1.0f / 2048);
            if (!(fabs(got - want) <= tolerance))
                fail_msg("%s, %s: %s[%zu] has gradient %g, but the loss has slope %g", heads, spec,
                         tensor->name, i - tensor->offset, got, want);
            largest = fmax(largest, fabs(got) / tolerance);
        }
        if (count > 0 && largest < 5)
            fail_msg("%s, %s: the gradient of %s is too small to check", heads, spec, tensor->name);
    }
    learner_free(probe.learner);
    fixture_free(fixture);
}

static void test_gradients_of_every_kind_of_layer(void **state)
{
    struct device *device = fixture_device(*state);
    for (int i = 0; i < layer_sample_count(); i++)
        check_gradient(device, "r2", layer_sample(i));
    device_close(device);
}

static void test_gradients_of_graphs(void **state)
{
    static const char *const specs[] = {
        "'inputs': [{'type': 'embedding', 'units': 2, 'columns': ['few', 'n4'], 'codes': true}]",
        "'inputs': [{'type': 'piecewise', 'bins': 5, 'units': 2, 'columns': ['n1', 'n3']}]",
        "'inputs': [{'type': 'periodic', 'frequencies': 2, 'units': 5, 'columns': ['n1', 'n3']}]",
        "'inputs': [{'type': 'link', 'member': 'm'}, " EMBEDDED ", {'type': 'indicator', "
        "'max_levels': 3}], 'input_gain': true, 'input_dropout': 0.2",
        TWO_NUMBERS ", 'hidden_units': [5, 3], 'activation': 'relu', 'dropout': 0.2",
        TWO_NUMBERS ", 'hidden_units': [4, 1, 3], 'activation': 'silu'",
        TWO_NUMBERS ", 'hidden_units': [3], 'activation': 'tanh', 'dropout': 0.3",
        TWO_NUMBERS ", 'hidden_units': [3, 2], 'activation': 'selu'",
        TWO_NUMBERS ", 'layers': [{'type': 'layer_norm'}, {'type': 'dense', 'units': 4, "
                    "'activation': 'tanh'}, {'type': 'layer_norm'}, {'type': 'activation', "
                    "'activation': 'silu'}, {'type': 'gain'}, {'type': 'dropout', 'dropout': 0.3}]",
        /* Layers with several readers, one of which reads twice. */
        TWO_NUMBERS
        ", 'layers': [{'type': 'dense', 'name': 'a', 'units': 3, 'activation': 'silu'}, "
        "{'type': 'dense', 'name': 'b', 'units': 3, 'activation': 'tanh'}, "
        "{'type': 'gain', 'name': 'g', 'inputs': ['a']}, "
        "{'type': 'add', 'name': 's', 'inputs': ['a', 'b', 'g', 'input', 'a']}, "
        "{'type': 'concat', 'inputs': ['s', 'input', 'a', 's']}]",
        /* Gradients for only some columns, through layers that keep their places. */
        "'inputs': [{'type': 'numeric', 'name': 'x', 'columns': ['n0', 'n3']}, " EMBEDDED "], "
        "'layers': [{'type': 'activation', 'activation': 'tanh', 'name': 't'}, "
        "{'type': 'concat', 'name': 'c', 'inputs': ['e', 'x']}, "
        "{'type': 'add', 'name': 's', 'inputs': ['t', 'c']}, "
        "{'type': 'dense', 'name': 'd', 'units': 2, 'inputs': ['t']}, "
        "{'type': 'layer_norm', 'name': 'n', 'inputs': ['input']}, "
        "{'type': 'concat', 'inputs': ['x', 's', 'd', 'n']}]",
        /* Layers of no width, and what reads them. */
        "'inputs': [" NOTHING ", " EMBEDDED "], 'layers': [{'type': 'gain', 'inputs': ['none']}, "
        "{'type': 'layer_norm'}, {'type': 'dense', 'name': 'd', 'units': 2, 'activation': 'tanh'}, "
        "{'type': 'concat', 'inputs': ['d', 'none', 'input']}]",
    };
    struct device *device = fixture_device(*state);
    for (size_t i = 0; i < COUNT_OF(specs); i++)
        check_gradient(device, i % 2 ? "r2" : "r1", specs[i]);
    device_close(device);
}

static void test_gradients_of_images(void **state)
{
    static const char *const layers[] = {
        "{'type': 'conv', 'units': 2, 'size': 2, 'stride': 2, 'activation': 'silu'}",
        "{'type': 'conv', 'units': 1, 'size': 4, 'stride': 3}",
        "{'type': 'pool', 'method': 'mean', 'size': 3, 'padded': true}, {'type': 'global_pool'}",
        "{'type': 'conv', 'units': 2, 'padded': false, 'bias': false}, "
        "{'type': 'batch_norm', 'activation': 'silu'}",
        "{'type': 'batch_norm', 'name': 'b'}, {'type': 'add', 'inputs': ['a', 'b']}, "
        "{'type': 'conv', 'units': 1, 'size': 3, 'stride': 2}",
        /* Batch norm of columns, of which only some have a gradient. */
        "{'type': 'global_pool', 'name': 'g'}, {'type': 'numeric', 'name': 'x', 'columns': 'n0'}, "
        "{'type': 'concat', 'inputs': ['x', 'g']}, {'type': 'batch_norm'}",
    };
    struct device *device = fixture_device(*state);
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        check_gradient(device, "r2 grey",
                       quoted("'layers': [{'type': 'image', 'shift': 1, 'flip': true}, {'type': "
                              "'conv', 'name': 'a', 'units': 2, 'activation': 'tanh'}, %s]",
                              layers[i]));
    /* A small move of a gain cannot change which pixel is the largest. */
    check_gradient(device, "r2",
                   "'layers': [{'type': 'image'}, {'type': 'batch_norm', 'activation': 'silu'}, "
                   "{'type': 'pool', 'size': 3, 'padded': true}, {'type': 'pool'}, "
                   "{'type': 'global_pool', 'method': 'max'}]");
    device_close(device);
}

static const char *const head_cases[] = {
    "r2", "a2 weights",        "h3 offset", "b1",     "B1 weights offset",
    "c3", "C4 offset weights", "l3",        "c9 sum", "b1 r1 C3 l2 h1 weights offset",
};

static void test_gradients_of_heads(void **state)
{
    struct device *device = fixture_device(*state);
    for (size_t i = 0; i < COUNT_OF(head_cases); i++) {
        check_gradient(device, head_cases[i], TWO_NUMBERS);
        check_gradient(device, quoted("%s teacher", head_cases[i]),
                       TWO_NUMBERS ", 'distillation_weight': 0.5");
    }
    device_close(device);
}

static void test_every_head_is_among_the_cases(void **state)
{
    (void)state;
    struct head_coverage coverage = {0};
    for (size_t i = 0; i < COUNT_OF(head_cases); i++) {
        struct fixture *fixture = fixture_new(head_cases[i], TWO_NUMBERS);
        head_coverage_add(&coverage, &fixture->objective);
        fixture_free(fixture);
    }
    assert_every_head(&coverage, "test of its kernel in " __FILE__);
}

/* Logits that predict the targets for certain. */
static const float *perfect_teacher(struct fixture *fixture)
{
    const struct objective *objective = &fixture->objective;
    float *teacher = fixture_floats(fixture, TABLE_ROWS * objective->logit_count);
    for (int r = 0; r < TABLE_ROWS; r++) {
        for (const struct head *head = objective->heads; head->name; head++) {
            const float *targets =
                fixture->rows.targets + r * objective->target_count + head->first_target;
            float *logits = teacher + r * objective->logit_count + head->first_logit;
            for (int c = 0; c < head->logit_count; c++) {
                bool chosen = head->kind == TASK_MULTICLASS ? *targets == c : targets[c] == 1;
                logits[c] = head->kind == TASK_REGRESSION ? targets[c] : chosen ? 50 : -50;
            }
        }
    }
    return teacher;
}

static void check_loss(struct device *device, const char *heads, float stretch)
{
    enum { COUNT = 70 };
    struct fixture *fixture = fixture_new(heads, TWO_NUMBERS ", 'distillation_weight': 0.5");
    for (size_t i = 0; i < fixture->plan->parameter_span; i++)
        fixture->parameters[i] *= stretch;
    uint32_t rows[COUNT];
    for (int r = 0; r < COUNT; r++)
        rows[r] = (uint32_t)r;
    float *logits =
        run_layer(fixture, device, fixture->parameters, "logits", (struct row_list){rows, COUNT});
    for (int i = 0; fixture->feed.offset && i < COUNT * fixture->objective.logit_count; i++)
        logits[i] += fixture->feed.offset[i];
    struct labels labels = {COUNT, fixture->rows.targets, fixture->rows.weights, NULL};
    double want = objective_loss(&fixture->objective, logits, &labels, NULL);

    for (int taught = 0; taught < 2; taught++) {
        fixture->feed.teacher = taught ? perfect_teacher(fixture) : NULL;
        struct learner *learner = new_learner(fixture, device);
        assert_near(take_step(learner, (struct training_step){.row_count = COUNT}, rows),
                    taught ? 1.5 * want : want, 2e-6);
        learner_free(learner);
    }
    fixture_free(fixture);
}

static void test_the_loss_is_the_objective(void **state)
{
    struct device *device = fixture_device(*state);
    for (size_t i = 0; i < COUNT_OF(head_cases); i++) {
        check_loss(device, head_cases[i], 1);
        check_loss(device, head_cases[i], 1000);
    }
    device_close(device);
}

static void test_a_diverged_network_shows_in_its_loss(void **state)
{
    struct device *device = fixture_device(*state);
    for (size_t i = 0; i < COUNT_OF(head_cases); i++) {
        struct fixture *fixture =
            fixture_new(head_cases[i], TWO_NUMBERS ", 'hidden_units': [3], 'dropout': 0.5");
        fixture->parameters[0] = NAN;
        struct learner *learner = new_learner(fixture, device);
        assert_true(isnan(take_step(learner, (struct training_step){.row_count = ROWS},
                                    fixture_rows(fixture, ROWS))));
        learner_free(learner);
        fixture_free(fixture);
    }
    device_close(device);
}

int run_gradient_tests(void)
{
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(test_gradients_of_every_kind_of_layer),
        ON_EVERY_DEVICE(test_gradients_of_graphs),
        ON_EVERY_DEVICE(test_gradients_of_images),
        ON_EVERY_DEVICE(test_gradients_of_heads),
        cmocka_unit_test(test_every_head_is_among_the_cases),
        ON_EVERY_DEVICE(test_the_loss_is_the_objective),
        ON_EVERY_DEVICE(test_a_diverged_network_shows_in_its_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
