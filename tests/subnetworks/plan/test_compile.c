/* Shapes, first weights, refusals, and each layer's values against the spec's own formulas. */
#include <math.h>
#include <stdlib.h>

#include "tests/subnetworks/suite.h"
#include "tests/support/check.h"

static const struct row_list all_rows = {NULL, TABLE_ROWS};

static int width_of(const struct fixture *fixture, const char *layer)
{
    return fixture->plan->shapes[spec_find_layer(fixture->spec, layer)].width;
}

static size_t count_ops(struct program program, enum op_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < program.count; i++)
        count += program.ops[i].kind == kind;
    return count;
}

static void test_inputs_read_the_columns_that_suit_them(void **state)
{
    (void)state;
    static const struct {
        const char *layer;
        int width;
    } cases[] = {
        {"'type': 'numeric'", NUMBERS + 2},
        {"'type': 'numeric', 'columns': ['n9', 'few', 'n0']", 3},
        {"'type': 'indicator'", 43},
        {"'type': 'indicator', 'codes': true, 'min_levels': 21, 'max_levels': 39", 21},
        {"'type': 'indicator', 'min_levels': 41", 0},
        {"'type': 'embedding', 'units': 5, 'codes': true, 'columns': ['n4', 'few']", 10},
        {"'type': 'piecewise', 'units': 3", 3 * (NUMBERS - 1)},
        {"'type': 'periodic', 'units': 3", 3 * NUMBERS},
        {"'type': 'link', 'member': 'm'", LINK_WIDTH},
    };
    struct fixture *fixture = fixture_table("c4");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(fixture_compile(
            fixture, quoted("'inputs': [{'name': 'x', %s}, {'type': 'numeric'}]", cases[i].layer)));
        assert_int_equal(width_of(fixture, "x"), cases[i].width);
        assert_int_equal(width_of(fixture, "logits"), 4);
    }
    fixture_free(fixture);
}

static void test_no_work_is_wasted(void **state)
{
    (void)state;
    struct fixture *fixture =
        fixture_new("c4", "'inputs': [{'type': 'numeric'}, {'type': 'embedding', 'units': 3}], "
                          "'hidden_units': [10], 'dropout': 0.1");
    const struct plan *plan = fixture->plan;
    assert_int_equal(plan->parameter_count, 43 * 3 + 19 * 10 + 10 + 10 * 4 + 4);
    assert_near(plan->predict_flops, 2 * (19 * 10 + 10 * 4), 0);
    /* Of the inputs, only the 6 embedded ones get a gradient. */
    assert_near(plan->train_flops, 2 * plan->predict_flops + 2 * (6 * 10 + 10 * 4), 0);
    /* The concat, the activation, dropout and their gradients take no pass of their own. */
    assert_int_equal(count_ops(plan->code.gradient, OP_MAP), 0);
    assert_int_equal(count_ops(plan->code.gradient, OP_PRODUCT), 6);
    fixture_free(fixture);
}

static void test_bad_specs_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"'inputs': [{'type': 'numeric', 'name': 'x', 'columns': ['n0', 'mny']}]",
         "layer 'x': no input column is named 'mny'; did you mean 'many'?"},
        {"'inputs': [{'type': 'numeric', 'name': 'x', 'columns': ['few']}]", "read nothing"},
        {"'layers': [{'type': 'dense', 'units': 3, 'name': 'a'}, {'type': 'dense', 'units': 4, "
         "'name': 'b'}, {'type': 'add', 'name': 'sum', 'inputs': ['a', 'b']}]",
         "layer 'sum': cannot add 'b', of width 4, to 'a', of width 3"},
        {"'initial_weights': {'logits.kernal': [1]}", "one is 'logits.kernel'"},
        {"'initial_weights': {'logits.bias': [1, 2, 3]}", "needs 1 x 2 finite numbers"},
        {"'initial_weights': {'logits.bias': [[1], [2]]}", "needs 1 x 2"},
        {"'initial_weights': {'logits.bias': [1, 1e300]}", "needs 1 x 2"},
        {"'initial_weights': {'logits.bias': [1, 'two']}", "needs 1 x 2"},
    };
    struct fixture *fixture = fixture_table("r2");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(fixture_compile(fixture, cases[i][0]), ADANET_ERR_USAGE, cases[i][1]);
        assert_null(fixture->plan);
    }
    fixture_free(fixture);
}

static void test_a_huge_network_compiles_without_its_memory(void **state)
{
    (void)state;
    struct fixture *fixture = fixture_table("r1");
    assert_ok(fixture_compile(fixture, "'hidden_units': [65536, 65536, 65536]"));
    assert_true(fixture->plan->parameter_count > 2 * 65536ULL * 65536);
    assert_true(learner_bytes(fixture->plan) > 4.0 * (double)fixture->plan->parameter_count);
    fixture_free(fixture);
}

static double mean_square(const float *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i] * values[i];
    return sum / (double)count;
}

static double tensor_variance(const struct fixture *fixture, const char *layer, const char *role)
{
    const struct tensor *tensor = tensor_named(fixture, layer, role);
    return mean_square(fixture->parameters + tensor->offset, tensor->rows * tensor->columns);
}

static void test_first_weights_have_their_spread(void **state)
{
    (void)state;
    struct fixture *fixture = fixture_new(
        "r2", "'inputs': [{'type': 'embedding', 'name': 'e', 'units': 50, 'spread': 0.5}, "
              "{'type': 'periodic', 'name': 'p', 'frequencies': 100, 'spread': 2, 'units': 5}], "
              "'layers': [{'type': 'dense', 'name': 'g', 'units': 45}, {'type': 'layer_norm', "
              "'name': 'n'}, {'type': 'dense', 'name': 'h', 'units': 90, 'initializer': 'he'}], "
              "'logits': {'initializer': 'zeros'}");
    assert_near(tensor_variance(fixture, "e", "table") / 0.25, 1, 0.05);
    assert_near(tensor_variance(fixture, "p", "frequency") / 4, 1, 0.05);
    assert_near(tensor_variance(fixture, "p", "phase") / (M_PI * M_PI / 3), 1, 0.05);
    assert_near(tensor_variance(fixture, "p", "kernel") * 300, 1, 0.05);
    assert_near(tensor_variance(fixture, "g", "kernel") * (155 + 45) / 2, 1, 0.05);
    assert_near(tensor_variance(fixture, "h", "kernel") * 45 / 2, 1, 0.05);
    assert_near(tensor_variance(fixture, "n", "gain"), 1, 0);
    assert_near(tensor_variance(fixture, "h", "bias"), 0, 0);
    assert_near(tensor_variance(fixture, "logits", "kernel"), 0, 0);
    fixture_free(fixture);
}

static void test_piecewise_starts_linear_in_the_rank(void **state)
{
    (void)state;
    enum { UNITS = 500 };
    struct fixture *fixture = fixture_new(
        "r1", "'inputs': [{'type': 'piecewise', 'name': 'x', 'units': 500, 'columns': ['n3']}]");
    for (int k = 0; k < MAX_KNOTS; k++)
        fixture->rows.numbers[k * NUMBERS + 3] = fixture->encoder.numbers[3].knots[k];
    struct device *device = fixture_device("plain");
    const float *values = run_layer(fixture, device, fixture->parameters, "x", all_rows);
    assert_near(mean_square(values, MAX_KNOTS * UNITS), 1, 0.1);
    for (int k = 0; k < MAX_KNOTS; k += 8)
        assert_near(values[k * UNITS], values[0] * (1 - k / 128.0), 1e-5);
    device_close(device);
    fixture_free(fixture);
}

static double squash(double x)
{
    return x / sqrt(1 + x * x / 9);
}

static void test_input_layers_follow_their_formulas(void **state)
{
    struct device *device = fixture_device(*state);
    struct fixture *fixture = fixture_new(
        "r1", "'inputs': [{'type': 'numeric', 'columns': ['n1']}, "
              "{'type': 'numeric', 'columns': ['n0'], 'squash': false}, "
              "{'type': 'indicator', 'columns': ['few']}, "
              "{'type': 'embedding', 'name': 'e', 'columns': ['few'], 'units': 1}, "
              "{'type': 'piecewise', 'name': 'w', 'columns': ['n1'], 'units': 1, 'bins': 2}, "
              "{'type': 'periodic', 'name': 'p', 'columns': ['n1'], 'units': 1, 'frequencies': 2}, "
              "{'type': 'link', 'member': 'm'}], "
              "'initial_weights': {'e.table': [[5], [6], [7]], 'w.slopes': [2, -3], 'w.bias': [1], "
              "'p.frequency': [0.5, -2], 'p.phase': [1, 0], 'p.kernel': [3, 1], 'p.bias': [4]}");
    fixture->rows.numbers[1] = 3e38f;
    fixture->rows.numbers[2 * NUMBERS + 1] = -3e38f;
    const float *knots = fixture->encoder.numbers[1].knots;
    const float *got = run_layer(fixture, device, fixture->parameters, "input", all_rows);
    for (int r = 0; r < TABLE_ROWS; r++) {
        const float *numbers = fixture->rows.numbers + r * NUMBERS;
        uint32_t code = fixture->rows.codes[r * CATEGORIES];
        double x = isnan(numbers[1]) ? 0 : numbers[1];
        double lower = fmin(1, fmax(0, (x - knots[0]) / (knots[6] - knots[0])));
        double upper = fmin(1, fmax(0, (x - knots[6]) / (knots[12] - knots[6])));
        double waves = 4 + 3 * cos(M_PI * squash(x) + 1) + cos(4 * M_PI * squash(x));
        const double want[] = {
            squash(x), isnan(numbers[1]) != 0,    numbers[0], code == 0, code == 1, code == 2,
            5 + code,  1 + 2 * lower - 3 * upper, waves};
        for (size_t c = 0; c < COUNT_OF(want); c++)
            assert_near(*got++, want[c], 1e-5);
        assert_memory_equal(got, fixture->feed.links[0] + r * LINK_WIDTH, LINK_WIDTH * sizeof *got);
        got += LINK_WIDTH;
    }
    fixture_free(fixture);
    device_close(device);
}

static void test_hidden_layers_follow_their_formulas(void **state)
{
    struct device *device = fixture_device(*state);
    struct fixture *fixture = fixture_new(
        "r1",
        "'inputs': [{'type': 'numeric', 'columns': ['n0'], 'squash': false}], 'layers': ["
        "{'type': 'dense', 'name': 'd', 'units': 2, 'activation': 'relu', 'dropout': 0.5}, "
        "{'type': 'gain', 'name': 'g'}, {'type': 'layer_norm', 'name': 'n'}, "
        "{'type': 'dropout', 'dropout': 0.5}, {'type': 'activation', 'activation': 'tanh', "
        "'name': 't'}, {'type': 'add', 'name': 's', 'inputs': ['t', 'd', 'd']}, "
        "{'type': 'concat', 'inputs': ['s', 'g', 's']}], 'initial_weights': {'d.kernel': [2, -1], "
        "'d.bias': [1, 0], 'g.gain': [2, 3], 'n.gain': [1, 2], 'n.bias': [0, 1]}");
    fixture->rows.numbers[0] = 1; /* d = 3, 0; g = 6, 0; n = 1, -1 */
    const float *got = run_layer(fixture, device, fixture->parameters, "last_layer", all_rows);
    const double want[] = {tanh(1) + 6, tanh(-1), 6, 0, tanh(1) + 6, tanh(-1)};
    for (size_t c = 0; c < COUNT_OF(want); c++)
        assert_near(got[c], want[c], 1e-5);
    fixture_free(fixture);
    device_close(device);
}

int run_compile_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_inputs_read_the_columns_that_suit_them),
        cmocka_unit_test(test_no_work_is_wasted),
        cmocka_unit_test(test_bad_specs_are_refused),
        cmocka_unit_test(test_a_huge_network_compiles_without_its_memory),
        cmocka_unit_test(test_first_weights_have_their_spread),
        cmocka_unit_test(test_piecewise_starts_linear_in_the_rank),
        ON_EVERY_DEVICE(test_input_layers_follow_their_formulas),
        ON_EVERY_DEVICE(test_hidden_layers_follow_their_formulas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
