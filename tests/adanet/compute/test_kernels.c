/* Every kernel against its plain loop. The operations come from plans of awkward sizes. Each runs
 * alone on two devices from the same memory, all of which is then compared: a word that the plain
 * loop left alone must be untouched, and words that nothing has written hold NaN. */
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "subnetworks/learners/binding.h"
#include "tests/adanet/compute/fixture.h"
#include "tests/support/check.h"

#define ALL_INPUTS                                                            \
    "'inputs': [{'type': 'numeric'}, {'type': 'indicator', 'max_levels': 3}," \
    "{'type': 'embedding', 'codes': true, 'units': %1$d},"                    \
    "{'type': 'piecewise', 'bins': %2$d, 'units': %1$d},"                     \
    "{'type': 'periodic', 'frequencies': 3, 'units': %1$d, 'columns': ['n1', 'n6']}], "

enum { GUARD = 64, WRITABLE_END = SPACE_SCRATCH + 1 };
static const uint32_t unwritten = 0x7fc0dead;

struct machine {
    struct plan_binding binding;
    struct region regions[MAX_REGIONS];
};

struct trial {
    const char *name;
    struct fixture *fixture;
    struct machine plain, tested;
    struct training_step step;
    struct lane lane;
    size_t sizes[WRITABLE_END]; /* with a guard at each end */
    float *before[WRITABLE_END], *want, *got;
};

static bool kinds_seen[OP_KIND_COUNT];
static const char *definition = "plain";

static void machine_start(struct machine *machine, const struct trial *trial, struct device *device)
{
    const struct plan *plan = trial->fixture->plan;
    machine->binding = (struct plan_binding){plan, device, NULL, machine->regions};
    assert_ok(device->backend->queue_new(device, &machine->binding.queue, &test_error));
    assert_ok(binding_share_feed(&machine->binding, &trial->fixture->feed, true, &test_error));
    for (int space = SPACE_CONSTANTS; space < WRITABLE_END; space++) {
        machine->regions[space].offset = GUARD;
        assert_ok(device->backend->allocate(device, trial->sizes[space],
                                            &machine->regions[space].memory, &test_error));
    }
}

static void machine_stop(struct machine *machine)
{
    struct device *device = machine->binding.device;
    device->backend->queue_free(machine->binding.queue);
    binding_unshare_feed(&machine->binding);
    for (int space = SPACE_CONSTANTS; space < WRITABLE_END; space++)
        device->backend->release(device, machine->regions[space].memory);
}

static float machine_run(struct machine *machine, struct trial *trial, const struct op *op)
{
    const struct plan_binding *binding = &machine->binding;
    for (int space = SPACE_CONSTANTS; space < WRITABLE_END; space++)
        assert_ok(binding->device->backend->upload(binding->queue, machine->regions[space].memory,
                                                   0, trial->before[space], trial->sizes[space],
                                                   &test_error));
    float loss = NAN;
    trial->lane.losses = &loss;
    struct program program = {op, 1};
    struct job job = job_of_step(&program, 1, (size_t)trial->step.row_count, &trial->lane);
    assert_ok(binding_run(binding, job, &test_error));
    trial->lane.losses = NULL;
    return loss;
}

static void machine_read(const struct machine *machine, int space, size_t size, float *out)
{
    assert_ok(machine->binding.device->backend->download(
        machine->binding.queue, machine->regions[space].memory, 0, out, size, &test_error));
}

static uint32_t bits_of(float x)
{
    uint32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* Sums lose precision in proportion to their terms, so the largest output sets the scale. */
static void compare_space(struct trial *trial, const struct op *op, int space)
{
    size_t size = trial->sizes[space];
    const float *before = trial->before[space];
    const float *want = trial->want;
    const float *got = trial->got;
    machine_read(&trial->plain, space, size, trial->want);
    machine_read(&trial->tested, space, size, trial->got);
    float scale = 0;
    size = memcmp(trial->want, (const void *)got, size * sizeof *got) == 0 ? 0 : size;
    for (size_t i = 0; i < size; i++)
        if (bits_of(want[i]) != bits_of(before[i]))
            scale = fmaxf(scale, fabsf(want[i]));
    for (size_t i = 0; i < size; i++) {
        bool exact = fpclassify(want[i]) == FP_SUBNORMAL; /* a bin's number */
        if (bits_of(got[i]) != bits_of(want[i]) &&
            (exact || !(fabsf(got[i] - want[i]) <= 2e-5f * scale)))
            fail_msg("%s, %d rows: operation of kind %d left %g at word %zu of space %d, not %g",
                     trial->name, trial->step.row_count, op->kind, got[i], i - GUARD, space,
                     want[i]);
    }
    memcpy(trial->before[space], want, trial->sizes[space] * sizeof *want);
}

static void compare_program(struct trial *trial, struct program program)
{
    for (const struct op *op = program.ops; op != program.ops + program.count; op++) {
        float want = machine_run(&trial->plain, trial, op);
        assert_near(machine_run(&trial->tested, trial, op), want, 1e-5);
        for (int space = SPACE_CONSTANTS; space < WRITABLE_END; space++)
            compare_space(trial, op, space);
        kinds_seen[op->kind] = true;
    }
}

static void fill_spaces(struct trial *trial)
{
    struct fixture *fixture = trial->fixture;
    const struct plan_code *code = &fixture->plan->code;
    size_t span = fixture->plan->parameter_span;
    const size_t sizes[WRITABLE_END] = {
        [SPACE_CONSTANTS] = code->constant_size,
        [SPACE_PARAMETERS] = span,
        [SPACE_PREPARED] = code->prepared_size,
        [SPACE_GRADIENTS] = code->gradient_size,
        [SPACE_STATE] = code->state_size,
        [SPACE_SCRATCH] = code->train_width * (size_t)trial->step.row_count,
    };
    size_t largest = 0;
    for (int space = SPACE_CONSTANTS; space < WRITABLE_END; space++) {
        trial->sizes[space] = sizes[space] + 2 * GUARD;
        trial->before[space] = fixture_floats(fixture, trial->sizes[space]);
        for (size_t i = 0; i < trial->sizes[space]; i++)
            memcpy(trial->before[space] + i, &unwritten, sizeof unwritten);
        largest = MAX(largest, trial->sizes[space]);
    }
    trial->want = fixture_floats(fixture, largest);
    trial->got = fixture_floats(fixture, largest);

    fixture_scramble(fixture);
    memcpy(trial->before[SPACE_CONSTANTS] + GUARD, code->constants,
           code->constant_size * sizeof(float));
    memcpy(trial->before[SPACE_PARAMETERS] + GUARD, fixture->parameters, span * sizeof(float));
    memset(trial->before[SPACE_GRADIENTS] + GUARD, 0, code->gradient_size * sizeof(float));
    for (size_t i = 0; i < code->state_size; i++)
        trial->before[SPACE_STATE][GUARD + i] = 1e-3f * (float)(1 + i % 7);
}

static void compare(struct device *device, int rows, const char *heads, const char *spec)
{
    struct trial trial = {.name = spec, .fixture = fixture_new(heads, spec)};
    trial.step = (struct training_step){3, rows, 0.1f, 0.25f};
    trial.lane = (struct lane){&trial.step, fixture_rows(trial.fixture, (size_t)rows), .key = 9};
    fill_spaces(&trial);
    struct device *plain = fixture_device(definition);
    machine_start(&trial.plain, &trial, plain);
    machine_start(&trial.tested, &trial, device);

    const struct plan_code *code = &trial.fixture->plan->code;
    compare_program(&trial, code->prepare);
    compare_program(&trial, code->gradient);
    compare_program(&trial, code->update);
    for (size_t i = 0; i < code->update.count; i++) {
        struct op op = code->update.ops[i];
        if (op.kind != OP_UPDATE)
            continue;
        op.update.sign = i % 2 ? -1 : 1;
        compare_program(&trial, (struct program){&op, 1});
    }

    machine_stop(&trial.plain);
    machine_stop(&trial.tested);
    device_close(plain);
    fixture_free(trial.fixture);
}

static void compare_inputs(struct device *device)
{
    static const struct {
        int units, bins, rows;
    } cases[] = {{1, 1, 1},    {3, 15, 9},  {4, 16, 33},  {8, 17, 16},
                 {7, 256, 40}, {19, 33, 7}, {5, 200, 270}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        compare(device, cases[i].rows, "r1",
                quoted(ALL_INPUTS "'input_gain': true", cases[i].units, cases[i].bins));
    compare(device, 5, "r1",
            "'inputs': [{'type': 'link', 'member': 'm'}, {'type': 'numeric', 'squash': false, "
            "'columns': ['n0', 'n1', 'n3', 'n4', 'n5', 'n6', 'n7', 'n9', 'n10']}]");
}

static void compare_bags(struct device *device)
{
    static const int widths[] = {1, 2, 8, 17, 40, 83};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        compare(device, 40 - 6 * (int)i, "r1",
                quoted("'inputs': [{'type': 'bag', 'units': %d, 'terms': %d, 'dropout': %g}]%s",
                       widths[i], i % 3 == 1 ? 15 : 0, i % 2 ? 0 : 0.4,
                       i == 1 ? ", 'optimizer': {'name': 'sgd'}" : ""));
}

static void compare_layers(struct device *device)
{
    static const char *const activations[] = {"identity", "relu", "silu", "tanh", "selu"};
    static const int widths[] = {1, 2, 3, 7, 8, 9, 15, 16, 17, 26, 33, 47, 49, 64, 65, 130};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        compare(
            device, 1 + (int)(i * 7 % 15), "r1",
            quoted("'layers': [{'type': 'dense', 'units': %1$d, 'name': 'a', "
                   "'activation': '%2$s', 'dropout': %3$g}, {'type': 'layer_norm'}, "
                   "{'type': 'dense', 'units': %1$d, 'activation': '%2$s', 'name': 'b'}, "
                   "{'type': 'add', 'inputs': ['a', 'b']}, {'type': 'dropout', 'dropout': 0.5}]",
                   widths[i], activations[i % 5], i % 3 ? 0.3 : 0));

    /* Rows, columns and depths beyond a block of each, and the rows that a strip covers. */
    compare(device, 271, "r2", "'hidden_units': [21], 'activation': 'silu', 'dropout': 0.1");
    compare(device, 7, "r1", "'hidden_units': [19, 281, 18], 'activation': 'tanh'");
    compare(device, 2, "c26", "'hidden_units': [253], 'activation': 'relu', 'dropout': 0.2");
}

static void compare_images(struct device *device)
{
    static const struct {
        int first, second, size, stride, rows;
    } cases[] = {{1, 3, 1, 1, 1},
                 {5, 17, 2, 1, 9},
                 {33, 16, 3, 2, 14},
                 {67, 49, 3, 1, 3},
                 {7, 131, 5, 3, 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        compare(device, cases[i].rows, i % 2 ? "r1" : "r1 grey",
                quoted("'layers': [{'type': 'image', 'shift': 2, 'flip': true}, "
                       "{'type': 'conv', 'units': %1$d, 'activation': 'silu', 'name': 'a'}, "
                       "{'type': 'pool', 'size': 3, 'stride': 1, 'padded': true, 'method': '%5$s'},"
                       "{'type': 'add', 'inputs': ['a', 'pool_1']}, "
                       "{'type': 'conv', 'units': %2$d, 'size': %3$d, 'stride': %4$d, "
                       "'bias': false}, "
                       "{'type': 'batch_norm', 'activation': 'relu'}, {'type': 'pool'}, "
                       "{'type': 'global_pool', 'method': '%5$s'}]",
                       cases[i].first, cases[i].second, cases[i].size, cases[i].stride,
                       i % 2 ? "mean" : "max"));
    /* More lines than one block of the kernel's gradient takes. */
    compare(device, 40, "r1", "'layers': [{'type': 'image'}, {'type': 'conv', 'units': 2}]");
}

static void compare_losses(struct device *device)
{
    static const char *const heads[] = {
        "b1",
        "c3",
        "c10 sum",
        "C26 weights",
        "B1 l3 offset weights",
        "r2 a3 h2 offset teacher",
        "c17 B1 C8 l2 teacher weights offset",
        "r2 a1 h2 b1 c3 l3 blanks",
        "C9 B1 r1 teacher weights blanks",
        "q6 p2 t1 teacher weights offset blanks",
    };
    for (size_t i = 0; i < COUNT_OF(heads); i++)
        for (int rows = 1; rows < 80; rows += 35)
            compare(device, rows, heads[i], "'inputs': [{'type': 'numeric'}]");
}

static void compare_updates(struct device *device)
{
    static const char *const names[] = {"sgd", "momentum", "adagrad", "adam", "adamw"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        compare(device, 12, "r3",
                quoted("'inputs': [{'type': 'embedding', 'units': %zu, 'l1': 0.01}], "
                       "'logits': {'l1': %g}, 'weight_averaging': 0.1, "
                       "'optimizer': {'name': '%s', 'weight_decay': 0.1, 'clip_norm': %g}",
                       3 + 4 * i, i % 2 ? 0.02 : 0, names[i], i % 3 ? 0.05 : 0));
}

static void test_kernels_match_their_plain_loops(void **state)
{
    struct device *device = fixture_device(*state);
    memset(kinds_seen, 0, sizeof kinds_seen);
    compare_inputs(device);
    compare_bags(device);
    compare_layers(device);
    compare_images(device);
    compare_losses(device);
    compare_updates(device);
    for (int kind = 0; kind < OP_KIND_COUNT; kind++)
        if (!kinds_seen[kind])
            fail_msg("no case has an operation of kind %d", kind);
    device_close(device);
}

/* The tolerance is a hundredth of what rounding changes, so one factor left exact would show. */
static void test_mixed_precision_matches_its_plain_loops(void **state)
{
    static const struct {
        int first, second, rows;
    } layers[] = {{16, 17, 1}, {33, 131, 8}, {531, 18, 3}, {21, 70, 271}},
      convolutions[] = {{32, 33, 1}, {131, 67, 1}, {33, 32, 14}};
    struct device *device = fixture_device(*state);
    definition = "plain with bf16";
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        compare(device, layers[i].rows, "c19",
                quoted("'hidden_units': [%d, %d], 'activation': 'silu', 'mixed_precision': true",
                       layers[i].first, layers[i].second));
    for (size_t i = 0; i < COUNT_OF(convolutions); i++)
        compare(device, convolutions[i].rows, "r1 grey",
                quoted("'layers': [{'type': 'image'}, {'type': 'conv', 'units': %d}, "
                       "{'type': 'conv', 'units': %d, 'size': %d}], 'mixed_precision': true",
                       convolutions[i].first, convolutions[i].second, i < 2 ? 3 : 1));
    definition = "plain";
    device_close(device);
}

/* Runs one map on each of a group of rows, as if each were a network of its own. */
static void map_group(struct device *device, struct epilogue epilogue, float *values,
                      int lane_count, int rows, int columns, const uint64_t *keys, int64_t step)
{
    const struct backend *backend = device->backend;
    size_t each = (size_t)rows * (size_t)columns;
    struct region regions[SPACE_SCRATCH + 1] = {[SPACE_SCRATCH].stride = each};
    struct memory **memory = &regions[SPACE_SCRATCH].memory;
    struct queue *queue = NULL;
    assert_ok(backend->queue_new(device, &queue, &test_error));
    assert_ok(backend->allocate(device, each * lane_count, memory, &test_error));
    assert_ok(backend->upload(queue, *memory, 0, values, each * lane_count, &test_error));

    struct training_step batch = {step, .row_count = rows};
    struct lane lanes[2];
    for (int i = 0; i < lane_count; i++)
        lanes[i] = (struct lane){&batch, .key = keys[i]};
    epilogue.out = (struct operand){SPACE_SCRATCH, .stride = (size_t)columns};
    struct op op = {OP_MAP, columns, .map = {epilogue.out, epilogue}};
    struct job job = {&(struct program){&op, 1},
                      1,
                      regions,
                      COUNT_OF(regions),
                      (size_t)rows,
                      lanes,
                      lane_count,
                      1};
    assert_ok(backend->submit(queue, &job, &test_error));
    assert_ok(backend->download(queue, *memory, 0, values, each * lane_count, &test_error));
    backend->queue_free(queue);
    backend->release(device, *memory);
}

static double exact_activation(enum activation activation, double x)
{
    if (activation == ACTIVATION_SELU)
        return 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * expm1(x));
    if (activation == ACTIVATION_SILU)
        return x / (1 + exp(-x));
    return activation == ACTIVATION_TANH ? tanh(x) : fmax(x, 0);
}

static void test_activations_hold_over_the_whole_range(void **state)
{
    enum { COUNT = 2001 };
    struct device *device = fixture_device(*state);
    for (enum activation kind = ACTIVATION_RELU; kind <= ACTIVATION_SELU; kind++) {
        float x[COUNT] = {NAN, 1e30f, -1e30f, 0};
        float y[COUNT];
        for (int i = 4; i < COUNT; i++)
            x[i] = sinhf((float)(i - 1000) / 160);
        memcpy(y, x, sizeof y);
        map_group(device, (struct epilogue){.activation = kind}, y, 1, 1, COUNT, &(uint64_t){0}, 0);
        assert_true(isnan(y[0]));
        for (int i = 1; i < COUNT; i++)
            assert_near(y[i], exact_activation(kind, x[i]), 6e-7);
    }
    device_close(device);
}

enum { SIDE = 128, CELLS = SIDE * SIDE };

/* Gives masks of 0 and 1 for two keys. */
static void draw_masks(struct device *device, int layer, int64_t step, float *masks)
{
    for (int i = 0; i < 2 * CELLS; i++)
        masks[i] = 0.75f;
    map_group(device, (struct epilogue){.dropout = 0.25f, .layer = layer}, masks, 2, SIDE, SIDE,
              (uint64_t[]){1, 2}, step);
    for (int i = 0; i < 2 * CELLS; i++)
        assert_true(masks[i] == 0 || masks[i] == 1);
}

/* The share of cells dropped in both, which is 1/16 give or take 0.002 if they are unrelated. */
static double both_dropped(const float *a, const float *b)
{
    int count = 0;
    for (int i = 0; i < CELLS; i++)
        count += a[i] == 0 && b[i] == 0;
    return (double)count / CELLS;
}

static void test_dropout_is_even_and_unrelated(void **state)
{
    static float masks[2 * CELLS], others[2 * CELLS];
    struct device *device = fixture_device(*state);
    draw_masks(device, 0, 0, masks);
    assert_near(both_dropped(masks, masks), 0.25, 0.012);
    for (int shift = 1; shift <= 2; shift++) {
        assert_near(both_dropped(masks, masks + shift), 0.0625, 0.008);
        assert_near(both_dropped(masks, masks + shift * SIDE), 0.0625, 0.008);
    }
    assert_near(both_dropped(masks, masks + CELLS), 0.0625, 0.008);
    draw_masks(device, 1, 0, others);
    assert_near(both_dropped(masks, others), 0.0625, 0.008);
    draw_masks(device, 0, 1, others);
    assert_near(both_dropped(masks, others), 0.0625, 0.008);

    /* No two rows of a mask may be alike, as they would be if the keys were merely combined. */
    for (int a = 0; a < SIDE; a++) {
        for (int b = 0; b < a; b++) {
            int differences = 0;
            for (int c = 0; c < SIDE; c++)
                differences += masks[a * SIDE + c] != masks[b * SIDE + c];
            assert_in_range(differences, 20, 76);
        }
    }
    device_close(device);
}

static void test_denormals_are_flushed_and_the_mode_restored(void **state)
{
    struct device *device = fixture_device(*state);
    float values[] = {FLT_MIN / 4, -200};
    assert_int_equal(fesetround(FE_UPWARD), 0);
    feclearexcept(FE_ALL_EXCEPT);
    map_group(device, (struct epilogue){.activation = ACTIVATION_SILU}, values, 1, 1, 2,
              &(uint64_t){0}, 0);
    int raised = fetestexcept(FE_ALL_EXCEPT);
    volatile float tiny = FLT_MIN;
    volatile float rounded = 1 + tiny;
    fesetround(FE_TONEAREST);
    assert_int_equal(raised, 0);
    assert_true(rounded > 1 && tiny / 4 > 0);
    assert_true(values[0] == 0);
    device_close(device);
}

static void test_devices_are_chosen_by_name(void **state)
{
    (void)state;
    struct device *device = NULL;
    assert_refused(device_open("tpu", NULL, NULL, &device, &test_error), ADANET_ERR_USAGE, "'tpu'");
    assert_refused(device_open("cpu", "sse", NULL, &device, &test_error), ADANET_ERR_USAGE,
                   "isa is 'sse'; use avx512bf16, avx512, avx2, neon, blas or plain");
    setenv("ADANET_ISA", "sve", 1);
    assert_refused(device_open("cpu", NULL, NULL, &device, &test_error), ADANET_ERR_USAGE,
                   "ADANET_ISA is 'sve'");
    setenv("ADANET_ISA", "blas", 1);
    assert_ok(device_open("CPU", NULL, NULL, &device, &test_error));
    assert_string_equal(device_name(device), "cpu");
    assert_string_equal(device_isa(device), "blas");
    device_close(device);

    unsetenv("ADANET_ISA");
    cJSON *info = cJSON_CreateObject();
    devices_describe(info);
    const cJSON *first = json_get(info, "isas")->child;
    for (; !json_is_true(first, "usable"); first = first->next)
        assert_non_null(json_text(first, "reason", NULL));
    assert_string_equal(json_text(info, "isa", ""), json_text(first, "name", "?"));
    assert_contains(json_text(info, "blas", ""), "OpenBLAS 0.");
    cJSON_Delete(info);
}

/* An argument picks the tests by a pattern. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        ON_ISA(test_kernels_match_their_plain_loops, "blas"),
        ON_OUR_KERNELS(test_kernels_match_their_plain_loops),
        ON_ISA(test_kernels_match_their_plain_loops, "cuda"),
        ON_BF16(test_mixed_precision_matches_its_plain_loops),
        ON_EVERY_DEVICE(test_activations_hold_over_the_whole_range),
        ON_EVERY_DEVICE(test_dropout_is_even_and_unrelated),
        ON_EVERY_ISA(test_denormals_are_flushed_and_the_mode_restored),
        cmocka_unit_test(test_devices_are_chosen_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
