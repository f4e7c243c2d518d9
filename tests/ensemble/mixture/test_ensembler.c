/* An ensembler's settings, a mixture's values, and the optimizers that train them. */
#include <math.h>
#include <string.h>

#include "adanet/base/random.h"
#include "ensemble/mixture/trainer.h"
#include "tests/adanet/heads/toy_task.h"

#include "tests/support/check.h"

struct fixture {
    struct toy_task task;
    struct ensembler ensembler;
};

static int set_up(void **state)
{
    static struct fixture fixture;
    toy_task_begin(&fixture.task, "r", 1);
    assert_ok(toy_task_make_heads(&fixture.task, "{}"));
    *state = &fixture;
    return 0;
}

static int tear_down(void **state)
{
    toy_task_free(&((struct fixture *)*state)->task);
    return 0;
}

/* Reads over defaults in which everything that could contradict a config is on. */
static adanet_status read_config(struct fixture *fixture, const char *text)
{
    fixture->ensembler = (struct ensembler){
        .label = "inherited",
        .mixture_weights = WEIGHTS_SOLVED,
        .adanet_lambda = NAN,
        .use_bias = true,
        .non_negative = true,
        .mixture_weight_initializer = NAN,
        .ridge = 0.5,
        .optimizer = optimizer_defaults,
    };
    cJSON *json = parsed("%s", text);
    adanet_status status = ensembler_read(json, "ensemblers[0]", &fixture->task.arena,
                                          &fixture->ensembler, &test_error);
    cJSON_Delete(json);
    return status;
}

static void test_settings_follow_from_each_other(void **state)
{
    struct fixture *fixture = *state;
    const struct ensembler *got = &fixture->ensembler;
    assert_ok(read_config(fixture, "'mean'"));
    assert_string_equal(got->label, "mean");
    assert_true(got->mixture_weights == WEIGHTS_FIXED && got->adanet_lambda == 0 && !got->use_bias);

    assert_ok(
        read_config(fixture, "{'optimizer': 'sgd', 'adanet_beta': 'auto', 'adanet_lambda': 2}"));
    assert_string_equal(got->label, "complexity_regularized");
    assert_true(got->mixture_weights == WEIGHTS_TRAINED && got->optimizer.name == OPTIMIZER_SGD);
    assert_true(isnan(got->adanet_beta) && got->adanet_lambda == 2);
    assert_true(got->use_bias && !got->non_negative && got->ridge == 0);
}

static void test_contradictions_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"'meen'", "mean"},
        {"7", "ensemblers[0]"},
        {"{'adanet_lamda': 1}", "adanet_lambda"},
        {"{'adanet_lambda': -1}", "ensemblers[0].adanet_lambda"},
        {"{'adanet_beta': -1}", "ensemblers[0].adanet_beta"},
        {"{'ridge': 'some'}", "ensemblers[0].ridge"},
        {"{'label': ''}", "ensemblers[0].label"},
        {"{'name': 'mean', 'adanet_lambda': 'auto'}", "adanet_lambda: the mean ensembler"},
        {"{'name': 'mean', 'optimizer': 'sgd'}", "optimizer: the mean ensembler"},
        {"{'mixture_weights': 'fixed', 'mixture_weight_type': 'matrix'}", "fixed at zero"},
        {"{'mixture_weights': 'fixed', 'mixture_weight_initializer': 0}", "fixed at zero"},
        {"{'mixture_weights': 'solved', 'optimizer': 'sgd'}", "optimizer: needs"},
        {"{'optimizer': 'sgd', 'non_negative': true}", "non_negative: needs"},
        {"{'mixture_weights': 'fixed', 'ridge': 1}", "ridge: needs"},
        {"{'optimizer': {'schedule': 'piecewise'}}", "ensemblers[0].optimizer"},
    };
    for (size_t c = 0; c < COUNT_OF(cases); c++)
        assert_refused(read_config(*state, cases[c][0]), ADANET_ERR_USAGE, cases[c][1]);
}

static void test_settings_read_back_over_other_defaults(void **state)
{
    static const char *const cases[] = {
        "{}",
        "{'name': 'mean', 'label': 'plain'}",
        ("{'mixture_weights': 'fixed', 'mixture_weight_type': 'matrix', "
         " 'mixture_weight_initializer': 0.1}"),
        "{'optimizer': {'name': 'adam', 'schedule': 'cosine'}, 'warm_start_mixture_weights': true}",
    };
    struct fixture *fixture = *state;
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        assert_ok(read_config(fixture, cases[c]));
        cJSON *written = ensembler_to_json(&fixture->ensembler);
        struct ensembler other = {.adanet_lambda = 3, .mixture_weight_initializer = 3};
        assert_ok(ensembler_read(written, "copy", &fixture->task.arena, &other, &test_error));
        cJSON *again = ensembler_to_json(&other);
        assert_true(cJSON_Compare(written, again, true));
        assert_int_equal(isnan(other.adanet_lambda), isnan(fixture->ensembler.adanet_lambda));
        cJSON_Delete(written);
        cJSON_Delete(again);
    }
}

static struct mixture *mixture_of(const struct toy_task *task, enum mixture_type type, int count)
{
    int width = task->objective->logit_count;
    const struct mixture_term terms[] = {
        {width, .complexity = 1}, {width, .complexity = NAN}, {.width = width}};
    struct mixture *mixture;
    assert_ok(mixture_new(task->objective, type, terms, count, &mixture, &test_error));
    for (size_t i = 0; i < mixture->value_count; i++)
        mixture->values[i] = 0.1 * (double)(i + 1);
    return mixture;
}

static void assert_values(const struct mixture *mixture, size_t count, const double *want)
{
    assert_int_equal(mixture->value_count, count);
    for (size_t i = 0; i < count; i++)
        assert_near(mixture->values[i], want[i], 1e-6);
}

static void test_warm_start(void **state)
{
    struct fixture *fixture = *state;
    struct mixture *previous = mixture_of(&fixture->task, MIXTURE_SCALAR, 2);
    struct mixture *next = mixture_of(&fixture->task, MIXTURE_SCALAR, 3);
    assert_ok(read_config(fixture, "{'warm_start_mixture_weights': true}"));
    ensembler_start(&fixture->ensembler, next, previous, (int[]){0, 1, -1});
    assert_values(next, 4, (double[]){0.1, 0.2, 1.0 / 3, 0.3});
    ensembler_start(&fixture->ensembler, next, previous, (int[]){1, -1, -1});
    assert_values(next, 4, (double[]){0.2, 1.0 / 3, 1.0 / 3, 0});

    assert_ok(read_config(fixture, "{'mixture_weight_initializer': -2, 'adanet_lambda': 0, "
                                   " 'adanet_beta': 0.5}"));
    ensembler_start(&fixture->ensembler, next, previous, (int[]){0, 1, -1});
    assert_values(next, 4, (double[]){-2, -2, -2, 0});
    assert_near(ensembler_penalty(&fixture->ensembler, next), 3, 0); /* despite a NaN complexity */
    mixture_free(previous);
    mixture_free(next);
}

static void test_selection_and_json(void **state)
{
    struct fixture *fixture = *state;
    struct mixture *whole = mixture_of(&fixture->task, MIXTURE_VECTOR, 3), *part;
    assert_ok(mixture_select(whole, (bool[]){false, false, true}, &part, &test_error));
    assert_values(part, 2, (double[]){0.3, 0.4});

    struct mixture *copy = mixture_of(&fixture->task, MIXTURE_VECTOR, 1);
    cJSON *json = mixture_to_json(part);
    assert_ok(mixture_read_json(copy, json, &test_error));
    assert_memory_equal(copy->values, part->values, 2 * sizeof(double));
    assert_refused(mixture_read_json(whole, json, &test_error), ADANET_ERR_DATA, "3 members");
    cJSON_Delete(json);

    static const char *const damaged[] = {
        "{'type': 'scalar', 'weights': [[1]], 'bias': [0]}",
        "{'type': 'vector', 'weights': [[1, 2]], 'bias': [0]}",
        "{'type': 'vector', 'weights': [[1e300]], 'bias': [0]}",
        "{'type': 'vector', 'weights': [[1]], 'bias': [null]}",
    };
    for (size_t c = 0; c < COUNT_OF(damaged); c++) {
        json = parsed("%s", damaged[c]);
        assert_refused(mixture_read_json(copy, json, &test_error), ADANET_ERR_DATA, "mixture");
        cJSON_Delete(json);
    }
    mixture_free(whole);
    mixture_free(part);
    mixture_free(copy);
}

static void test_a_row_does_not_depend_on_its_neighbours(void **state)
{
    (void)state;
    enum { ROWS = 1500, WIDTH = 3 };
    static float input[ROWS * WIDTH], together[ROWS * WIDTH];
    for (size_t i = 0; i < COUNT_OF(input); i++)
        input[i] = (float)random_normal(1, i);
    struct toy_task task;
    toy_task_random(&task, "3", "{}", 1, 1);
    for (enum mixture_type type = MIXTURE_SCALAR; type <= MIXTURE_MATRIX; type++) {
        struct mixture *mixture = mixture_of(&task, type, 2);
        mixture_apply(mixture, (const float *[]){input, input}, ROWS, together);
        for (size_t at = 0; at < COUNT_OF(input); at += WIDTH) {
            float alone[WIDTH];
            mixture_apply(mixture, (const float *[]){input + at, input + at}, 1, alone);
            assert_memory_equal(alone, together + at, sizeof alone);
        }
        mixture_free(mixture);
    }
    toy_task_free(&task);
}

/* One row, whose loss is (2 weight + bias)^2, from a weight of 0.1 and a bias of 0.2. The second
 * step is taken by a new trainer, from the first one's state. */
static void train_two_steps(struct fixture *fixture, struct mixture *mixture)
{
    const struct mixture_batch batch = {(const float *[]){(float[]){2}}, fixture->task.labels};
    struct mixture_trainer *trainers[2];
    double *states[2];
    size_t count;
    for (int step = 0; step < 2; step++) {
        assert_ok(mixture_trainer_new(&fixture->ensembler, mixture, 0.5, 1, &trainers[step],
                                      &test_error));
        states[step] = mixture_trainer_state(trainers[step], &count);
    }
    assert_true(mixture_trainer_average(trainers[0]).loss == 0);
    double first = mixture_trainer_step(trainers[0], &batch, 0, 2).loss;
    memcpy(states[1], states[0], count * sizeof(double));
    double second = mixture_trainer_step(trainers[1], &batch, 1, 2).loss;
    assert_near(first, 0.16, 1e-7);
    assert_near(mixture_trainer_average(trainers[1]).loss, (first + 2 * second) / 3, 1e-12);
    mixture_trainer_free(trainers[0]);
    mixture_trainer_free(trainers[1]);
}

static void test_optimizers(void **state)
{
    static const struct {
        const char *settings;
        double weight, bias;
    } cases[] = {
        {"'name': 'sgd'", 0.0424000, 0.1712000},
        {"'name': 'sgd', 'weight_decay': 2", 0.0364800, 0.1715200},
        {"'name': 'sgd', 'clip_norm': 1", 0.0642229, 0.1821115},
        {"'name': 'sgd', 'schedule': 'cosine'", 0.0552000, 0.1776000},
        {"'name': 'momentum', 'momentum': 0.5", 0.0264000, 0.1632000},
        {"'name': 'adagrad', 'initial_accumulator': 0.3, 'epsilon': 0.1", 0.0699511, 0.1742509},
        {"'name': 'adam', 'beta1': 0.6, 'beta2': 0.8, 'epsilon': 0.1, 'weight_decay': 2", 0.0624519,
         0.1648359},
        {"'name': 'adamw', 'beta1': 0.6, 'beta2': 0.8, 'epsilon': 0.1, 'weight_decay': 2",
         0.0556625, 0.1649024},
    };
    struct fixture *fixture = *state;
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        assert_ok(read_config(fixture, quoted("{'adanet_lambda': 0, 'optimizer': "
                                              "{'learning_rate': 0.02, %s}}",
                                              cases[c].settings)));
        struct mixture *mixture = mixture_of(&fixture->task, MIXTURE_SCALAR, 1);
        train_two_steps(fixture, mixture);
        assert_values(mixture, 2, (double[]){cases[c].weight, cases[c].bias});
        mixture_free(mixture);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_settings_follow_from_each_other),
        cmocka_unit_test(test_contradictions_are_refused),
        cmocka_unit_test(test_settings_read_back_over_other_defaults),
        cmocka_unit_test(test_warm_start),
        cmocka_unit_test(test_selection_and_json),
        cmocka_unit_test(test_a_row_does_not_depend_on_its_neighbours),
        cmocka_unit_test(test_optimizers),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
