/* How the module fails, and what it says, on a stand-in that is made to. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/compute/gpu_module.h"
#include "adanet/compute/resident.h"
#include "tests/gpu/fresh.h"

static struct group group;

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(test_a_table_that_does_not_fit_is_refused_with_its_size),
        FRESH(test_a_device_that_faults_ends_the_search),
        FRESH(test_every_allocation_may_fail),
        FRESH(test_names),
        FRESH(test_what_stands_in_the_way_is_named),
        FRESH(test_only_a_module_of_this_build_in_a_named_folder_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
