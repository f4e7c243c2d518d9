#include <math.h>
#include <stdlib.h>

#include "subnetworks/spec.h"
#include "subnetworks/task.h"

#include "tests/support/check.h"

static struct spec *spec_of(const char *text)
{
    cJSON *json = parsed("%s", text);
    struct spec *spec;
    assert_ok(spec_parse(json, NULL, &spec, &test_error));
    cJSON_Delete(json);
    return spec;
}

static void test_shorthand_expands_to_a_chain(void **state)
{
    (void)state;
    struct spec *spec = spec_of("{'name': 'dnn', 'hidden_units': [10, 20, 10], 'dropout': 0.1}");
    int first = spec_find_layer(spec, "hidden_1");
    assert_int_equal(spec->layers[first].inputs[0], spec_find_layer(spec, "input"));
    assert_int_equal(spec->layers[first].activation, ACTIVATION_RELU);
    assert_near(spec->layers[first].dropout, 0.1, 0);
    assert_int_equal(spec_find_layer(spec, "last_layer"), spec_find_layer(spec, "hidden_3"));
    assert_near(spec->complexity, sqrt(3), 0);
    assert_string_equal(spec_summarize(spec, &spec->arena), "10-20-10 relu");
    spec_free(spec);
}

static void test_layers_are_put_after_their_inputs(void **state)
{
    (void)state;
    struct spec *spec = spec_of("{'name': 'skip', 'layers': ["
                                "{'type': 'dense', 'name': 'b', 'units': 4, 'inputs': ['a']},"
                                "{'type': 'dense', 'name': 'a', 'units': 4, 'inputs': ['input']},"
                                "{'type': 'add', 'inputs': ['a', 'b']}]}");
    assert_true(spec_find_layer(spec, "a") < spec_find_layer(spec, "b"));
    assert_int_equal(spec->layers[spec_find_layer(spec, "last_layer")].kind, LAYER_ADD);
    spec_free(spec);
}

static void test_a_written_spec_reads_back_the_same_under_other_defaults(void **state)
{
    (void)state;
    const char *specs[] = {
        "{'name': 'linear'}",
        "{'name': 'own', 'layers': [{'type': 'numeric', 'squash': false}, {'type': 'layer_norm'}]}",
        "{'name': 'rich', 'input_gain': true, 'input_dropout': 0.2, 'hidden_units': [8], 'epochs': "
        "3,"
        " 'inputs': [{'type': 'piecewise', 'bins': 9, 'l1': 0.5}, {'type': 'link', 'member': 'm'}],"
        " 'logits': {'initializer': 'zeros'}, 'optimizer': 'sgd', 'hparams': {'a': [1]}}",
    };
    struct recipe other = {.optimizer = optimizer_defaults, .batch_size = 7, .patience = 9};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        struct spec *first = spec_of(specs[i]), *second;
        cJSON *written = spec_to_json(first);
        assert_ok(spec_parse(written, &other, &second, &test_error));
        cJSON *again = spec_to_json(second);
        assert_true(cJSON_Compare(written, again, true));
        cJSON_Delete(again);
        cJSON_Delete(written);
        spec_free(second);
        spec_free(first);
    }
}

static void test_bad_specs_are_refused_with_the_cause(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"'name': 'a/b'", "letters, digits"},
        {"'hidden_units': [1]", "needs a 'name'"},
        {"'name': 'a', 'hidden_unit': [1]", "did you mean 'hidden_units'"},
        {"'name': 'a', 'hidden_units': [1.5]", "whole numbers"},
        {"'name': 'a', 'hidden_units': [1], 'layers': []", "give one or the others"},
        {"'name': 'a', 'layers': [{'type': 'dense'}]", "layers.0 is a dense layer"},
        {"'name': 'a', 'layers': [{'type': 'dens'}]", "did you mean 'dense'"},
        {"'name': 'a', 'layers': [{'type': 'gain', 'units': 3}]", "layers.0.units"},
        {"'name': 'a', 'layers': [{'type': 'gain', 'inputs': 'inptu'}]", "no layer"},
        {"'name': 'a', 'layers': [{'type': 'gain', 'name': 'logits'}]", "already taken"},
        {"'name': 'a', 'layers': [{'type': 'gain', 'inputs': ['input', 'input']}]", "one input"},
        {"'name': 'a', 'layers': [{'type': 'add', 'name': 'x', 'inputs': ['input', 'x']}]",
         "cycle"},
        {"'name': 'a', 'layers': [{'type': 'gain'}, {'type': 'gain', 'inputs': 'input'}]",
         "'gain_1' does not lead"},
        {"'name': 'a', 'inputs': [{'type': 'numeric'}, {'type': 'gain'}]", "belongs in 'layers'"},
        {"'name': 'a', 'fit': 'residual', 'target_transform': 'log'", "cannot go with"},
        {"'name': 'a', 'optimizer': {'schedule': {'name': 'piecewise', 'boundaries': [1]}}",
         "needs 2 values"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cJSON *json = parsed("{%s}", cases[i][0]);
        struct spec *spec;
        assert_refused(spec_parse(json, NULL, &spec, &test_error), ADANET_ERR_USAGE, cases[i][1]);
        cJSON_Delete(json);
    }
}

static void test_schedules(void **state)
{
    (void)state;
    const struct {
        const char *schedule;
        int step;
        double want;
    } cases[] = {
        {"'name': 'constant'", 99, 2},
        {"'warmup_steps': 4", 0, 0.5},
        {"'name': 'exponential', 'decay_steps': 10, 'decay_rate': 0.25", 15, 0.25},
        {"'name': 'exponential', 'decay_steps': 10, 'decay_rate': 0.25, 'staircase': true", 15,
         0.5},
        {"'name': 'piecewise', 'boundaries': [5, 9], 'values': [3, 2, 1]", 5, 3},
        {"'name': 'piecewise', 'boundaries': [5, 9], 'values': [3, 2, 1]", 10, 1},
        {"'name': 'cosine'", 50, 1},
        {"'name': 'cosine', 'decay_steps': 10, 'alpha': 0.1", 50, 0.2},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct spec *spec =
            spec_of(quoted("{'name': 'a', 'optimizer': {'learning_rate': 2, 'schedule': {%s}}}",
                           cases[i].schedule));
        assert_near(optimizer_rate(&spec->recipe.optimizer, cases[i].step, 100), cases[i].want,
                    1e-12);
        spec_free(spec);
    }
}

static void test_an_epoch_takes_each_row_once_from_any_starting_step(void **state)
{
    (void)state;
    uint32_t rows[12], all[24], late[4];
    for (uint32_t i = 0; i < COUNT_OF(rows); i++)
        rows[i] = 100 + i;
    struct batches batches;
    assert_ok(batches_open(&batches, (struct row_list){rows, 12}, 4, 7, &test_error));
    batches_fill(&batches, 0, 6, all);
    batches_fill(&batches, 1, 1, late);
    batches_close(&batches);

    assert_memory_equal(late, all + 4, sizeof late);
    assert_memory_not_equal(all, all + 12, sizeof rows);
    for (int epoch = 0; epoch < 2; epoch++) {
        unsigned seen = 0;
        for (int i = 0; i < 12; i++)
            seen |= 1U << (all[12 * epoch + i] - 100);
        assert_int_equal(seen, 0xfff);
    }
}

static void test_summaries_are_bounded(void **state)
{
    (void)state;
    assert_int_equal(summary_interval(10, 1000), 10);
    for (int64_t steps = 1; steps < 100000000; steps = steps * 3 + 1) {
        int64_t interval = summary_interval(3, steps);
        assert_int_equal(interval % 3, 0);
        assert_true((steps + interval - 1) / interval <= MAX_TRAINING_POINTS);
    }
}

static void test_the_log_transform_is_undone(void **state)
{
    (void)state;
    struct target targets[] = {{.center = 10, .scale = 4}, {.center = 0, .scale = 1}};
    float values[] = {-2, -3, 0, 0, 9, 5}, changed[COUNT_OF(values)];
    struct log_transform transforms[2];
    transform_fit(&(struct encoder){.targets = targets, .target_count = 2},
                  &(struct rows){.targets = values, .target_count = 2}, 3, transforms);
    assert_near(transforms[0].shift, 2.5, 0);

    memcpy(changed, values, sizeof values);
    transform_apply(transforms, 2, changed, 3);
    assert_near(changed[0] + changed[2] + changed[4], 0, 1e-6);
    transform_undo(transforms, 2, 1, changed, 3);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_near(changed[i], values[i], 1e-5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_shorthand_expands_to_a_chain),
        cmocka_unit_test(test_layers_are_put_after_their_inputs),
        cmocka_unit_test(test_a_written_spec_reads_back_the_same_under_other_defaults),
        cmocka_unit_test(test_bad_specs_are_refused_with_the_cause),
        cmocka_unit_test(test_schedules),
        cmocka_unit_test(test_an_epoch_takes_each_row_once_from_any_starting_step),
        cmocka_unit_test(test_summaries_are_bounded),
        cmocka_unit_test(test_the_log_transform_is_undone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
