/* What only the stand-in can show: the calls that the module makes, and how it fails. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/compute/gpu_module.h"
#include "adanet/compute/resident.h"
#include "tests/gpu/short_training.h"
#include "tests/gpu/stand_in/stand_in.h"
#include "tests/search/harness.h"
#include "tests/support/check.h"

static struct group group;

static int reset(void **state)
{
    (void)state;
    static const char *const settings[] = {"STAND_IN_DEVICES",    "STAND_IN_MEGABYTES",
                                           "STAND_IN_CAPABILITY", "STAND_IN_DRIVER",
                                           "STAND_IN_FAULTY",     "STAND_IN_NCCL"};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        unsetenv(settings[i]);
    stand_in = (struct stand_in){0};
    return setenv("ADANET_MODULE_PATH", STAND_IN_DIR, 1);
}

static int check_nothing_is_left(void **state)
{
    (void)state;
    assert_int_equal(stand_in.alive, 0);
    return 0;
}

/* ---- Calls ---- */

static long count_products(struct program program)
{
    long count = 0;
    for (size_t i = 0; i < program.count; i++)
        count += program.ops[i].kind == OP_PRODUCT;
    return count;
}

static void test_steps_are_graphs_of_batched_products(void **state)
{
    (void)state;
    struct fixture *fixture = group_fixture();
    for (int tf32 = 0; tf32 <= 1; tf32++) {
        struct device *device = fixture_device(tf32 ? "cuda:2+TF32" : "cuda:2");
        assert_ok(group_open(&group, fixture, device));
        assert_ok(group_submit(&group, 0, STEPS));
        assert_ok(group_finish(&group));

        stand_in = (struct stand_in){.alive = stand_in.alive};
        assert_ok(group_submit(&group, 0, STEPS));
        assert_int_equal(stand_in.graph_launches, STEPS);
        assert_int_equal(stand_in.copies, 2);
        assert_int_equal(stand_in.launches + stand_in.synchronizations + stand_in.allocations, 0);
        assert_ok(group_finish(&group));
        assert_int_equal(stand_in.products, STEPS * count_products(fixture->plan->code.gradient));
        assert_int_equal(stand_in.tf32_products, tf32 * stand_in.products);
        group_close(&group);
        device_close(device);
    }
    fixture_free(fixture);
}

static void test_queues_do_not_wait_for_each_other(void **state)
{
    (void)state;
    static struct group other;
    struct fixture *fixture = group_fixture();
    struct device *device = fixture_device("cuda");
    assert_ok(group_open(&group, fixture, device));
    assert_ok(group_open(&other, fixture, device));
    assert_ok(group_submit(&group, 0, STEPS));
    assert_ok(group_submit(&other, 0, 1));
    assert_ok(group_finish(&other));
    assert_int_equal(stand_in.products, count_products(fixture->plan->code.gradient));

    /* Nobody waited for these results, and their place may be gone. */
    group_close(&group);
    assert_near(group.outcomes[0].losses[0], 0, 0);
    group_close(&other);
    device_close(device);
    fixture_free(fixture);
}

static void test_the_table_goes_up_once(void **state)
{
    (void)state;
    struct fixture *fixture = fixture_new("r1", "'hidden_units': [3]");
    struct device *device = fixture_device("cuda");
    struct resident_rows resident;
    assert_ok(resident_rows_hold(&resident, device, &fixture->rows, &test_error));
    long table_bytes = stand_in.bytes_uploaded;
    size_t row_words = NUMBERS + CATEGORIES + BAGS * BAG_WORDS + fixture->rows.pixel_words;
    assert_int_equal(table_bytes, TABLE_ROWS * row_words * sizeof(float) +
                                      fixture->rows.term_count * sizeof(struct term));
    for (int i = 0; i < 2; i++) {
        struct learner *learner = NULL;
        assert_ok(learner_new(fixture->plan, device, &fixture->feed, fixture->parameters, 0,
                              &learner, &test_error));
        learner_free(learner);
    }
    assert_true(stand_in.bytes_uploaded < 2 * table_bytes);
    resident_rows_release(&resident);
    device_close(device);
    fixture_free(fixture);
}

static void test_a_spoiled_capture_changes_no_bit(void **state)
{
    (void)state;
    static struct group other;
    struct fixture *fixture = group_fixture();
    struct device *device = fixture_device("cuda");
    for (int spoiled = 0; spoiled <= 2; spoiled++) {
        struct group *each = spoiled ? &other : &group;
        stand_in.spoiled_captures = spoiled;
        stand_in.graph_launches = 0;
        assert_ok(group_open(each, fixture, device));
        assert_ok(group_submit(each, 0, STEPS));
        assert_ok(group_finish(each));
        group_close(each);
        assert_int_equal(stand_in.graph_launches, STEPS - (1 << spoiled));
        assert_memory_equal(each->states, group.states,
                            LANES * fixture->plan->code.state_size * sizeof(float));
    }
    device_close(device);
    fixture_free(fixture);
}

static void test_a_step_takes_few_launches(void **state)
{
    (void)state;
    enum { MOST_LAUNCHES = 32 };
    assert_ok(try_search((struct attempt){"default", .data = toy_file(TOY_REGRESSION, 120, 1)},
                         "'folds': 2, 'max_iterations': 1, 'max_iteration_steps': 2, 'threads': 1, "
                         "'device': 'cuda'"));
    assert_in_range(stand_in.longest_graph, 10, MOST_LAUNCHES);

    /* The deepest default network, with all that any of the others has. */
    struct fixture *fixture = fixture_new(
        "c4 weights offset teacher",
        "'inputs': [{'type': 'numeric'}, {'type': 'indicator'}, {'type': 'embedding'}, "
        "{'type': 'piecewise'}, {'type': 'periodic'}, {'type': 'bag'}], 'input_gain': true, "
        "'layers': [{'type': 'dropout', 'dropout': 0.1}, {'type': 'dense', 'units': 9}, "
        "{'type': 'dense', 'units': 9}, {'type': 'dense', 'units': 9, 'name': 'hidden'}], "
        "'weight_averaging': 0.1, 'batch_size': 12, 'optimizer': {'clip_norm': 1}");
    struct device *device = fixture_device("cuda");
    stand_in.longest_graph = 0;
    assert_ok(group_open(&group, fixture, device));
    assert_ok(group_submit(&group, 0, 2));
    group_close(&group);
    assert_in_range(stand_in.longest_graph, 10, MOST_LAUNCHES);
    device_close(device);
    fixture_free(fixture);
}

/* Gives the stand-in's counts for scoring that many blocks of rows. */
static struct stand_in evaluate_blocks(const adanet_model *model, int blocks)
{
    const char *file = toy_file(TOY_BINARY, blocks * 8192, 2);
    adanet_table *table = NULL;
    char *text = NULL;
    assert_ok(adanet_table_from_files(&file, 1, &table, &test_error));
    stand_in = (struct stand_in){0};
    assert_ok(adanet_model_evaluate(model, table, quoted("{'device': 'cuda', 'threads': 1}"), NULL,
                                    &text, &test_error));
    adanet_free(text);
    adanet_table_free(table);
    return stand_in;
}

static void test_predicting_allocates_nothing_per_block(void **state)
{
    (void)state;
    enum { NETWORKS = 2, PRODUCTS = 2 * NETWORKS };
    assert_ok(try_search((struct attempt){.run = "served"},
                         "'generator': {'name': 'pool', 'candidates': [{'hidden_units': [4]}]}, "
                         "'folds': 2, 'max_iterations': 1, 'optimizer': {'learning_rate': 0.05}"));
    adanet_model *model = NULL;
    assert_ok(adanet_model_load(model_file("served"), &model, &test_error));
    struct stand_in two = evaluate_blocks(model, 2), three = evaluate_blocks(model, 3);
    assert_int_equal(three.allocations, two.allocations);
    assert_int_equal(three.products, 3 * PRODUCTS);
    /* The numbers and the codes go up once, and each network's job goes up and comes down. */
    assert_int_equal(three.copies - two.copies, 2 + 2 * NETWORKS);
    adanet_model_free(model);
}

/* ---- Placements ---- */

static adanet_status try_with(const char *settings)
{
    stand_in = (struct stand_in){0};
    return try_search((struct attempt){"placed", .data = toy_file(TOY_BINARY, 90, 1)},
                      "'generator': {'name': 'pool', 'candidates': [{'name': 'a'}, {'name': 'b', "
                      "'hidden_units': [4]}]}, 'folds': 3, 'steps': 5, 'max_iterations': 1, "
                      "'abandon': false, 'threads': 1, %s",
                      settings);
}

static void search_with(const char *settings)
{
    assert_ok(try_with(settings));
}

static void test_a_search_batches_its_folds(void **state)
{
    (void)state;
    enum { FOLDS = 3, PRODUCTS = 5 * (2 + 5), LAYERS = 5 * (1 + 2) }; /* in five steps of both */
    search_with("'device': 'cuda', 'batch_folds': false");
    assert_int_equal(stand_in.gradient_products, FOLDS * LAYERS);
    assert_int_equal(stand_in.batched_products, 0);
    search_with("'device': 'cuda', 'early_stopping': false");
    assert_int_equal(stand_in.batched_products, PRODUCTS);
    assert_int_equal(stand_in.gradient_products, LAYERS);
    assert_int_equal(stand_in.handles, 2); /* one for each group, which scoring takes over */
    /* The guide, which tells the other folds where to stop, is a group of its own. */
    search_with("'device': 'cuda'");
    assert_int_equal(stand_in.batched_products, PRODUCTS);
    assert_int_equal(stand_in.gradient_products, 2 * LAYERS);
}

/* Each epoch ends with a scoring of every fold. */
static long count_graphs(int epochs)
{
    stand_in = (struct stand_in){0};
    assert_ok(try_search((struct attempt){"scored", .data = toy_file(TOY_BINARY, 90, 1)},
                         "'generator': {'name': 'pool', 'candidates': [{'name': 'a'}]}, "
                         "'folds': 10, 'epochs': %d, 'batch_size': 16, 'early_stopping': false, "
                         "'max_iterations': 1, 'device': 'cuda', 'threads': 1",
                         epochs));
    return stand_in.graph_objects;
}

static void test_scoring_pushes_no_graph_out(void **state)
{
    (void)state;
    long few = count_graphs(8);
    assert_true(few > 0);
    assert_int_equal(count_graphs(16), few);
}

static void test_folds_do_not_wait_for_a_scout(void **state)
{
    (void)state;
    assert_ok(
        try_search((struct attempt){"scouted", .data = toy_file(TOY_BINARY, 1500, 1)},
                   "'generator': {'name': 'pool', 'candidates': [{'name': 'a'}, "
                   "{'name': 'b'}]}, 'folds': 3, 'steps': 5, 'max_iterations': 1, "
                   "'batch_size': 16, 'early_stopping': false, 'device': 'cuda', 'threads': 1"));
    assert_int_equal(stand_in.gradient_products, 2 * 5);
}

enum { TRIALS = 3 };

/* Gives the model's hash. Each fold takes 24 steps, unless a guide stops it. */
static uint64_t search_three(const char *settings)
{
    stand_in = (struct stand_in){0};
    assert_ok(try_search((struct attempt){"three", .data = toy_file(TOY_BINARY, 200, 1)},
                         "'generator': {'name': 'pool', 'candidates': [{'name': 'a'}, "
                         "{'name': 'b'}, {'name': 'c'}]}, 'steps': 24, 'batch_size': 8, "
                         "'optimizer': {'learning_rate': 0.2}, 'max_iterations': 1, %s",
                         settings));
    return model_hash("three");
}

static void test_one_thread_keeps_every_network_in_flight(void **state)
{
    (void)state;
#define UNGUIDED "'device': 'cuda', 'folds': 3, 'early_stopping': false, "
    uint64_t hash = search_three(UNGUIDED "'threads': 1");
    assert_int_equal(stand_in.most_busy, TRIALS);
    assert_int_equal(search_three(UNGUIDED "'threads': 2"), hash);
    search_three(UNGUIDED "'threads': 1, 'batch_folds': false");
    assert_int_equal(stand_in.most_busy, TRIALS * 3);
    search_three("'device': 'cuda', 'preset': 'classic', 'threads': 1");
    assert_int_equal(stand_in.most_busy, TRIALS);

    /* Where memory is short, they go one by one. */
    setenv("STAND_IN_MEGABYTES", "100", 1);
    assert_int_equal(search_three(UNGUIDED "'threads': 2"), hash);
    search_three(UNGUIDED "'threads': 1"); /* two threads may predict at once */
    assert_int_equal(stand_in.most_busy, 1);
}

static void test_folds_trail_their_guide_and_waste_no_step(void **state)
{
    (void)state;
#define GUIDED "'device': 'cuda', 'folds': 3, "
    uint64_t hash = search_three(GUIDED "'threads': 1");
    long products = stand_in.gradient_products;
    assert_in_range(stand_in.most_busy, TRIALS + 1, 2 * TRIALS);     /* more than the guides */
    assert_in_range(products, TRIALS * 24 + 1, 2 * TRIALS * 24 - 1); /* some stopped early */
    assert_int_equal(search_three(GUIDED "'threads': 3, 'checkpoint_steps': 20"), hash);

    /* Where memory is short, they wait for it. */
    setenv("STAND_IN_MEGABYTES", "100", 1);
    assert_int_equal(search_three(GUIDED "'threads': 1"), hash);
    assert_int_equal(stand_in.most_busy, 1);
    assert_int_equal(stand_in.gradient_products, products);
}

static void test_each_placement_uses_its_devices(void **state)
{
    (void)state;
    search_with("'device': 'cuda:0,2', 'preset': 'classic'");
    assert_int_equal(stand_in.multiplying_devices, 1 | 4);
    assert_int_equal(stand_in.sums, 0);
    search_with("'device': 'cuda:0,1,2', 'placement': 'replicate'");
    assert_int_equal(stand_in.multiplying_devices, 1 | 2 | 4);
    assert_int_equal(stand_in.sums, 2 * 3 * 5);
    search_with("'device': 'cuda:2,1,0', 'placement': 'layers', 'split_layers': 'logits'");
    assert_int_equal(stand_in.multiplying_devices, 4 | 2);
    assert_true(stand_in.peer_copies > 0 && stand_in.direct_copies == stand_in.peer_copies);
}

static void test_only_replicas_need_nccl(void **state)
{
    (void)state;
    setenv("STAND_IN_NCCL", "0", 1);
    search_with("'device': 'cuda:0,1'");
    assert_refused(try_with("'device': 'cuda:0,1', 'placement': 'replicate'"), ADANET_ERR_USAGE,
                   "needs NCCL");
}

static void test_newer_chips_get_a_larger_workspace(void **state)
{
    (void)state;
    search_with("'device': 'cuda'");
    assert_int_equal(stand_in.workspace_bytes, 4 << 20);
    setenv("STAND_IN_CAPABILITY", "90", 1);
    search_with("'device': 'cuda'");
    assert_int_equal(stand_in.workspace_bytes, 32 << 20);
}

static void test_the_pool_gives_way_to_what_is_needed(void **state)
{
    (void)state;
    setenv("STAND_IN_MEGABYTES", "20", 1);
    struct device *device = fixture_device("cuda");
    for (size_t bytes = 1000000; bytes <= 20000000; bytes *= 20) {
        struct memory *memory = NULL;
        assert_ok(device->backend->allocate(device, bytes / sizeof(float), &memory, &test_error));
        device->backend->release(device, memory);
    }
    assert_int_equal(stand_in.alive,
                     1); /* the device's stream, as the last was too large to keep */
    device_close(device);
}

static void test_layers_fit_on_two_devices_that_would_not_on_one(void **state)
{
    (void)state;
    setenv("STAND_IN_MEGABYTES", "36", 1);
    struct fixture *fixture =
        fixture_new("c4", "'layers': [{'type': 'dense', 'units': 9, 'name': 'hidden'}, "
                          "{'type': 'dense', 'units': 100}, {'type': 'dense', 'units': 6000}, "
                          "{'type': 'dense', 'units': 100}], 'batch_size': 12");
    struct short_training training;
    assert_refused(train_briefly(&training, fixture, "cuda", (struct spread){0}), ADANET_ERR_NOMEM,
                   "cuda:0 is out of memory");
    assert_ok(
        train_briefly(&training, fixture, "cuda:0,1", (struct spread){.kind = SPREAD_LAYERS}));
    fixture_free(fixture);
}

/* ---- Failures ---- */

static void test_a_table_that_does_not_fit_is_refused_with_its_size(void **state)
{
    (void)state;
    enum { ROWS = 1000000 };
    setenv("STAND_IN_MEGABYTES", "10", 1);
    struct rows rows = {ROWS, .number_count = 1, .category_count = 2, .numbers = NEW(float, ROWS),
                        .codes = NEW(uint32_t, 2 * ROWS)};
    struct device *device = fixture_device("cuda:1");
    struct resident_rows resident;
    assert_refused(resident_rows_hold(&resident, device, &rows, &test_error), ADANET_ERR_NOMEM,
                   "the table takes 12 MB");
    assert_contains(test_error.message,
                    "cuda:1 is out of memory: 8 MB are needed, and 6 of its 10");
    resident_rows_release(&resident);
    device_close(device);
    rows_free(&rows);

    setenv("STAND_IN_MEGABYTES", "0", 1);
    assert_refused(try_search((struct attempt){.run = "full"}, SMALL_POOL ", 'device': 'cuda'"),
                   ADANET_ERR_NOMEM, "the table takes 1 MB");
    assert_false(path_exists(scratch_path("full")));
}

/* The sound device could finish the search, but its model would lack the other's networks. */
static void test_a_device_that_faults_ends_the_search(void **state)
{
    (void)state;
    static const char *const settings[] = {
        "'device': 'cuda:0,1', 'preset': 'classic'",
        "'device': 'cuda:1,0'",
        "'device': 'cuda:0,1', 'placement': 'replicate'",
        "'device': 'cuda:0,1', 'placement': 'layers', 'split_layers': 'logits'",
    };
    setenv("STAND_IN_FAULTY", "1", 1);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        assert_refused(try_with(settings[i]), ADANET_ERR_IO, "device has faulted");
        assert_contains(test_error.message, "run the search again");
        assert_int_equal(stand_in.alive, 0);
    }
}

static adanet_status train_once(struct fixture *fixture)
{
    struct device *device = NULL;
    TRY(device_open("cuda", NULL, NULL, &device, &test_error));
    adanet_status status = group_open(&group, fixture, device);
    if (status == ADANET_OK)
        status = group_submit(&group, 0, 2);
    if (status == ADANET_OK)
        status = group_finish(&group);
    group_close(&group);
    device_close(device);
    return status;
}

/* Their offsets differ, as those of two folds do. */
static adanet_status train_together(struct fixture *fixture)
{
    struct device *device = NULL;
    TRY(device_open("cuda", NULL, NULL, &device, &test_error));
    struct learner *learners[2] = {0};
    struct training_slice slices[2];
    struct training_step step = {.row_count = BATCH};
    adanet_status status = ADANET_OK;
    for (int i = 0; i < 2 && status == ADANET_OK; i++) {
        struct feed feed = fixture->feed;
        feed.offset = fixture_floats(fixture, TABLE_ROWS * LOGITS);
        slices[i] = (struct training_slice){&step, 1, .rows = fixture_rows(fixture, BATCH)};
        status = learner_new(fixture->plan, device, &feed, fixture->parameters, 0, &learners[i],
                             &test_error);
    }
    if (status == ADANET_OK)
        status = learners_send(learners, slices, 2, &test_error);
    if (status == ADANET_OK)
        status = learner_wait(learners[0], &test_error);
    learner_free(learners[0]);
    learner_free(learners[1]);
    device_close(device);
    return status;
}

static adanet_status train_replicas(struct fixture *fixture)
{
    return train_briefly(&(struct short_training){0}, fixture, "cuda:0,1",
                         (struct spread){.kind = SPREAD_BATCHES});
}

static adanet_status train_layers(struct fixture *fixture)
{
    return train_briefly(&(struct short_training){0}, fixture, "cuda:0,1",
                         (struct spread){.kind = SPREAD_LAYERS});
}

static void fail_each_allocation(adanet_status (*train)(struct fixture *), struct fixture *fixture)
{
    stand_in = (struct stand_in){0};
    assert_ok(train(fixture));
    long count = stand_in.allocations;
    assert_true(count > 10);
    long graph_objects = stand_in.graph_objects;
    stand_in.failing_count = 1; /* or the second try, with an empty pool, would succeed */
    long failures = 0;
    for (long n = 1; n <= count; n++) {
        stand_in.failing_allocation = stand_in.allocations + n;
        adanet_status status = train(fixture);
        assert_int_equal(stand_in.alive, 0);
        if (status == ADANET_OK) /* it was a graph, and steps can do without */
            continue;
        failures++;
        assert_contains(test_error.message, "out of memory");
        /* NCCL does not say that memory is the cause. */
        assert_true(status == ADANET_ERR_NOMEM || strstr(test_error.message, "nccl"));
    }
    assert_in_range(failures, count - graph_objects, count);
    fixture_free(fixture);
}

static void test_every_allocation_may_fail(void **state)
{
    (void)state;
    const char *small = "'layers': [{'type': 'dense', 'units': 9, 'name': 'hidden'}]";
    fail_each_allocation(train_once, group_fixture());
    fail_each_allocation(train_together, fixture_new("c4", small));
    fail_each_allocation(train_replicas, fixture_new("c4", small));
    fail_each_allocation(train_layers, fixture_new("c4", small));
}

/* ---- Choosing devices ---- */

static void assert_device_refused(const char *name, const char *words)
{
    struct device *device = NULL;
    assert_refused(device_open(name, NULL, NULL, &device, &test_error), ADANET_ERR_USAGE, words);
    assert_null(device);
}

static void test_names(void **state)
{
    (void)state;
    static const char *const good[] = {"Cpu", "CUDA", "gPu", "gpu:2", "Cuda:1+tf32"};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        struct device *device = NULL;
        assert_ok(device_open(good[i], NULL, NULL, &device, &test_error));
        assert_string_equal(device_name(device), i == 0 ? "cpu" : "cuda");
        device_close(device);
    }

    static const char *const bad[] = {"",       "cuda:",     "cuda0",           "cuda:-1",
                                      "cuda:,", "cuda: 1",   "cuda:1x",         "cpu+tf32",
                                      "cpu:0",  "cuda+fp16", "cuda:99999999999"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_device_refused(bad[i], "unknown device");
    assert_device_refused("cuda:0,1", "one device at a time");
    assert_device_refused("cuda:1,", "unknown device");
    assert_device_refused("cuda:1,0,1", "names cuda:1 twice");
    assert_device_refused("cuda:3", "there is no cuda:3; this machine's last GPU is cuda:2");
}

/* Opening and describing give the same reason. */
static void assert_unusable(const char *variable, const char *value, const char *words)
{
    setenv(variable, value, 1);
    assert_device_refused("cuda", words);
    cJSON *info = cJSON_CreateObject();
    devices_describe(info);
    const cJSON *gpu = cJSON_GetArrayItem(json_get(info, "devices"), 1);
    assert_false(json_is_true(gpu, "usable"));
    assert_contains(json_text(gpu, "reason", ""), words);
    cJSON_Delete(info);
    unsetenv(variable);
}

static void test_what_stands_in_the_way_is_named(void **state)
{
    (void)state;
    cJSON *info = cJSON_CreateObject();
    devices_describe(info);
    const cJSON *last = cJSON_GetArrayItem(json_get(info, "devices"), 3);
    assert_string_equal(json_text(last, "name", ""), "cuda:2");
    assert_true(json_is_true(last, "usable"));
    assert_contains(json_text(last, "model", ""), "not a GPU");
    cJSON_Delete(info);

    assert_unusable("STAND_IN_DRIVER", "0", "no NVIDIA driver");
    assert_unusable("STAND_IN_DRIVER", "12040", "runs CUDA 12.4, and this build needs 13");
    assert_unusable("STAND_IN_DEVICES", "0", "finds no GPU");
    assert_unusable("STAND_IN_CAPABILITY", "61", "capability 6.1, and adanet needs 7.5");
}

static void test_only_a_module_of_this_build_in_a_named_folder_loads(void **state)
{
    (void)state;
    const struct module *module = NULL;
    assert_refused(module_load("cuda", GPU_CONTRACT + 1, &module, &test_error), ADANET_ERR_USAGE,
                   "does not belong to this build");

    char start[PATH_MAX];
    assert_non_null(getcwd(start, sizeof start));
    assert_int_equal(chdir(STAND_IN_DIR), 0);
    assert_unusable("ADANET_MODULE_PATH", ".:", "build adanet with -Dcuda=enabled");
    assert_int_equal(chdir(start), 0);

    scratch_file("libadanet-cuda.so", "damaged");
    assert_unusable("ADANET_MODULE_PATH", scratch_path("."), "cannot load libadanet-cuda.so");
}

#define FRESH(test) cmocka_unit_test_setup_teardown(test, reset, check_nothing_is_left)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(test_steps_are_graphs_of_batched_products),
        FRESH(test_queues_do_not_wait_for_each_other),
        FRESH(test_the_table_goes_up_once),
        FRESH(test_a_spoiled_capture_changes_no_bit),
        FRESH(test_a_step_takes_few_launches),
        FRESH(test_predicting_allocates_nothing_per_block),
        FRESH(test_a_search_batches_its_folds),
        FRESH(test_scoring_pushes_no_graph_out),
        FRESH(test_folds_do_not_wait_for_a_scout),
        FRESH(test_one_thread_keeps_every_network_in_flight),
        FRESH(test_folds_trail_their_guide_and_waste_no_step),
        FRESH(test_only_replicas_need_nccl),
        FRESH(test_newer_chips_get_a_larger_workspace),
        FRESH(test_the_pool_gives_way_to_what_is_needed),
        FRESH(test_each_placement_uses_its_devices),
        FRESH(test_layers_fit_on_two_devices_that_would_not_on_one),
        FRESH(test_a_table_that_does_not_fit_is_refused_with_its_size),
        FRESH(test_a_device_that_faults_ends_the_search),
        FRESH(test_every_allocation_may_fail),
        FRESH(test_names),
        FRESH(test_what_stands_in_the_way_is_named),
        FRESH(test_only_a_module_of_this_build_in_a_named_folder_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
